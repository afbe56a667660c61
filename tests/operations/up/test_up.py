"""The real command, with its real children."""

import re
import signal
from datetime import datetime, timedelta

import psutil
import pytest
import requests

from steamstore.items import Kind
from steamstore.sandbox import Reply, Sandbox, faults
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.operating import runs
from steamstore.storage.schema.watching import deliveries
from tests.support.findings import rows
from tests.support.shifted_up import ShiftedUp
from tests.support.waiting import wait_until

EVENING = datetime(2026, 3, 2, 20)


def at(day, hours=0):
    return EVENING + timedelta(days=day, hours=hours)


def children(process, command):
    return [each for each in psutil.Process(process.pid).children() if command in each.cmdline()]


@pytest.fixture
def store():
    with Sandbox(apps=8, plain=True, two_hosts=True) as sandbox:
        yield sandbox


@pytest.fixture
def up(tmp_path, store, steamstore, redis_url, json_webhook):
    steamstore.env |= {"STORE_URL": store.url, "API_URL": store.api_url, "REDIS_URL": redis_url, "RATE": 0}
    steamstore.env |= {"NOTIFY_URLS": json_webhook.url, "OUTAGE_SECONDS": 1, "RETRY_SECONDS": 0}
    environment = steamstore.environment(KEEP_BACKUPS=2, KEEP_LOG_DAYS=3)
    started = ShiftedUp(tmp_path, store, environment, at(0))
    yield started
    started.close()


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.exhaustive
def test_a_week_with_a_kill_an_outage_and_a_sleep(up, store, json_webhook, tmp_path):
    def finish(moment):
        up.finish_day(moment)
        for key in store.readable(Kind.APP):
            found = rows(up.database, current_prices, "final", "seen_at", kind="app", product_id=key.id)
            assert [(final, seen_at >= moment) for final, seen_at in found] == [
                (store.price(key).final, True)
            ]
        up.wait_for((tmp_path / f"backups/steamstore-{moment.date()}.zip").exists)

    def hold_a_run(moment):
        store.override("/search", held := faults.Held())
        up.go_to(moment)
        up.wait_for(lambda: held.requests)
        return children(up.process, "run")[0]

    finish(at(0))
    job = requests.post(f"{up.url}/api/jobs", json={"url": f"/{store.readable(Kind.APP)[0]}/"}).json()
    up.wait_for(lambda: requests.get(f"{up.url}/api/jobs/{job['id']}").json()["state"] == "COMPLETED")

    hold_a_run(at(1)).kill()
    store.clear_overrides()
    up.wait_for(lambda: "killed by signal 9" in up.process.output())
    finish(at(1, hours=0.1))
    assert up.outcomes(at(1)) == ["killed", "done"]

    store.override("/", Reply(503))
    for tries, hours in enumerate((0, 1), 2):
        up.go_to(at(2, hours))
        up.wait_for(lambda tries=tries: up.process.output().count("run failed") >= tries)
        up.wait_for(lambda: all(rows(up.database, deliveries, "delivered_at")))
    store.clear_overrides()
    finish(at(2, hours=2))
    up.wait_for(lambda: all(rows(up.database, deliveries, "delivered_at")))

    # The day turns at midnight, and the price day at 18:00 UTC. Each starts a run.
    up.finish_day(at(3, hours=-18))
    finish(at(3))

    # The machine sleeps from the evening of day 4, in mid-run, to the morning of day 5.
    sleeper = hold_a_run(at(4))
    up.go_to(at(5, hours=-12))
    store.clear_overrides()
    up.wait_for(lambda: "done" in up.outcomes(at(5, hours=-12)))
    assert not sleeper.is_running()
    finish(at(5))
    finish(at(6))

    titles = [each["title"] for each in json_webhook.received if not each["title"].startswith("Job")]
    assert titles == ["The store does not answer", "All clear: The store does not answer"]
    kept = [f"steamstore-{at(day).date()}.zip" for day in (0, 5, 6)]
    up.wait_for(lambda: sorted(file.name for file in tmp_path.glob("backups/*")) == kept)
    assert min(tmp_path.glob("logs/*")).name.startswith(str(at(3).date()))
    family = psutil.Process(up.process.pid).children()
    assert up.close() == 0
    assert not any(each.is_running() for each in family)
    assert "running" not in rows(up.database, runs, "outcome")
    assert "Traceback" not in up.process.output()


@pytest.mark.slow
def test_a_second_up_names_the_first_and_the_children_of_a_killed_one_stop(up, store, steamstore):
    store.delay = 0.5
    second = steamstore("up", "--port", "0")
    assert (second.returncode, second.stdout) == (1, "")
    assert re.fullmatch(rf"steamstore: `steamstore up` is already running .*{up.url}\n", second.stderr)
    up.wait_for(lambda: rows(up.database, runs, "outcome", command="jobs"))
    up.process.send_signal(signal.SIGKILL)
    wait_until(lambda: "running" not in rows(up.database, runs, "outcome"), timeout=60)
    assert rows(up.database, runs, "outcome", command="jobs") == ["interrupted"]


@pytest.mark.slow
def test_the_demo_shows_products_and_works_off_a_job(steamstore):
    up = steamstore.start("up", "--demo", "--port", "0")
    url = wait_until(lambda: re.search(r"Serving on (\S+)", up.output()))[1]
    found = wait_until(lambda: requests.get(f"{url}/api/apps").json()["items"], timeout=120, interval=0.5)
    job = requests.post(f"{url}/api/jobs", json={"url": f"/app/{found[0]['id']}/", "depth": 0}).json()
    state = f"{url}/api/jobs/{job['id']}"
    wait_until(lambda: requests.get(state).json()["state"] == "COMPLETED", timeout=120, interval=0.5)
    up.send_signal(signal.SIGINT)
    assert (up.wait(60), "Traceback" in up.output()) == (0, False)
    assert "holds the demo's invented products" in steamstore("up", "--port", "0").stderr
