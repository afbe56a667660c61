"""Sends the outbox through Apprise. A target's URL is a credential, and is never stored or logged."""

import logging
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from hashlib import pbkdf2_hmac
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from steamstore.backoff import backoff
from steamstore.config import Config
from steamstore.storage.database import Database
from steamstore.text import cause
from steamstore.watching import deliveries
from steamstore.watching.follow_checks import check_follows
from steamstore.watching.gathering import gather_news

if TYPE_CHECKING:
    from apprise import Apprise

logger = logging.getLogger(__name__)

SEND_SECONDS = 45
MAX_BACKOFF_SECONDS = 3600
SHORT_REST_SECONDS = 3
MISTYPED = "Apprise does not understand its URL"

_DATABASE_TROUBLE = "steamstore cannot use its database"

_HTTP_STATUS = re.compile(r"error=([0-9]{3})\b")
# Chat services turn these into a call to everyone in the room.
_MENTION = re.compile(r"@(?=everyone|here|channel|room|[&!]?[0-9]{6})")
# Apprise's own escaping would also break the store's addresses, which hold none of these.
_DISCORD_MARKUP = re.compile(r"[\\*_~`|\[\]<>#]|^ *-", re.MULTILINE)


class Target:
    """One entry of STEAMSTORE_NOTIFY_URLS."""

    def __init__(self, url: str, number: int) -> None:
        self._url = url
        self.number = number
        self.name = target_name(number)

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
            return MISTYPED
        # Apprise's own time limit leaves a thread behind that would keep the process from ending.
        outcome: Future[str | None] = Future()
        threading.Thread(target=lambda: outcome.set_result(self._notify(title, body)), daemon=True).start()
        try:
            return outcome.result(SEND_SECONDS)
        except TimeoutError:
            return f"it did not finish answering in {SEND_SECONDS} seconds"

    def _notify(self, title: str, body: str) -> str | None:
        from apprise.plugins.discord import NotifyDiscord

        title, body = (_MENTION.sub("@\u200b", text) for text in (title, body or title))
        service = self._apprise[0]
        # Discord renders markdown even in what Apprise sends as plain text, and in every title.
        if isinstance(service, NotifyDiscord):
            title = _escaped_for_discord(title)
            body = _escaped_for_discord(body) if service.resolve_format("text") == "text" else body
        with self._apprise.notify(body, title, body_format="text") as result:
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
        from apprise import Apprise, AppriseAsset, OverflowMode

        # Each of these logs the addresses that it calls.
        for name in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):
            logging.getLogger(name).addHandler(logging.NullHandler())
            logging.getLogger(name).propagate = False
        apprise = Apprise(self._url, asset=AppriseAsset(service_timeout=0))
        for service in apprise:
            if "overflow=" not in self._url:
                service.overflow_mode = OverflowMode.SPLIT
            # Room for the line break that a service puts between the title and the body.
            service.overflow_buffer = max(service.overflow_buffer, 2)
        return apprise


def target_name(number: int) -> str:
    return f"notification target {number}"


def targets_of(config: Config) -> list[Target]:
    return [_target(url, number) for number, url in enumerate(config.notify_urls, 1)]


# Pages ask for the targets at each request, and a fingerprint is slow to make.
_target = lru_cache(maxsize=100)(Target)


def _escaped_for_discord(text: str) -> str:
    return _DISCORD_MARKUP.sub(lambda mark: f"{mark[0][:-1]}\\{mark[0][-1]}", text)


def send_to_each(targets: Sequence[Target], title: str, body: str) -> list[str | None]:
    """Send to all at once, without the outbox. Returns why each failed, or None."""
    with ThreadPoolExecutor(len(targets) or 1) as pool:
        return list(pool.map(lambda target: target.send(title, body), targets))


def deliver_all(database: Database, config: Config) -> None:
    """At the end of a run: check the followed searches, and send all that waits to all targets at once."""
    targets = targets_of(config)
    if not targets:
        check_follows(database, config, at_once=True)
        return
    gather_news(database, config, at_once=True)
    with ThreadPoolExecutor(len(targets)) as pool:
        list(pool.map(Notifier.finish, [Notifier(database, config, each, at_once=False) for each in targets]))


def report_database_state(config: Config, error: Exception | None) -> None:
    """Tell each target once that the database fails, and once that it works again (`error` is None).

    The outbox is in the database, so these go out directly, and a file lists the targets that were told.
    """
    file, targets = config.data_dir / "database-trouble", targets_of(config)
    with suppress(OSError):
        if error:
            told = file.read_text().split() if file.exists() else []
            untold = [target for target in targets if target.fingerprint not in told]
            failures = send_to_each(untold, _DATABASE_TROUBLE, cause(error))
            told += [each.fingerprint for each, failure in zip(untold, failures, strict=True) if not failure]
            if told:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text("\n".join(told))
        elif file.exists() and None in send_to_each(
            targets, f"All clear: {_DATABASE_TROUBLE}", "This has passed."
        ):
            file.unlink()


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
        self._since = self._since or database.write(self._open)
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
        database.write(deliveries.mark_failed, target, notification, error, now(), retry_at)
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

    def _open(self, connection: Connection) -> datetime:
        target, now = self._target, self._config.clock.now()
        since = deliveries.open_target(connection, target.fingerprint, now)
        deliveries.number_target(connection, target.fingerprint, target.number)
        if not target.is_understood:
            deliveries.record_result(connection, target.fingerprint, MISTYPED, now)
        return since

    def _gather(self) -> bool:
        at_once, self._at_once = self._at_once, False
        return gather_news(self._database, self._config, at_once=at_once)

    def _backoff(self, failures: int) -> float:
        return backoff(failures, max(self._config.retry_seconds, 0.1), longest=MAX_BACKOFF_SECONDS)
