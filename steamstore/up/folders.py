"""Where `up` keeps its logs and backups, and for how long. It removes only files that it named."""

from datetime import date, timedelta
from pathlib import Path

from steamstore.config import Config

_DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"


def logs(config: Config) -> Path:
    return config.data_dir / "logs"


def backup_of(config: Config, day: date) -> Path:
    return _backups(config) / f"steamstore-{day}.zip"


def prune_logs(config: Config) -> None:
    oldest_kept = str(config.clock.today() - timedelta(days=config.keep_log_days))
    for log in logs(config).glob(f"{_DAY}-*.log") if config.keep_log_days else ():
        if log.name < oldest_kept:
            log.unlink()


def prune_backups(config: Config) -> None:
    """For when a backup has just been made, so that any partial file is that of a killed one."""
    folder, today = _backups(config), backup_of(config, config.clock.today())
    # One that is dated in the future, by a wrong clock, must not count as the newest.
    made = sorted(file for file in folder.glob(f"steamstore-{_DAY}.zip") if file <= today)
    for file in (*made[: -config.keep_backups], *folder.glob(f".steamstore-{_DAY}.zip.*.partial")):
        file.unlink()


def _backups(config: Config) -> Path:
    return config.backup_dir or config.data_dir / "backups"
