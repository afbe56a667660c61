"""Starts the daily run, the jobs spider and the daily backup when each is due."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

from steamstore.backoff import backoff
from steamstore.clock import Clock
from steamstore.config import Config
from steamstore.errors import SteamstoreError
from steamstore.operations.backup.daily import DailyBackups
from steamstore.operations.backup.file import identity_of
from steamstore.operations.runs import trouble
from steamstore.operations.runs.data_origin import has_products
from steamstore.operations.up import housekeeping
from steamstore.storage.database import Database
from steamstore.text import cause, printable
from steamstore.watching.troubles import report_trouble

logger = logging.getLogger(__name__)

COMMAND = (sys.executable, "-u", "-m", "steamstore.cli.supervised")
FIRST_WAIT_SECONDS = 5
LONGEST_WAIT_SECONDS = 1800
# The store may be back at any moment.
LONGEST_STORE_WAIT_SECONDS = 120
STOP_SECONDS = 30
_LAST_LINE_BYTES = 2000

# A crawl that outlives its day by this long is restarted. That ends one that hangs, and begins a new log.
OVERRUN = timedelta(minutes=5)
# The backup waits this long for the daily run, so that it holds the day's prices.
BACKUP_WAIT = timedelta(hours=3)


class Child:
    def __init__(
        self,
        name: str,
        logs: Path,
        clock: Clock,
        settings: Mapping[str, str],
        is_store_down: Callable[[], bool] = lambda: False,
    ) -> None:
        self.name = name
        self.process: subprocess.Popen[bytes] | None = None
        self.started_at = clock.now()
        self.failure: str | None = None
        """Why its last process failed, if it did."""
        self._logs, self._clock, self._settings = logs, clock, settings
        self._is_store_down = is_store_down
        self._failures = 0
        self._wait = timedelta()
        self._ended_at = self.started_at

    @property
    def may_start(self) -> bool:
        # A clock that was set back must not prolong the wait.
        return not self.process and not self._ended_at <= self._clock.now() < self._ended_at + self._wait

    @property
    def retry_at(self) -> datetime | None:
        """When it starts again, if it is waiting after a failure."""
        return self._ended_at + self._wait if self.failure and not self.process else None

    @property
    def log(self) -> Path:
        return self._logs / f"{self.started_at:%Y-%m-%d}-{self.name}.log"

    def start(self, *arguments: str) -> None:
        self.started_at = self._clock.now()
        try:
            self._logs.mkdir(parents=True, exist_ok=True)
            with self.log.open("ab") as log:
                self.process = subprocess.Popen(
                    [*COMMAND, *arguments],
                    env={**os.environ, **self._settings, **_clock_setting(self._clock, self.started_at)},
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    # Ctrl-C must reach it once, through us: a second signal would cut its last commit short.
                    start_new_session=True,
                )
        except OSError as error:
            self._failed(f"it cannot start: {cause(error)}")
        else:
            logger.info("Started %s, which logs to %s", self.name, self.log)

    def has_ended(self) -> bool:
        """True once for each process. `failure` then says how it went."""
        if not self.process or (code := self.process.poll()) is None:
            return False
        self._forget_process()
        if code:
            self._failed(f"it was killed by signal {-code}" if code < 0 else self._last_line())
        else:
            logger.info("%s has finished", self.name)
            self.failure, self._failures = None, 0
            # Do not restart a short-lived process in a tight loop.
            self._ended_at, self._wait = self.started_at, timedelta(seconds=FIRST_WAIT_SECONDS)
        return True

    def start_afresh(self) -> None:
        """Stop the process, and let the next one start without a wait."""
        self.stop()
        self._failures, self._wait = 0, timedelta()

    def ask_to_stop(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()

    def stop(self) -> None:
        """Give the process time to commit, then kill it. This does not count as a failure."""
        if self.process:
            self.ask_to_stop()
            try:
                self.process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self.process.kill()
                self.process.wait()
            self._forget_process()

    def _forget_process(self) -> None:
        self.ask_to_stop()
        self.process = None

    def _failed(self, reason: str) -> None:
        self._ended_at = self._clock.now()
        has_lasted = (self._ended_at - self.started_at).total_seconds() > LONGEST_WAIT_SECONDS
        self._failures = 1 if has_lasted else self._failures + 1
        longest = LONGEST_STORE_WAIT_SECONDS if self._is_store_down() else LONGEST_WAIT_SECONDS
        self._wait = timedelta(seconds=backoff(self._failures, FIRST_WAIT_SECONDS, longest=longest))
        self.failure = reason
        logger.warning("%s failed, and starts again in %s: %s", self.name, self._wait, reason)

    def _last_line(self) -> str:
        try:
            with self.log.open("rb") as log:
                log.seek(max(0, self.log.stat().st_size - _LAST_LINE_BYTES))
                lines = log.read().decode(errors="replace").strip().splitlines()
        except OSError:
            lines = []
        return printable(lines[-1]).removeprefix("steamstore: ") if lines else "it gave no reason"


class Supervisor:
    """What is due follows from the clock at each `tick`, so a machine that has slept catches up."""

    def __init__(self, config: Config, database: Database, settings: Mapping[str, str]) -> None:
        """`settings` are given to the children on top of the environment."""
        self._config, self._database = config, database
        # The children read the settings file anew, and must stay with the database that we have open.
        settings = {**settings, "STEAMSTORE_DATABASE_URL": config.database_url}
        child = partial(Child, logs=housekeeping.logs(config), clock=config.clock, settings=settings)
        self.run = child("run", is_store_down=partial(trouble.is_store_down, database))
        self.jobs, self.backup = child("jobs"), child("backup")
        self._children = [self.run, self.jobs, self.backup]
        self._days_done: tuple[date, date, bool] | None = None
        self._day_seen_at = config.clock.now()

    @property
    def is_idle(self) -> bool:
        """Whether the daily run has done all that the day and the price day ask."""
        return self._days_done == self._days_of(self._config.clock.now())

    def take_up(self, config: Config) -> None:
        """Go on with changed settings. A crawl reads them as it starts, and resumes where it was stopped."""
        before, self._config = vars(self._config), config
        changed = [name for name, value in vars(config).items() if value != before[name]]
        logger.info("The settings have changed: %s", ", ".join(changed))
        if {"countries", "language"} & set(changed):
            self._days_done = None
        if not all(name.startswith(("keep_", "backup_")) for name in changed):
            self.jobs.ask_to_stop()
            self.run.start_afresh()
            self.jobs.start_afresh()

    def tick(self) -> None:
        now = self._config.clock.now()
        if now.date() != self._day_seen_at.date():
            self._day_seen_at = now
        for child in (self.run, self.jobs):
            if child.started_at.date() != now.date() and now - self._day_seen_at >= OVERRUN:
                child.stop()
        self._supervise_run()
        self.jobs.has_ended()
        if self.jobs.may_start:
            self.jobs.start("crawl", "jobs", "-a", "forever=true")
        self._supervise_backup(now)

    def stop(self) -> None:
        for child in self._children:
            child.ask_to_stop()
        for child in self._children:
            child.stop()

    def _days_of(self, moment: datetime) -> tuple[date, date, bool]:
        """A new run is due when any of these changes. The last is whether `appdetails` may still lag."""
        clock = self._config.clock
        return moment.date(), clock.price_day(moment), clock.is_early(moment)

    def _supervise_run(self) -> None:
        if self.run.has_ended() and not self.run.failure:
            self._days_done = self._days_of(self.run.started_at)
        if self.run.may_start and not self.is_idle:
            self.run.start("run", *["--demo"] * self._config.is_demo)

    def _supervise_backup(self, now: datetime) -> None:
        config, database = self._config, self._database
        has_ended = self.backup.has_ended()
        if has_ended and self.backup.failure:
            failure = trouble.failure_of("backup", SteamstoreError(self.backup.failure))
            database.write(report_trouble, failure, now)
        elif has_ended:
            database.write(trouble.clear_failures, config, "backup", has_stored=False)
            if backups := self._backups():
                backups.prune()
        is_due = config.keep_backups and (self.is_idle or now - self._day_seen_at >= BACKUP_WAIT)
        backups = self._backups() if is_due and self.backup.may_start else None
        if backups and (file := backups.missing(now.date())) and database.read(has_products):
            self.backup.start("backup", str(file))

    def _backups(self) -> DailyBackups | None:
        identity = identity_of(self._database)
        return DailyBackups(self._config, identity) if identity else None


def _clock_setting(clock: Clock, now: datetime) -> dict[str, str]:
    """If STEAMSTORE_TODAY shifted our clock, give the child the time that our clock shows now."""
    if not (clock.offset or clock.whole_days):
        return {}
    return {"STEAMSTORE_TODAY": (now.date() if clock.whole_days else now).isoformat()}
