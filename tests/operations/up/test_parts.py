from dataclasses import replace
from datetime import datetime, timedelta
from types import SimpleNamespace

from steamstore.archive.folders import Folders, milliseconds
from steamstore.clock import Clock
from steamstore.config import Config
from steamstore.errors import StoreUnreachableError
from steamstore.operations.runs.trouble import failure_of
from steamstore.operations.up.housekeeping import Periodic, housekeeping
from steamstore.operations.up.supervisor import Child, Supervisor
from steamstore.watching.troubles import report_trouble
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import at


def still_clock():
    clock = SimpleNamespace(moment=at(), offset=timedelta(), whole_days=False)
    clock.now = lambda: clock.moment
    return clock


def test_a_child_that_keeps_failing_waits_longer_each_time(tmp_path):
    (tmp_path / "logs").write_text("a file, where the folder should be")
    clock, waits = still_clock(), []
    child = Child("run", tmp_path / "logs", clock, {})
    for _ in range(6):
        child.start("run")
        failed_at = clock.moment
        while not child.may_start:
            clock.moment += timedelta(seconds=5)
        waits.append((clock.moment - failed_at).total_seconds())
    assert waits == [5, 25, 125, 625, 1800, 1800]
    child.start("run")
    clock.moment -= timedelta(days=1)
    assert (child.may_start, child.failure.startswith("it cannot start")) == (True, True)


@sqlite_only
def test_a_run_that_cannot_reach_the_store_is_tried_again_within_two_minutes(database, monkeypatch):
    monkeypatch.setattr(Clock, "now", lambda _: at())
    database.write(report_trouble, failure_of("run", StoreUnreachableError("HTTP 503")), at())
    run, waits = Supervisor(Config.load(), database, {}).run, []
    assert run.retry_at is None
    for _ in range(4):
        run.process = SimpleNamespace(poll=lambda: 1, stdin=None)
        run.has_ended()
        waits.append((run.retry_at - at()).total_seconds())
    assert waits == [5, 25, 120, 120]


@sqlite_only
def test_a_run_starts_when_prices_turn_and_again_when_appdetails_has_caught_up(database, monkeypatch):
    now, started = datetime(2026, 3, 2, 17), []

    def start_and_end(child, *arguments):
        child.started_at, child.process = now, SimpleNamespace(poll=lambda: 0, stdin=None)
        started.extend([f"{now:%H:%M}"] * (arguments == ("run",)))

    monkeypatch.setattr(Clock, "now", lambda _: now)
    monkeypatch.setattr(Child, "start", start_and_end)
    supervisor = Supervisor(Config.load(), database, {})
    for _ in range(48):
        supervisor.tick()
        now += timedelta(minutes=5)
    assert started == ["17:00", "18:00", "19:05"]


def test_periodic_work_goes_on_after_a_failure_which_is_logged_once(caplog):
    clock, tried = still_clock(), []
    work = Periodic("divide", lambda: tried.append(1) or 1 / 0, timedelta(minutes=2))
    for _ in range(5):
        work.do_if_due(clock)
        clock.moment += timedelta(minutes=1)
    assert (len(tried), caplog.messages) == (3, ["Cannot divide for now: division by zero"])


@sqlite_only
def test_only_our_own_old_files_are_removed(database, tmp_path):
    config = replace(Config.load({"STEAMSTORE_TODAY": "2026-03-20"}), keep_archive_days=5)
    zips = [Folders(tmp_path).zips / f"{milliseconds(at(day))}.zip" for day in (1, 18)]
    old = [zips[0], tmp_path / "logs/2026-03-05-run.log"]
    kept = [zips[1], tmp_path / "logs/2026-03-06-run.log", tmp_path / "logs/mine.log"]
    for file in old + kept:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    for work in housekeeping(config, database):
        work.do_if_due(config.clock)
    assert [file for file in old + kept if file.exists()] == kept


@sqlite_only
def test_new_countries_start_a_run_and_a_new_number_of_backups_does_not(database, monkeypatch):
    started = []

    def start_and_end(child, *arguments):
        child.process = SimpleNamespace(poll=lambda: 0, wait=lambda _: 0, stdin=None)
        started.append(arguments)

    monkeypatch.setattr(Clock, "now", lambda _: at())
    monkeypatch.setattr(Child, "start", start_and_end)
    supervisor, runs = Supervisor(config := Config.load(), database, {}), []
    for change in ({}, {"keep_backups": 2}, {"countries": ("DE",)}):
        supervisor.take_up(config := replace(config, **change))
        supervisor.tick()
        supervisor.tick()
        runs.append(started.count(("run",)))
    assert runs == [1, 1, 2]
