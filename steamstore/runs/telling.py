"""Gets trouble notices to the targets when no spider is there to deliver them."""

from contextlib import suppress

from steamstore.config import Config
from steamstore.text import cause
from steamstore.watching.notifier import Notifier, targets_of

_SUMMARY = "steamstore cannot use its database"


def deliver_waiting(notifier: Notifier) -> None:
    """Send what is in the outbox. What the target refuses stays there for later."""
    while notifier.deliver_next():
        pass


def tell_of_database(config: Config, error: Exception | None) -> None:
    """The outbox is in the database, so this trouble is sent directly, and a file says that it was."""
    told = config.data_dir / "database-trouble"
    if told.exists() == bool(error):
        return
    title, body = (_SUMMARY, cause(error)) if error else (f"All clear: {_SUMMARY}", "This has passed.")
    if None in [target.send(title, body) for target in targets_of(config)]:
        with suppress(OSError):
            told.parent.mkdir(parents=True, exist_ok=True)
            told.touch() if error else told.unlink()
