"""Releases held notifications for sending: singly, as one summary, or as the day's digest."""

from secrets import token_hex

from sqlalchemy import Connection, select, true

from steamstore.config import Config
from steamstore.storage.bulk import insert_dicts
from steamstore.storage.database import Database
from steamstore.storage.schema.watching import notifications
from steamstore.watching import deliveries
from steamstore.watching.alerts import FOLLOW_KEYS, deal_ranks, is_queued, notification_row, worded_now
from steamstore.watching.follow_checks import check_follows
from steamstore.watching.messages import Message, crawling_since, is_time_to_send, summary_message

MOST_SENT_SINGLY = 10
SUMMARY_KEYS = "summary/"
DIGEST_KEYS = "digest/"

_note = notifications.c
_IS_HELD = _note.is_held == true()


def gather_news(database: Database, config: Config, *, at_once: bool) -> bool:
    """Check the followed searches, and release what has been held long enough. Says whether it released any.

    `at_once` is for when a crawl may just have ended: unless another is running, nothing waits.
    """
    at_once = at_once and not database.read(crawling_since, config)
    check_follows(database, config, at_once=at_once)
    return database.read(_is_due, config, at_once) and database.write(_release, config)


def _is_due(connection: Connection, config: Config, at_once: bool) -> bool:
    times = select(_note.created_at).where(_IS_HELD).limit(1)
    oldest = connection.scalar(times.order_by(_note.created_at))
    if oldest is None or _was_digest_sent(connection, config):
        return False
    newest = connection.scalar(times.order_by(_note.created_at.desc())) or oldest
    return is_time_to_send(config, oldest, newest, crawling_since(connection, config), at_once=at_once)


def _release(connection: Connection, config: Config) -> bool:
    if _was_digest_sent(connection, config):
        return False
    now = config.clock.now()
    # If several workers delete at once, each row is returned to only one of them.
    taken = (
        notifications.delete().where(_IS_HELD).returning(_note.key, _note.title, _note.body, _note.created_at)
    )
    wanted_since = deliveries.wanted_since(connection, now)
    held = [row for row in connection.execute(taken).all() if row.created_at >= wanted_since]
    if held and (config.digest or len(held) > MOST_SENT_SINGLY):
        searches = [Message(row.title, row.body) for row in held if row.key.startswith(FOLLOW_KEYS)]
        ranks = deal_ranks(connection, config, [row.key for row in held])
        held.sort(key=lambda row: (ranks.get(row.key, ()), row.title))
        prices = [
            Message(*worded_now(connection, row.key, row.title, row.body))
            for row in held
            if not row.key.startswith(FOLLOW_KEYS)
        ]
        title, body = summary_message(searches, prices, is_digest=config.digest)
        key = _digest_key(config) if config.digest else f"{SUMMARY_KEYS}{token_hex(8)}"
        # A second digest of the day breaks the primary key, which undoes this whole transaction.
        connection.execute(notifications.insert(), notification_row(key, title, body, now))
    else:
        insert_dicts(connection, notifications, [row._asdict() for row in held])
    return bool(held)


def _digest_key(config: Config) -> str:
    return f"{DIGEST_KEYS}{config.clock.price_day()}"


def _was_digest_sent(connection: Connection, config: Config) -> bool:
    return config.digest and is_queued(connection, _digest_key(config))
