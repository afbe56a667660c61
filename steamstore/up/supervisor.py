"""Starts the daily run, the jobs spider and the daily backup when each is due."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta

from steamstore.config import Config
from steamstore.errors import SteamstoreError
from steamstore.runs import trouble
from steamstore.storage.data_origin import has_products
from steamstore.storage.database import Database
from steamstore.storage.troubles import report_trouble
from steamstore.up import folders
from steamstore.up.child import Child

# A crawl that outlives its day by this long is restarted. That ends one that hangs, and begins a new log.
OVERRUN = timedelta(minutes=5)
# The backup waits this long for the daily run, so that it holds the day's prices.
BACKUP_WAIT = timedelta(hours=3)


class Supervisor:
    """What is due follows from the clock at each `tick`, so a machine that has slept catches up."""

    def __init__(self, config: Config, database: Database, settings: Mapping[str, str]) -> None:
        """`settings` are given to the children on top of the environment."""
        self._config, self._database = config, database
        self.run, self.jobs, self.backup = self._children = [
            Child(name, folders.logs(config), config.clock, settings) for name in ("run", "jobs", "backup")
        ]
        self._days_done: tuple[date, date, bool] | None = None
        self._day_seen_at = config.clock.now()

    @property
    def is_idle(self) -> bool:
        """Whether the daily run has done all that the day and the price day ask."""
        return self._days_done == self._days_of(self._config.clock.now())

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
        """A run that began while `appdetails` could be behind is followed by another."""
        clock = self._config.clock
        return moment.date(), clock.price_day(moment), clock.is_early(moment)

    def _supervise_run(self) -> None:
        if self.run.has_ended() and not self.run.failure:
            self._days_done = self._days_of(self.run.started_at)
        if self.run.may_start and not self.is_idle:
            self.run.start("run", *["--demo"] * self._config.is_demo)

    def _supervise_backup(self, now: datetime) -> None:
        config, database = self._config, self._database
        if self.backup.has_ended():
            if self.backup.failure:
                failure = trouble.failure_of("backup", SteamstoreError(self.backup.failure))
                database.write(report_trouble, failure, now)
            else:
                database.write(trouble.clear_failures, config, "backup", has_stored=False)
                folders.prune_backups(config)
        file = folders.backup_of(config, now.date())
        is_due = config.keep_backups and (self.is_idle or now - self._day_seen_at >= BACKUP_WAIT)
        # Backups of a database that was lost must not push out those from before.
        if is_due and self.backup.may_start and not file.exists() and database.read(has_products):
            self.backup.start("backup", str(file))
