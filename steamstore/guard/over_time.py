"""Compares new readings with stored values, to detect a change of format.

Few products really change in a day, so a field that changes or vanishes for many is being misread.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime
from random import Random
from typing import Any

from sqlalchemy import Connection, select

from steamstore.guard.withholding import group_of
from steamstore.items import (
    PAGE,
    Check,
    Comparison,
    Evidence,
    Findings,
    Kind,
    PriceClaim,
    Product,
    Scan,
    Sweep,
)
from steamstore.steam.consistency import SCORED_REVIEWS
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.fields import FIELDS, load_fields
from steamstore.storage.history_rules import HISTORIES, RELEASE, decode
from steamstore.storage.provenance import stored_source
from steamstore.storage.schema.history import current_prices, field_history
from steamstore.storage.schema.products import PRODUCTS, app_details, apps
from steamstore.storage.writes.listings import LISTING_COLUMNS

# Any change of these counts. Other fields change all the time, and count only when they vanish.
_STEADY = frozenset(
    (
        *("title", "type", "developers", "publishers", "release_date", "platforms", "genres"),
        *("deck_status", "drm_notice", "controller_support", "is_early_access"),
    )
)
# Today's pages do not count achievements, and only the API names every add-on's base game. A bundle's
# standing discount is a part of its price.
_UNCHECKED = frozenset(("achievement_count", "base_game_id", "standing_discount"))
_LISTED = ("title", RELEASE, "platforms", "developers", "publishers", "tags")
# A reply has one format, so its other listings are compared only if many of these differ.
_LISTINGS_COMPARED = 20
# Steam stops showing the last 30 days when few reviews are left in them.
_MANY_RECENT_REVIEWS = 100
# No repricing is this steep, but a change of units is.
_STEEPEST_CHANGE = 5

Acceptances = Mapping[Check, datetime]
"""When the operator accepted each check's change. Values stored before then are not compared."""

# For fields that can rightly vanish: whether the old value should still be there.
_EXPECTED: dict[str, Callable[[Any, Product, date], bool]] = {
    "is_coming_soon": lambda old, product, day: not product.release_date or product.release_date > day,
    "release_date": lambda old, product, day: old < day,
    "release_text": lambda old, product, day: False,
    # A soundtrack has none, but a list of mixed types does not say that a row is one.
    "platforms": lambda old, product, day: product.type != "music",
    "review_count": lambda old, product, day: old >= 2 * SCORED_REVIEWS,
    "recent_review_count": lambda old, product, day: old >= _MANY_RECENT_REVIEWS,
    "recent_review_percent": lambda old, product, day: False,
}


def compare_with_stored(
    connection: Connection, batch: Sequence[Findings], accepted: Acceptances
) -> Iterator[Comparison]:
    scans = defaultdict(list)
    for findings in batch:
        for scan in findings.scans:
            if scan.product:
                scans[scan.key.kind].append(scan)
        for sweep in (each for each in findings.sweeps if not each.is_provisional):
            for kind in {listing.key.kind for listing in sweep.listings}:
                yield from _compare_prices(connection, kind, sweep, accepted)
                yield from _compare_listings(connection, kind, sweep, accepted)
    for kind, group in scans.items():
        yield from _compare_pages(connection, kind, group, accepted)


def apps_stating_each_field(connection: Connection, count: int, seed: int) -> list[int]:
    """Up to `count` apps for each field that few have, so that a small sample can show it vanishing."""
    chosen: list[int] = []
    rare = (apps.c.drm_notice, *app_details.c["account_notice", "anti_cheat_notice", "age_rating"])
    for column in rare:
        query = select(apps.c.id).join(app_details).where(column.is_not(None), apps.c.status == "ok")
        ids = connection.scalars(query.order_by(apps.c.id).limit(1000)).all()
        chosen += Random(seed).sample(ids, min(count, len(ids)))
    return list(dict.fromkeys(chosen))


def _compare_pages(
    connection: Connection, kind: Kind, scans: list[Scan], accepted: Acceptances
) -> Iterator[Comparison]:
    table = PRODUCTS[kind]
    known = select(table.c.id, table.c.read_at).where(table.c.search_title.is_not(None))
    rows = select_in(connection, known, table.c.id, {each.key.id for each in scans})
    if not (read_at := {row["id"]: row["read_at"] for row in rows}):
        return
    fields = FIELDS[kind]
    read = [each for each, moment in read_at.items() if moment]
    # Whatever a search row shows of these, a page does too.
    stored = load_fields(connection, kind, read_at, fields.keys() & {"tags", "review_count"})
    names = [name for name, field in fields.items() if not field.has_history and name not in _UNCHECKED]
    details = load_fields(connection, kind, read, names) if read else {}
    latest = _latest_rows(connection, kind, PAGE, [name for name in HISTORIES[kind] if name != "tags"], read)
    for scan in scans:
        if not (scan.product and scan.key.id in stored):
            continue
        before = stored[scan.key.id] | details.get(scan.key.id, {}) | _values(kind, latest[scan.key.id])
        offers, since, title = (
            before.pop("offers", []),
            read_at[scan.key.id],
            latest[scan.key.id].get("title"),
        )
        if not any(scan.country in offer for offer in offers):
            # The agency that rates a game depends on the country.
            before.pop("age_rating", None)
        is_next = bool(since and title and since <= scan.seen_at and title["language"] == scan.language)
        yield from _compare_fields(PAGE, scan.product, before, since, accepted, is_next, scan.day)


