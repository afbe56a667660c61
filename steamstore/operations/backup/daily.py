"""The folder of daily backups. Other databases, lost ones among them, may have theirs in it too."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.operations.backup.file import BackupReader

_NAME = "steamstore-[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*.zip"
# A partial file that changed more lately than this may be another database's backup in the making.
ABANDONED_SECONDS = 12 * 3600


class DailyBackups:
    """Those of the database with this identity."""

    def __init__(self, config: Config, identity: str) -> None:
        self._config, self._identity = config, identity

    def missing(self, day: date) -> Path | None:
        """Where to write the day's backup, or None if it has been taken."""
        usual, spare = self._paths(day)
        if self._is_own(usual) or self._is_own(spare):
            return None
        return spare if usual.exists() else usual

    def prune(self) -> None:
        config, own = self._config, {}
        for file in daily_backups(config):
            with suppress(ValueError):
                day = date.fromisoformat(file.stem.removeprefix("steamstore-")[:10])
                # One that is dated in the future, by a wrong clock, must not count as the newest.
                if day <= config.clock.today() and file in self._paths(day) and self._is_own(file):
                    own[file] = day
        kept = days_to_keep(list(own.values()), config)
        for file, day in own.items():
            if day not in kept:
                file.unlink()
        for file in _folder(config).glob(f".{_NAME}.*.partial"):
            if time.time() - file.stat().st_mtime > ABANDONED_SECONDS:
                file.unlink()

    def _paths(self, day: date) -> tuple[Path, Path]:
        usual = _folder(self._config) / f"steamstore-{day}.zip"
        return usual, usual.with_stem(f"{usual.stem}-{self._identity[:8]}")

    def _is_own(self, file: Path) -> bool:
        try:
            with ZipFile(file) as archive:
                return BackupReader(archive).manifest.database == self._identity
        except (OSError, BadZipFile, InputError):
            return False


def daily_backups(config: Config) -> list[Path]:
    """Those of every database, the oldest first."""
    return sorted(_folder(config).glob(_NAME))


def days_to_keep(days: Sequence[date], config: Config) -> set[date]:
    """The latest days, and the first day in each of the latest weeks and months."""

    def firsts(count: int, period_of: Callable[[date], object]) -> list[date]:
        return list({period_of(day): day for day in sorted(days, reverse=True)}.values())[:count]

    return {
        *firsts(config.keep_backups, lambda day: day),
        *firsts(config.keep_weekly_backups, lambda day: day.isocalendar()[:2]),
        *firsts(config.keep_monthly_backups, lambda day: (day.year, day.month)),
    }


def _folder(config: Config) -> Path:
    return config.backup_dir or config.data_dir / "backups"
