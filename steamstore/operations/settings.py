"""Changes the settings file, and lets a running server follow it."""

import logging
import os
import re
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w
from filelock import FileLock
from sqlalchemy import Connection, func, select

from steamstore.config import (
    FILE_NAME,
    PREFIX,
    Config,
    check_storable,
    file_settings,
    short_name,
)
from steamstore.errors import InputError
from steamstore.jobs.url_policy import UrlPolicy
from steamstore.steam.countries import country_name, currency_of
from steamstore.storage.schema.watching import watches
from steamstore.watching.notifier import targets_of
from steamstore.worker.priority import Classes

logger = logging.getLogger(__name__)

NEED_RESTART = ("database_url", "token")

# Some of Apprise's services run a program, and some options name a file. It adds both with each release,
# so these list what is known to do neither.
_PLAIN_SERVICE = re.compile(
    r"(?:(?:apprise|bark|form|gotify|hassio|json|mailto|matrix|mmost|ntfy|rocket|signal|xml)s?"
    r"|discord|pbul|pover|slack|tgram)://"
    r"|https://(?:discord(?:app)?\.com|hooks\.slack\.com|ntfy\.sh)/",
    re.IGNORECASE,
)
_PLAIN_OPTIONS = {
    *("auth", "bcc", "cc", "channel", "format", "from", "image", "method", "mode", "name", "overflow"),
    *("pass", "priority", "smtp", "sound", "tags", "thread", "to", "token", "topic", "user", "verify"),
}


def save_settings(folder: Path, changes: Mapping[str, str]) -> None:
    """Store all the changes or none. An empty value takes the setting out of the file."""
    _check({setting: text for setting, text in changes.items() if text})
    file = (folder / FILE_NAME).resolve()
    try:
        with FileLock(folder / "settings.lock"), TemporaryDirectory(dir=file.parent) as scratch:
            stored = {**file_settings(folder), **changes}
            with Path(scratch, FILE_NAME).open("xb") as partial:
                Path(partial.name).chmod(0o600)
                tomli_w.dump({short_name(name): text for name, text in stored.items() if text}, partial)
                partial.flush()
                os.fsync(partial.fileno())
            Path(partial.name).replace(file)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None


def check_plain_target(url: str) -> None:
    """Refuse a target that a browser may not add, as it could run a program or read a file."""
    if url.count("://") != 1 or len(url.split()) != 1:
        raise InputError("give one Apprise URL, such as ntfys://ntfy.sh/a-secret-topic")
    options = {pair.partition("=")[0].lower() for pair in re.split("[?&;]", url.partition("?")[2]) if pair}
    if not _PLAIN_SERVICE.match(url) or options - _PLAIN_OPTIONS:
        raise InputError(
            "this page takes only common services and options, since others can run a program or read a "
            "file: add that target with `steamstore config set notify_urls`"
        )


def _check(given: Mapping[str, str]) -> None:
    for setting, text in given.items():
        check_storable(setting, text)
    config = Config.parse(given)
    _check_job_settings(config)
    for target in targets_of(config):
        if not target.is_understood:
            raise InputError(f"{PREFIX}NOTIFY_URLS: Apprise does not understand URL {target.number}")


def _check_job_settings(config: Config) -> None:
    Classes.load(config)
    UrlPolicy(config)


class LiveConfig:
    """The settings of a server, which are read again when the file changes."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._version = self._file_version()
        self.problem: str | None = None
        """Why the file as it stands is not in use."""

    def current(self) -> Config:
        """The same object until a setting changes."""
        with self._lock:
            version, config = self._file_version(), self._config
            if version != self._version and not config.is_demo:
                self._version = version
                try:
                    fresh = Config.load({f"{PREFIX}DATA_DIR": config.data_dir})
                    _check_job_settings(fresh)
                except InputError as error:
                    self.problem = str(error)
                    logger.warning("Keeping the earlier settings: %s", error)
                else:
                    kept = {name: getattr(config, name) for name in (*NEED_RESTART, "clock")}
                    fresh, self.problem = replace(fresh, **kept), None
                    self._config = config if fresh == config else fresh
            return self._config

    def _file_version(self) -> tuple[int, ...]:
        try:
            facts = (self._config.data_dir / FILE_NAME).stat()
        except OSError:
            return ()
        return facts.st_ino, facts.st_ctime_ns, facts.st_mtime_ns, facts.st_size


def watch_counts(connection: Connection) -> dict[str, int]:
    """How many watches each country has."""
    query = select(watches.c.country, func.count()).group_by(watches.c.country).order_by(watches.c.country)
    return dict(connection.execute(query).all())


def move_watches(connection: Connection, source: str, destination: str) -> str:
    """Move those whose rule means the same in the other country. Returns what was done, in words."""
    if source == destination:
        raise InputError(f"{country_name(source)} is the first country already")
    watch, there = watches.c, watches.alias("there")
    is_there = select(there.c.kind).filter_by(
        country=destination, kind=watch.kind, product_id=watch.product_id
    )
    fits = watch.currency.is_(None) | (watch.currency == currency_of(destination))
    moving = watches.update().where(watch.country == source, fits, ~is_there.correlate(watches).exists())
    moved = connection.execute(moving.values(country=destination)).rowcount
    report = f"Moved {moved:,} {'watch' if moved == 1 else 'watches'} to {country_name(destination)}."
    if left := watch_counts(connection).get(source):
        report += (
            f" Left in {country_name(source)}: {left:,} with a ceiling in another currency,"
            " or already watched in both countries."
        )
    return report