def _compare_listings(
    connection: Connection, kind: Kind, sweep: Sweep, accepted: Acceptances
) -> Iterator[Comparison]:
    source = stored_source(sweep.source)
    if source not in LISTING_COLUMNS:
        return
    products = [each.product for each in sweep.listings if each.product and each.key.kind is kind]
    for part in (products[:_LISTINGS_COMPARED], products[_LISTINGS_COMPARED:]):
        latest = _latest_rows(connection, kind, source, _LISTED, [each.id for each in part])
        found: list[Comparison] = []
        for product in part:
            if title := latest[product.id].get("title"):
                since = max(row["valid_from"] for row in latest[product.id].values())
                is_next = since <= sweep.seen_at and title["language"] == sweep.language
                before = _values(kind, latest[product.id])
                found += _compare_fields(
                    sweep.source, product, before, since, accepted, is_next, sweep.price_day
                )
        yield from found
        if len({each.key for each in found if each.mismatch}) <= len(part) / 4:
            return


def _latest_rows(
    connection: Connection, kind: Kind, source: str, names: Sequence[str], ids: list[int]
) -> dict[int, dict[str, Row]]:
    """This source's latest `field_history` rows, by product and field. Sources word values differently."""
    history = field_history.c
    query = select(*history["product_id", "field", "valid_from", "value", "language"])
    query = query.filter_by(kind=kind.value, source=source).where(history.field.in_(names))
    latest: dict[int, dict[str, Row]] = defaultdict(dict)
    for row in select_in(connection, query.order_by(history.valid_from), history.product_id, ids):
        latest[row["product_id"]][row["field"]] = row
    return latest


def _values(kind: Kind, latest: dict[str, Row]) -> Row:
    decoded = (decode(kind, field, row["value"]) for field, row in latest.items())
    return {name: value for values in decoded for name, value in values.items()}


def _compare_fields(
    source: str,
    product: Product,
    before: Row,
    since: datetime | None,
    accepted: Acceptances,
    is_next_reading: bool,
    day: date,
) -> Iterator[Comparison]:
    """A changed value counts only if this is the source's next reading, in the same language."""
    for name, old in before.items():
        if not old or not _is_expected(name, old, product, day):
            continue
        check = Check(source, group_of(name), Evidence.TIME, name)
        if check in accepted and (not since or since <= accepted[check]):
            continue
        new: Any = getattr(product, name) or (name == "tags" and product.tag_ids)
        mismatch = None
        if not new:
            mismatch = f"{name} was {str(old)[:60]!r}, and is gone"
        elif name in _STEADY and is_next_reading and FIELDS[product.kind][name].plain(new) != old:
            mismatch = f"{name} was {str(old)[:60]!r}, and is {str(new)[:60]!r}"
        yield Comparison(check, product.key, mismatch)


def _is_expected(name: str, old: Any, product: Product, day: date) -> bool:
    """Whether a value should still be there. Games come out or are put off, and reviews dry up."""
    return name not in _EXPECTED or _EXPECTED[name](old, product, day)


def _compare_prices(
    connection: Connection, kind: Kind, sweep: Sweep, accepted: Acceptances
) -> Iterator[Comparison]:
    """A missing price counts only if the reply prices nothing. Otherwise the product was just delisted."""
    listings = [each for each in sweep.listings if each.key.kind is kind and not each.is_region_locked]
    paid = [
        each for each in listings if each.unconfirmed_price or (each.product and each.product.price_regular)
    ]
    compared = paid or listings
    check = Check(sweep.source, "price", Evidence.TIME, "price", sweep.country)
    price = current_prices.c
    query = select(price.product_id, price.regular, price.currency).filter_by(
        kind=kind.value, country=sweep.country, is_available=True
    )
    query = query.where(price.regular > 0, price.valid_from <= sweep.seen_at)
    query = query.where(price.seen_at > accepted[check]) if check in accepted else query
    stored = select_in(connection, query, price.product_id, {each.key.id for each in compared})
    before = {row["product_id"]: row for row in stored}
    for listing in compared:
        product, row = listing.product, before.get(listing.key.id)
        if not row or (listing.price_claim is PriceClaim.DOUBTFUL and any(listing.price_checks.values())):
            continue
        mismatch = None if paid else "its price is gone"
        if product and product.price_regular and product.currency == row["currency"]:
            low, high = sorted((product.price_regular, row["regular"]))
            if high > _STEEPEST_CHANGE * low:
                mismatch = (
                    f"its regular price was {row['regular']} hundredths, and is {product.price_regular}"
                )
        yield Comparison(check, listing.key, mismatch)
