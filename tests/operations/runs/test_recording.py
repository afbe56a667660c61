import shutil
import subprocess
import sys
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from datetime import timedelta

import pytest

from steamstore.catalogue.search import Filters
from steamstore.clock import Clock
from steamstore.config import Config
from steamstore.errors import InputError, StoreUnreachableError, UnreachableError
from steamstore.frontier.connection import Server
from steamstore.frontier.throttle import Throttle
from steamstore.guard.guard import GuardError
from steamstore.operations.runs import trouble
from steamstore.operations.runs.future_dates import SlowClockError, future_dates
from steamstore.operations.runs.recording import recorded_run
from steamstore.storage import runs
from steamstore.storage.progress import note_crawl
from steamstore.storage.schema.operating import data_origin
from steamstore.storage.schema.watching import notifications
from steamstore.watching.follows import add_follow, list_follows
from steamstore.watching.troubles import present_troubles
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import at, product, rows, scanned, store


@pytest.fixture
def config(database, database_url, redis_url):
    settings = {"DATABASE_URL": database_url, "REDIS_URL": redis_url, "TODAY": at(), "COUNTRIES": "US,DE"}
    return Config.load({f"STEAMSTORE_{name}": value for name, value in settings.items()})


def later(config, **time):
    return replace(config, clock=Clock(config.clock.offset + timedelta(**time)))


def run(config, command="run", error=None, ending=None, **stats):
    with suppress(Exception) if error else nullcontext(), recorded_run(config, command) as recorder:
        recorder.stats = lambda: {name.replace("__", "/"): count for name, count in stats.items()}
        recorder.ending = ending
        if error:
            raise error


def titles(database):
    return sorted(rows(database, notifications, "title"))


def test_a_run_is_recorded_with_what_it_covered_and_how_it_ended(config, database):
    run(config, ending="limit", scans__ok=3, scans__removed=1, prices__changed=2)
    run(later(config, hours=1), "apps", UnreachableError("cannot use redis://:hunter2@host"))
    with recorded_run(config, "subs"):
        running, failed, limited = (each.as_json() for each in database.read(runs.recent_runs, config))
    assert (running["outcome"], running["ended_at"]) == ("running", None)
    assert (failed["outcome"], failed["reason"]) == ("failed", "cannot use redis://***@host")
    assert [limited[name] for name in ("outcome", "countries", "pages", "new_prices")] == [
        *("limit", ["US", "DE"], 4, 2)
    ]
    for command in ("jobs", "demand"):
        run(later(config, hours=2), command)
    assert at() <= database.read(runs.last_success_at) < at(seconds=3600)


def test_a_followed_search_is_kept_current_without_a_target(config, database):
    database.write(add_follow, config, "All", Filters())
    with recorded_run(config, "apps"):
        store(database, scanned(product()))
    assert [each.matches for each in database.read(list_follows, config)] == [1]


def test_failures_of_one_cause_send_one_notice_and_one_all_clear(config, database, json_webhook):
    config = replace(config, notify_urls=(json_webhook.url,))
    for command in ("run", "run", "apps"):
        run(config, command, StoreUnreachableError("HTTP 503"))
    run(config, ending="interrupted")
    run(config, "jobs")
    assert [each["summary"] for each in database.read(present_troubles)] == ["The store does not answer"]
    run(config, "prices", prices__changed=1)
    run(config)
    notice, all_clear = json_webhook.received
    assert (notice["title"], "HTTP 503" in notice["message"]) == ("The store does not answer", True)
    assert all_clear["title"] == "All clear: The store does not answer"


@sqlite_only
def test_a_trouble_that_comes_back_is_told_again_and_a_typing_error_never(config, database):
    for _ in range(2):
        run(config, error=RuntimeError("out of luck"))
        run(config)
    run(config, "apps", InputError("ids must be numbers"))
    # The failing check has told of this.
    run(config, error=GuardError("40% of good pages went bad"))
    assert titles(database) == sorted(2 * ["steamstore's `run` fails", "All clear: steamstore's `run` fails"])


@sqlite_only
def test_a_long_run_gives_the_all_clear_before_it_ends(config, database, monkeypatch):
    run(config, error=RuntimeError("a bug"))
    with recorded_run(config, "run") as recorder:
        recorder.stats = lambda: {"scans/ok": 1}
        recorder.beat()
        assert len(titles(database)) == 1
        monkeypatch.setattr("steamstore.operations.runs.recording.HEALTHY_AFTER", timedelta())
        recorder.beat()
        assert titles(database) == ["All clear: steamstore's `run` fails", "steamstore's `run` fails"]


