"""Sends the outbox through Apprise. A target's URL is a credential, and is never stored or logged."""

import logging
import re
import time
from datetime import datetime, timedelta
from functools import cached_property
from hashlib import pbkdf2_hmac
from typing import TYPE_CHECKING

from steamstore.backoff import backoff
from steamstore.config import Config
from steamstore.storage.database import Database
from steamstore.watching import deliveries
from steamstore.watching.gathering import gather_news

if TYPE_CHECKING:
    from apprise import Apprise

logger = logging.getLogger(__name__)

SEND_SECONDS = 45
MAX_BACKOFF_SECONDS = 3600
SHORT_REST_SECONDS = 3

# Apprise would take a list of URLs as one target, and a retry would notify the working ones again.
_BETWEEN_URLS = re.compile(r"[,;]+(?=[A-Za-z0-9]+://|$)")
_HTTP_STATUS = re.compile(r"error=([0-9]{3})\b")
# Chat services turn these into a call to everyone in the room.
_MENTION = re.compile(r"@(?=everyone|here|channel|room|[&!]?[0-9]{6})")


class Target:
    """One entry of STEAMSTORE_NOTIFY_URLS."""

    def __init__(self, url: str, number: int) -> None:
        self._url = url
        self.name = f"notification target {number}"

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the target in the database. The hash is slow, as the URL may hold a weak password."""
        return pbkdf2_hmac("sha256", self._url.encode(errors="replace"), b"steamstore", 50_000, 16).hex()

    @property
    def is_understood(self) -> bool:
        return bool(self._apprise)

    def send(self, title: str, body: str) -> str | None:
        """Returns why it failed, or None."""
        if not self.is_understood:
            return "Apprise does not understand its URL"
        title, body = (_MENTION.sub("@\u200b", text) for text in (title, body))
        with self._apprise.notify(body or title, title, body_format="text", timeout=SEND_SECONDS) as result:
            if result:
                return None
            # Apprise's own words may quote the URL.
            status = _HTTP_STATUS.search(" ".join(entry.message for entry in result.logs()))
        return (
            f"it answered HTTP {status[1]}" if status else "it could not be reached, or refused the message"
        )

    @cached_property
    def _apprise(self) -> "Apprise":
        # Imported here because it is slow to load, and most workers never notify.
        from apprise import Apprise

        # Each of these logs the addresses that it calls.
        for name in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):
            logging.getLogger(name).addHandler(logging.NullHandler())
            logging.getLogger(name).propagate = False
        return Apprise(self._url)


def targets_of(config: Config) -> list[Target]:
    urls = dict.fromkeys(url for word in config.notify_urls for url in _BETWEEN_URLS.split(word) if url)
    return [Target(url, number) for number, url in enumerate(urls, 1)]


class Notifier:
    """One worker's deliveries to one target. A target that fails is left alone for longer and longer."""

    def __init__(self, database: Database, config: Config, target: Target, *, at_once: bool = True) -> None:
        """`at_once` is for the end of a run: its news goes out without waiting for more."""
        self._database = database
        self._config = config
        self._target = target
        self._since: datetime | None = None
        self._at_once = at_once
        self._rests_until = 0.0
        self.failures_in_a_row = 0

    @property
    def rest_left(self) -> float:
        return max(0.0, self._rests_until - time.monotonic())

    def deliver_next(self) -> bool:
        """Try the next notification, or release those that were held. Says whether there may be more."""
        if self.rest_left:
            return False
        database, target, now = self._database, self._target.fingerprint, self._config.clock.now
        self._since = self._since or database.write(deliveries.open_target, target, now())
        notification = database.read(deliveries.next_notification, target, self._since, now())
        if notification is None:
            return self._gather()
        if not database.write(deliveries.claim, target, notification, now()):
            return True
        error = self._target.send(notification.title, notification.body)
        if error is None:
            self.failures_in_a_row = 0
            database.write(deliveries.mark_delivered, target, notification, now())
            logger.info("Told %s: %s", self._target.name, notification.title)
            return True
        self.failures_in_a_row += 1
        self._rests_until = time.monotonic() + self._backoff(self.failures_in_a_row)
        retry_at = now() + timedelta(seconds=int(self._backoff(notification.attempts + 1)))
        database.write(deliveries.mark_failed, target, notification, error, retry_at)
        logger.warning("Could not tell %s, and will try again: %s", self._target.name, error)
        return True

    def finish(self) -> None:
        """Send all that waits. The next run may be a day away, so a first failure gets its retry now."""
        while self.deliver_next() or self.wait_for_first_retry():
            pass

    def wait_for_first_retry(self) -> bool:
        """Sleep until then, if the target has just failed once and its retry is near. Says whether it did."""
        rest = self.rest_left
        is_near = self.failures_in_a_row == 1 and 0 < rest <= SHORT_REST_SECONDS
        if is_near:
            time.sleep(rest)
        return is_near

    def _gather(self) -> bool:
        at_once, self._at_once = self._at_once, False
        return gather_news(self._database, self._config, at_once=at_once)

    def _backoff(self, failures: int) -> float:
        return backoff(failures, max(self._config.retry_seconds, 0.1), longest=MAX_BACKOFF_SECONDS)
