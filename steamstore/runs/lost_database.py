"""Notifies the targets directly when the database is unusable, as the outbox is in that database."""

from contextlib import suppress

from steamstore.config import Config
from steamstore.text import cause
from steamstore.watching.notifier import targets_of

_SUMMARY = "steamstore cannot use its database"


def report_database_state(config: Config, error: Exception | None) -> None:
    """`error` is None once the database works. A file remembers that the targets were told."""
    told = config.data_dir / "database-trouble"
    if told.exists() == bool(error):
        return
    title, body = (_SUMMARY, cause(error)) if error else (f"All clear: {_SUMMARY}", "This has passed.")
    if None in [target.send(title, body) for target in targets_of(config)]:
        with suppress(OSError):
            told.parent.mkdir(parents=True, exist_ok=True)
            told.touch() if error else told.unlink()
