"""Runs the followed searches, and queues a notification for each that has new matches.

Storing a page does no work for them. Each is run now and then, and compared with its recorded matches.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from secrets import token_hex
from typing import Any

from sqlalchemy import Column, Connection, Select, case, func, literal_column, or_, select

from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.search import Filters
from steamstore.catalogue.search.searching import column_of
from steamstore.config import Config
from steamstore.items import PAGE, Kind, ProductKey
from steamstore.storage.bulk import select_in, update_in
from steamstore.storage.database import Database
from steamstore.storage.first_imports import is_news
from steamstore.storage.imported import is_observed
from steamstore.storage.schema.crawling import first_imports
from steamstore.storage.schema.history import current_prices, field_history, prices, reviews
from steamstore.storage.schema.products import PRODUCTS, apps
from steamstore.storage.schema.watching import follow_matches, follows
from steamstore.watching.alerts import FOLLOW_KEYS, price_before_gap, queue_notification
from steamstore.watching.follows import matches_now, record_matches, stored_filters
from steamstore.watching.messages import LISTED_PRODUCTS, LONGEST_WAIT, crawling_since, matches_message

_Query = Select[*tuple[Any, ...]]


def only_newly_read(
    connection: Connection, filters: Filters, kind: Kind, ids: set[int], since: datetime
) -> set[int]:
    """The products of the first import that were first listed, priced or read after `since`, with no change.

    Reading every page takes days, and an old game is no news on the day that we learn its publisher.
    """
    if not ids:
        return set()
    product = PRODUCTS[kind].c
    is_new = case((is_news(connection, kind), literal_column("1")), else_=literal_column("0")).label("is_new")
    old, newly_read, changed = set(), set(), set()
    for row in select_in(connection, select(product.id, product.first_seen_at, is_new), product.id, ids):
        first_seen = row["first_seen_at"]
        if not row["is_new"]:
            old.add(row["id"])
            if first_seen and first_seen >= since:
                newly_read.add(row["id"])
    for query, product_id in _histories(filters, kind):
        for row in select_in(connection, query, product_id, old):
            if row["first"] >= since:
                newly_read.add(row["id"])
            if row["last"] >= since and row["last"] > row["first"]:
                changed.add(row["id"])
    unchanged = newly_read - changed
    return unchanged - _first_rated_or_priced(connection, filters, kind, unchanged, since)


def _first_rated_or_priced(
    connection: Connection, filters: Filters, kind: Kind, ids: set[int], since: datetime
) -> set[int]:
    """Those listed with no rating or no price, which have one now. A history has no row for "none"."""
    past = field_history.c
    earlier = select(past.product_id).where(past.kind == kind.value, past.valid_from < since).distinct()
    listed = {row["product_id"] for row in select_in(connection, earlier, past.product_id, ids)}
    found: set[int] = set()
    if listed and kind is Kind.APP and (filters.min_rating or filters.min_reviews):
        counts = select(apps.c.id, apps.c.release_date, apps.c.first_seen_at, reviews.c.source)
        counts = counts.join_from(reviews, apps, apps.c.id == reviews.c.app_id)
        for row in select_in(connection, counts.where(reviews.c.valid_from >= since), apps.c.id, listed):
            # A page counts reviews that a list leaves out, so its first is news only for a later release.
            released, first_seen = row["release_date"], row["first_seen_at"]
            if row["source"] != PAGE or (released and first_seen and released >= first_seen.date()):
                found.add(row["id"])
    if listed and filters.compares_prices and (all_priced := _all_priced_at(connection, filters.country)):
        rows = select_in(connection, _price_spans(filters, kind), prices.c.product_id, listed)
        found.update(row["id"] for row in rows if row["first"] >= max(since, all_priced))
    return found


def _all_priced_at(connection: Connection, country: str | None) -> datetime | None:
    """When the country's first import ended. One that was not recorded is taken to have lasted a day."""
    query = select(first_imports.c.ended_at).filter_by(name=country)
    recorded: list[datetime | None] = list(connection.scalars(query))
    if recorded:
        return recorded[0]
    began = connection.scalar(select(func.min(current_prices.c.first_from)).filter_by(country=country))
    return began + timedelta(days=1) if began else None


def repriced_since(
    connection: Connection, filters: Filters, kind: Kind, moments: dict[int, datetime]
) -> set[int]:
    """Those of the products that have had a new price since their moment, if the search compares prices."""
    if not filters.compares_prices:
        return set()
    histories = defaultdict(list)
    query = select(prices).filter_by(kind=kind.value, country=filters.country).order_by(prices.c.valid_from)
    for row in select_in(connection, query.where(is_observed()), prices.c.product_id, moments):
        histories[row["product_id"]].append(row)
    return {
        product_id
        for product_id, history in histories.items()
        if history[-1]["valid_from"] >= moments[product_id]
        if not (before := price_before_gap(history)) or before["final"] != history[-1]["final"]
    }


def _histories(filters: Filters, kind: Kind) -> Iterator[tuple[_Query, Column[int]]]:
    """Each history that bears on the search: a query of its first and last moments, and its id column."""
    past = field_history.c
    yield _spans(past.product_id).where(past.kind == kind.value).group_by(past.source), past.product_id
    if filters.compares_prices:
        yield _price_spans(filters, kind), prices.c.product_id
    if filters.min_rating or filters.min_reviews:
        yield _spans(reviews.c.app_id), reviews.c.app_id


def _price_spans(filters: Filters, kind: Kind) -> _Query:
    spans = _spans(prices.c.product_id).where(is_observed())
    return spans.where(prices.c.kind == kind.value, prices.c.country == filters.country)


def _spans(product_id: Column[int]) -> _Query:
    moment = product_id.table.c.valid_from
    columns = (product_id.label("id"), func.min(moment).label("first"), func.max(moment).label("last"))
    return select(*columns).group_by(product_id)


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