@sqlite_only
@pytest.mark.slow
def test_a_killed_run_shows_at_once_and_the_second_in_a_row_is_trouble(config, database, database_url):
    code = (
        "import os; from steamstore.config import Config\n"
        "from steamstore.operations.runs.recording import recorded_run\n"
        f"with recorded_run(Config.load({{'STEAMSTORE_DATABASE_URL': {database_url!r}}}), 'run'): os._exit(9)"
    )
    for kills in (1, 2):
        assert subprocess.call([sys.executable, "-c", code]) == 9
        assert [each.outcome for each in database.read(runs.recent_runs, config)] == ["killed"] * kills
        assert titles(database) == []
    database.write(trouble.check_killed_runs, config)
    assert titles(database) == ["steamstore's `run` fails"]


@sqlite_only
def test_another_machines_run_is_killed_once_it_falls_silent_and_a_sleeping_one_is_not(config, database):
    database.write(runs.begin_run, config, "apps", "elsewhere")
    with recorded_run(config, "run"):
        outcomes = [
            [each.outcome for each in database.read(runs.recent_runs, later(config, minutes=minutes))]
            for minutes in (5, 600)
        ]
    assert outcomes == [["running", "running"], ["running", "killed"]]


def test_old_prices_are_told_once_until_each_country_is_fresh(config, database):
    store(database, scanned(product()), scanned(product(), country="DE"), scanned(product(), country="JP"))
    for days, country, told in ((1.9, None, 0), (2.1, None, 1), (3, "US", 1), (3, "DE", 2)):
        if country:
            store(database, scanned(product(), at(days), country=country), now=at(days))
        trouble.check_prices(later(config, days=days), database)
        assert len(titles(database)) == told


@sqlite_only
def test_a_block_is_told_after_an_hour_and_separate_pauses_never(config, database):
    def look(*minutes):
        for each in minutes:
            trouble.check_block(later(config, minutes=each), database)
        return len(titles(database))

    with closing(Server.at(config.redis_url)) as server:
        Throttle(server, config).pause(600)
        assert look(-300, -200, *range(0, 60, 5)) == 0
        assert look(61, 65) == 1
        server.flushall()
    assert (look(66), look(80), look(90)) == (1, 2, 2)


@sqlite_only
def test_a_disk_that_hovers_at_the_limit_is_told_once(config, database, monkeypatch):
    usage = shutil.disk_usage(config.data_dir)
    for gigabytes, told in ((5, 0), (0.9, 1), (1.1, 1), (0.9, 1), (5, 2)):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=gigabytes * 2**30: usage._replace(free=free))
        trouble.check_disk(config, database)
        assert len(titles(database)) == told


@sqlite_only
def test_a_lost_database_is_told_without_the_outbox(config, json_webhook, tmp_path):
    config = replace(config, notify_urls=(json_webhook.url,))
    (tmp_path / "damaged.db").write_text("not a database" * 100)
    for _ in range(2):
        run(replace(config, database_url=f"sqlite:///{tmp_path}/damaged.db"), error=RuntimeError())
    for _ in range(2):
        run(config)
    assert [each["title"] for each in json_webhook.received] == [
        *("steamstore cannot use its database", "All clear: steamstore cannot use its database")
    ]


@sqlite_only
def test_the_run_after_a_fast_clock_moves_its_dates_back(config, database, caplog):
    run(later(config, days=30))
    store(database, scanned(product(), at(30)), now=at(30))
    run(config)
    assert "A clock ran ahead" in caplog.text
    assert database.read(future_dates, config.clock.now()) == {}


@sqlite_only
def test_a_run_under_a_slow_clock_fails_and_is_told(config, database):
    for day in (30, 31):
        database.write(note_crawl, "catalog", at(day).date(), at(day))
    with pytest.raises(SlowClockError):
        run(config)
    assert titles(database) == ["steamstore's `run` fails"]


@pytest.mark.parametrize("is_demo", [False, True])
def test_a_database_takes_invented_products_or_real_ones(config, database, is_demo):
    ours, other = replace(config, is_demo=is_demo), replace(config, is_demo=not is_demo)
    run(other)
    run(ours)
    store(database, scanned(product()))
    with pytest.raises(InputError, match="would mix"):
        run(other)
    run(ours)
    assert rows(database, data_origin, "is_demo") == [is_demo]


@sqlite_only
@pytest.mark.parametrize("host", ["banners.sandbox.invalid", "shared.akamai.steamstatic.com"])
def test_a_database_from_before_the_mark_is_known_by_its_banners(config, database, host):
    store(database, scanned(product(banner_url=f"https://{host}/10.svg")))
    ours = replace(config, is_demo=host.endswith("invalid"), store_url=Config.store_url)
    with pytest.raises(InputError, match="would mix"):
        run(replace(ours, is_demo=not ours.is_demo))
    run(ours)
