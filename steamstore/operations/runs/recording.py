"""Records a run from its start to its end, and watches for trouble while it lasts."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from typing import Any

from filelock import FileLock

from steamstore.config import Config
from steamstore.errors import DamagedDatabaseError, InputError, SteamstoreError, UnreachableError
from steamstore.operations.runs import trouble
from steamstore.operations.runs.data_origin import claim_database
from steamstore.operations.runs.future_dates import TOLERANCE, future_dates, repair_future_dates
from steamstore.storage import runs
from steamstore.storage.database import Database
from steamstore.storage.runs import RunOutcome
from steamstore.text import cause
from steamstore.watching.notifier import deliver_all, report_database_state
from steamstore.watching.troubles import report_trouble

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 60
# A run can last all day, and its all-clear should not wait for its end.
HEALTHY_AFTER = timedelta(minutes=30)
_OUTCOMES = {
    "limit": RunOutcome.LIMIT,
    "day_ended": RunOutcome.DAY_ENDED,
    **dict.fromkeys(("interrupted", "shutdown", "cancelled"), RunOutcome.INTERRUPTED),
}


@contextmanager
def recorded_run(config: Config, command: str) -> Iterator["Recorder"]:
    """Record the block as one run. If it raises, the run has failed, and the targets are told.

        with recorded_run(config, "apps") as run:
            run.stats = crawler.stats.get_stats
            ...
            run.ending = "limit"

    It refuses to mix the demo's products with real ones, and first repairs any dates from the future.
    """
    try:
        database = Database.open(config.database_url)
    except (UnreachableError, DamagedDatabaseError) as error:
        report_database_state(config, error)
        raise
    with closing(database), Recorder(config, database, command) as recorder:
        _repair_dates(config, database)
        yield recorder


class Recorder:
    def __init__(self, config: Config, database: Database, command: str) -> None:
        self.stats: Callable[[], Mapping[str, Any]] = dict
        """Gives the crawl's Scrapy stats so far. It is also called from another thread."""
        self.ending: str | None = None
        """`limit`, `day_ended`, `interrupted`, or a spider's finish reason. None means done."""
        self.remark: str | None = None
        """What the run left undone."""
        self._config, self._database, self._command = config, database, command
        self._started_at = config.clock.now()
        self._is_over = threading.Event()
        self._heartbeat = threading.Thread(target=self._beat_until_over, daemon=True)

    def __enter__(self) -> "Recorder":
        config, database = self._config, self._database
        database.write(claim_database, config)
        database.write(trouble.check_killed_runs, config)
        self._id = database.write(runs.begin_run, config, self._command, socket.gethostname())
        self._lock = FileLock(runs.lock_path(config, self._id))
        try:
            self._lock.acquire()
        except OSError as error:
            # Without the lock, a kill is noticed later, when the heartbeat is missed.
            logger.debug("Cannot lock %s: %s", self._lock.lock_file, cause(error))
        self._heartbeat.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._is_over.set()
        self._heartbeat.join()
        try:
            self._end(error)
        except SteamstoreError as database_error:
            logger.debug("The end of this run is not recorded: %s", database_error)
            report_database_state(self._config, database_error)
        else:
            report_database_state(self._config, None)
        finally:
            if self._lock.is_locked:
                runs.lock_path(self._config, self._id).unlink(missing_ok=True)
                self._lock.release()

    def beat(self) -> None:
        """Record a sign of life and the counts so far, and look for trouble."""
        has_stored = self._save(RunOutcome.RUNNING, None)
        if has_stored and self._config.clock.now() - self._started_at >= HEALTHY_AFTER:
            self._database.write(trouble.clear_failures, self._config, self._command, has_stored=True)
        report_database_state(self._config, None)
        trouble.check_disk(self._config, self._database)
        trouble.check_block(self._config, self._database)

    def _beat_until_over(self) -> None:
        while not self._is_over.wait(HEARTBEAT_SECONDS):
            try:
                self.beat()
            except Exception as error:
                # The crawl itself reports an outage.
                logger.debug("A sign of life was not recorded: %s", cause(error))

    def _end(self, error: BaseException | None) -> None:
        config, database = self._config, self._database
        if isinstance(error, Exception):
            self._save(RunOutcome.FAILED, cause(error))
            # A mistyped argument needs no notification: whoever typed it sees the error.
            is_mistyped = self._command != runs.DAILY_RUN and isinstance(error, InputError)
            if not (is_mistyped or database.read(trouble.is_told_by_guard, error)):
                database.write(report_trouble, trouble.failure_of(self._command, error), config.clock.now())
        else:
            outcome = RunOutcome.INTERRUPTED if error else _OUTCOMES.get(self.ending or "", RunOutcome.DONE)
            has_stored = self._save(outcome, self.remark)
            if outcome is RunOutcome.INTERRUPTED:
                return
            database.write(trouble.clear_failures, config, self._command, has_stored=has_stored)
        for check in (trouble.check_prices, trouble.check_disk, trouble.check_block):
            # What stopped the run may stop a check, and its notice must still go out.
            with suppress(SteamstoreError, OSError):
                check(config, database)
        deliver_all(database, config)

    def _save(self, outcome: RunOutcome, reason: str | None) -> bool:
        """Save the run's state and counts. Returns whether the run has stored anything."""
        stats = dict(self.stats())
        counts = {
            "requests": stats.get("downloader/request_count", 0),
            "pages": sum(count for name, count in stats.items() if name.startswith("scans/")),
            "new_products": stats.get("products/registered", 0),
            "new_prices": stats.get("prices/changed", 0),
        }
        self._database.write(runs.update_run, self._id, self._config.clock.now(), outcome, reason, counts)
        return any(counts[name] for name in ("pages", "new_products", "new_prices"))


def _repair_dates(config: Config, database: Database) -> None:
    # Looking for them reads every stored date, so it is skipped if the record of runs looks sound.
    if not database.read(runs.vouches_for_dates, config.clock.now() + TOLERANCE) and (
        database.read(future_dates, config.clock.now())
    ):
        moved = sum(database.write(repair_future_dates, config.clock.now()).values())
        logger.warning("A clock ran ahead: moved %s dates from the future back to now", f"{moved:,}")
