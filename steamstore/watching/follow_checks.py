"""Runs the followed searches, and queues a notification for each that has new matches.

Storing a page does no work for them. Each is run now and then, and compared with its recorded matches.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from secrets import token_hex

from sqlalchemy import Connection, or_, select

from steamstore.config import Config
from steamstore.items import Kind, ProductKey
from steamstore.storage.alerts import FOLLOW_KEYS, queue_notification
from steamstore.storage.bulk import select_in, update_in
from steamstore.storage.database import Database
from steamstore.storage.follows import matches_now, record_matches, stored_filters
from steamstore.storage.queries import Filters
from steamstore.storage.queries.loading import load_summaries
from steamstore.storage.queries.sorting import column_of
from steamstore.storage.schema.watching import follow_matches, follows
from steamstore.watching.messages import LISTED_PRODUCTS, matches_message
from steamstore.watching.new_matches import only_newly_read, repriced_since
from steamstore.watching.timing import LONGEST_WAIT, crawling_since

CHECK_INTERVAL = timedelta(minutes=15)
# A rating that hovers at a bound would otherwise be news every other day.
FORGOTTEN_AFTER = timedelta(days=30)
# An observation is dated when it was requested, so a running crawl may yet commit one from before now.
COMMIT_DELAY = timedelta(minutes=10)


@dataclass(slots=True)
class _Difference:
    """How one kind's matches differ from the recorded ones."""

    arrived: set[int]
    returned: set[int]
    left: set[int]
    news: set[int]


def check_follows(database: Database, config: Config, *, at_once: bool) -> None:
    """Check those that are due, or with `at_once` all of them."""
    for follow_id, checked_at in database.read(_due_follows, config.clock.now(), at_once=at_once).items():
        database.write(_check, config, follow_id, None if at_once else checked_at)


def _due_follows(connection: Connection, now: datetime, *, at_once: bool) -> dict[int, datetime]:
    """The ids of those to check, with when each was last checked."""
    query = select(follows.c.id, follows.c.checked_at)
    # A time in the future comes from a clock that has been corrected since.
    is_due = or_(follows.c.checked_at <= now - CHECK_INTERVAL, follows.c.checked_at > now + CHECK_INTERVAL)
    return {row.id: row.checked_at for row in connection.execute(query if at_once else query.where(is_due))}


def _check(connection: Connection, config: Config, follow_id: int, checked_at: datetime | None) -> None:
    """With `checked_at`, it does nothing if another worker has checked since."""
    now, row = config.clock.now(), follows.update().filter_by(id=follow_id)
    # The update locks the row, so a second worker reads the matches only once ours are committed.
    unchecked = row.filter_by(checked_at=checked_at) if checked_at else row
    if not connection.execute(unchecked.values(checked_at=now)).rowcount:
        return
    follow = connection.execute(select(follows).filter_by(id=follow_id)).one()
    filters, crawl_began = stored_filters(config, follow.filters), crawling_since(connection, config)
    forgotten = follow_matches.c.left_at < now - FORGOTTEN_AFTER
    connection.execute(follow_matches.delete().filter_by(follow_id=follow_id).where(forgotten))
    differences = {
        kind: _compare(connection, follow_id, filters, kind, ids, follow.matched_at)
        for kind, ids in matches_now(connection, config, filters).items()
    }
    count = sum(len(each.news) for each in differences.values())
    # While a crawl keeps finding more, they wait, so as to make one message.
    if crawl_began and count > follow.waiting and now - max(crawl_began, follow.matched_at) < LONGEST_WAIT:
        connection.execute(row.values(waiting=count))
        return
    matched_at = now - COMMIT_DELAY if crawl_began else now
    for kind, difference in differences.items():
        of_kind = {"follow_id": follow_id, "kind": kind.value}
        record_matches(connection, follow_id, kind, difference.arrived)
        update_in(connection, follow_matches.c.product_id, difference.returned, {"left_at": None}, **of_kind)
        update_in(connection, follow_matches.c.product_id, difference.left, {"left_at": now}, **of_kind)
    connection.execute(
        row.values(matched_at=matched_at, waiting=0, notified_at=now if count else follow.notified_at)
    )
    if count:
        keys = _most_reviewed(connection, differences)
        products = load_summaries(connection, config, keys, filters.country)
        title, body = matches_message(follow.name, [products[key] for key in keys], count)
        queue_notification(
            connection, f"{FOLLOW_KEYS}{follow_id}/{token_hex(8)}", title, body, now, hold=True
        )


def _compare(
    connection: Connection, follow_id: int, filters: Filters, kind: Kind, ids: set[int], since: datetime
) -> _Difference:
    query = select(follow_matches.c.product_id, follow_matches.c.left_at)
    recorded = dict(connection.execute(query.filter_by(follow_id=follow_id, kind=kind.value)).all())
    arrived = ids - recorded.keys()
    returned = {each: left_at for each, left_at in recorded.items() if left_at and each in ids}
    left = {each for each, left_at in recorded.items() if not left_at and each not in ids}
    news = arrived - only_newly_read(connection, filters, kind, arrived, since)
    return _Difference(
        arrived, set(returned), left, news | repriced_since(connection, filters, kind, returned)
    )


def _most_reviewed(connection: Connection, differences: dict[Kind, _Difference]) -> list[ProductKey]:
    ranked = []
    for kind, difference in differences.items():
        product_id = column_of(kind, "id")
        query = select(product_id.label("id"), column_of(kind, "review_count").label("reviews"))
        rows = select_in(connection, query, product_id, difference.news)
        ranked += [(-(row["reviews"] or 0), ProductKey(kind, row["id"])) for row in rows]
    return [key for _, key in sorted(ranked)[:LISTED_PRODUCTS]]
