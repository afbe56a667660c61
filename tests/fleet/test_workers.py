"""Several real processes on one Redis and one database, with something going wrong."""

import json
import signal
import time

import pytest

from steamstore.frontier.fleet import Fleet as Roll
from steamstore.sandbox import faults
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.products import apps
from tests.fleet.conftest import SCAN
from tests.support.crawl_fixtures import DAY, sqlite_only
from tests.support.findings import rows
from tests.support.waiting import wait_until

scanner_only = pytest.mark.parametrize("command", [SCAN], ids=["apps"])


def reserved(fleet):
    ids = (key.decode().rpartition(":")[2] for key in fleet.site.redis.scan_iter("steamstore:reserved:app:*"))
    return {f"/app/{each}/" for each in ids}


def start_together(fleet, count, **settings):
    """No page is served until all are up, so that each has a part in the work."""
    gate = faults.Held()
    fleet.sandbox.override("/app/", gate)
    fleet.start(count, **settings)
    wait_until(lambda: len(Roll(fleet.site.redis).workers()) == count, timeout=120)
    gate.release()


@pytest.mark.slow
def test_three_healthy_workers_fetch_each_page_exactly_once(open_fleet):
    fleet = open_fleet(2000)
    start_together(fleet, 3)
    fleet.finish()
    fleet.assert_complete()
    assert {path for path, count in fleet.sandbox.hits.items() if count > 1} <= {
        "/robots.txt",
        "/search/results/",
    }
    assert all("'scans/ok'" in worker.output() for worker in fleet.workers)


def test_survivors_finish_a_killed_workers_share_and_repeat_only_what_it_held(open_fleet):
    fleet = open_fleet(300)
    gate = faults.Held()
    fleet.sandbox.override(
        "/app/", lambda request: gate(request) if len(fleet.site.page_hits()) > 60 else None
    )
    victim = fleet.start(LEASE_SECONDS=4)
    wait_until(lambda: len(gate.requests) >= 16, timeout=120)
    victim.end()
    held = reserved(fleet)
    gate.release()
    fleet.start(2, LEASE_SECONDS=4)
    fleet.finish(victim)
    fleet.assert_complete()
    assert fleet.repeats()
    assert fleet.repeats() <= held


@sqlite_only
def test_a_slow_worker_keeps_its_work_and_the_other_waits_for_it(open_fleet):
    fleet = open_fleet(3)
    gate = faults.Held()
    fleet.sandbox.override("/app/", gate)
    fleet.start(2, LEASE_SECONDS=2)
    wait_until(lambda: gate.requests and len(Roll(fleet.site.redis).workers()) == 2, timeout=120)
    time.sleep(4.5)
    assert [worker.poll() for worker in fleet.workers] == [None, None]
    gate.release()
    fleet.finish()
    fleet.assert_complete()
    assert fleet.repeats() == set()


@sqlite_only
def test_sigterm_commits_and_hands_back_without_waiting_for_downloads(open_fleet, steamstore):
    fleet = open_fleet(100)
    gate = faults.Held()
    fleet.sandbox.override("/app/", lambda request: gate(request) if request.path > "/app/3" else None)
    worker = fleet.start(LEASE_SECONDS=600)
    wait_until(lambda: len(gate.requests) >= 16, timeout=120)

    def status_agrees():
        status = json.loads(steamstore("status", "--json", **fleet.site.env, check=True).stdout)
        return (len(status["workers"]), status["kinds"]["app"]["reserved"]) == (1, len(reserved(fleet)))

    # The count moves until the pages that were answered are committed.
    wait_until(status_agrees, timeout=60)
    worker.send_signal(signal.SIGTERM)
    fleet.finish()
    assert (reserved(fleet), Roll(fleet.site.redis).workers(), rows(fleet.site.database, failures)) == (
        set(),
        [],
        [],
    )
    answered = {path for path in fleet.site.page_hits() if path < "/app/3"}
    assert {f"/app/{each}/" for each in rows(fleet.site.database, apps, "id", status="ok")} == answered
    gate.release()
    fleet.start(LEASE_SECONDS=600)
    fleet.finish()
    fleet.assert_complete()


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["stopped", "wiped"])
def test_redis_going_away_costs_only_repeated_downloads(open_fleet, own_redis, mishap):
    fleet = open_fleet(400, redis_url=own_redis.url)
    fleet.sandbox.delay = 0.2
    # A lease whose reply is lost with the server has to run out.
    start_together(fleet, 2, LEASE_SECONDS=30)
    fleet.wait_for_pages(100)
    if mishap == "stopped":
        own_redis.stop()
        time.sleep(10)
        own_redis.start()
    else:
        own_redis.wipe()
    fleet.sandbox.delay = 0
    fleet.finish()
    fleet.assert_complete()
    assert mishap == "wiped" or fleet.repeats() == set()


@pytest.mark.services
@sqlite_only
def test_workers_wait_for_a_database_that_restarts(open_fleet, own_postgres):
    fleet = open_fleet(400, database_url=own_postgres.url)
    fleet.sandbox.delay = 0.2
    start_together(fleet, 2)
    fleet.wait_for_pages(100)
    own_postgres.stop()
    wait_until(lambda: all("Waiting up to" in worker.output() for worker in fleet.workers), timeout=60)
    own_postgres.start()
    fleet.sandbox.delay = 0
    fleet.finish()
    fleet.assert_complete()
    assert fleet.repeats() == set()


@sqlite_only
@scanner_only
def test_a_worker_gives_up_on_an_outage_after_the_stated_time(open_fleet, own_redis):
    fleet = open_fleet(2000, redis_url=own_redis.url)
    worker = fleet.start(OUTAGE_SECONDS=1, RATE=50)
    fleet.wait_for_pages(5)
    own_redis.stop()
    assert worker.wait(timeout=60) == 1
    assert worker.output().splitlines()[-1].startswith("steamstore: gave up after 1 s")
    assert "Traceback" not in worker.output()
    assert len(rows(fleet.site.database, apps, status="ok")) >= 4


@sqlite_only
def test_a_page_that_kills_its_workers_is_set_aside(open_fleet):
    fleet = open_fleet(3)
    fleet.sandbox.override("/app/20/", lambda _: fleet.workers[-1].end())
    for _ in range(4):
        worker = fleet.start(LEASE_SECONDS=1)
        worker.wait(timeout=120)
    assert [worker.returncode for worker in fleet.workers] == [-9, -9, -9, 0]
    assert rows(fleet.site.database, apps, "id", status="new") == [20]


@sqlite_only
def test_a_worker_ends_with_its_day_and_the_next_day_starts_afresh(open_fleet):
    fleet = open_fleet(2000)
    worker = fleet.start(TODAY=f"{DAY}T23:59:54", RATE=20)
    fleet.finish()
    assert "day_ended" in worker.output()
    assert reserved(fleet) == set()
    assert set(rows(fleet.site.database, apps, "last_scanned_on", status="ok")) == {DAY}
    fleet.site.next_day()
    fleet.site.crawl("store", limit=1)
    assert fleet.sandbox.hits["/"] == 1
