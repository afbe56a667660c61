"""The periodic work in `up`'s own process, and where its logs are kept.

It looks for trouble, delivers notifications, and removes old logs and archives.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from steamstore.archive import pruning
from steamstore.archive.folders import Folders
from steamstore.clock import Clock
from steamstore.config import Config
from steamstore.errors import SteamstoreError
from steamstore.operations.runs import trouble
from steamstore.storage.database import Database
from steamstore.text import cause
from steamstore.watching.notifier import Notifier, targets_of

logger = logging.getLogger(__name__)

_DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"


MINUTE = timedelta(minutes=1)


def logs(config: Config) -> Path:
    return config.data_dir / "logs"


@dataclass
class Periodic:
    """Work that is repeated whether or not it fails. A failure is logged when it is new."""

    name: str
    work: Callable[[], object]
    interval: timedelta = timedelta()
    _done_at: datetime | None = None
    _failure: str | None = None

    def do_if_due(self, clock: Clock) -> None:
        if self._done_at and abs(clock.now() - self._done_at) < self.interval:
            return
        self._done_at = clock.now()
        try:
            self.work()
            self._failure = None
        except Exception as error:
            if self._failure != cause(error):
                self._failure, is_bug = cause(error), not isinstance(error, SteamstoreError | OSError)
                logger.warning("Cannot %s for now: %s", self.name, self._failure, exc_info=is_bug)


def housekeeping(config: Config, database: Database) -> list[Periodic]:
    notifiers = [Notifier(database, config, target, at_once=False) for target in targets_of(config)]
    return [
        Periodic("look for killed runs", partial(database.write, trouble.check_killed_runs, config), MINUTE),
        Periodic("look for a block", partial(trouble.check_block, config, database), MINUTE),
        Periodic("check the disk", partial(trouble.check_disk, config, database), MINUTE),
        Periodic("check the prices' age", partial(trouble.check_prices, config, database), 15 * MINUTE),
        *(Periodic("notify", notifier.finish) for notifier in notifiers),
        Periodic("remove old logs", partial(_prune_logs, config), 60 * MINUTE),
        Periodic("prune the archive", partial(_prune_archive, config), 60 * MINUTE),
    ]


def _prune_logs(config: Config) -> None:
    oldest_kept = str(config.clock.today() - timedelta(days=config.keep_log_days))
    for log in logs(config).glob(f"{_DAY}-*.log") if config.keep_log_days else ():
        if log.name < oldest_kept:
            log.unlink()


def _prune_archive(config: Config) -> None:
    if config.keep_archive_days:
        pruning.prune(Folders(config.data_dir), config.clock, config.keep_archive_days)
