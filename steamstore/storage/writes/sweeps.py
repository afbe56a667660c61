"""Writes a sweep's listings. They never mark a page as scanned, and never make a product inactive."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from sqlalchemy import Connection

from steamstore.items import NEVER, Kind, Listing, Sweep
from steamstore.storage.bulk import Row
from steamstore.storage.provenance import stored_source
from steamstore.storage.writes.details import DetailWriter
from steamstore.storage.writes.listings import LISTING_COLUMNS, Description, descriptions
from steamstore.storage.writes.misread_bundles import mend_misread_bundles
from steamstore.storage.writes.own_subs import mark_own_subs
from steamstore.storage.writes.price_rules import PriceChange
from steamstore.storage.writes.prices import PriceWriter, restart_lowest
from steamstore.storage.writes.registry import load_products, lock, update_products
from steamstore.storage.writes.reviews import ReviewWriter

# RavenDB's documents leave out these columns of a product, so a change in them makes no document stale.
_BOOKKEEPING = frozenset(
    ("listed_on", "reviews_counted_on", "review_source", *chain(*LISTING_COLUMNS.values()))
)
_IN_DOCUMENTS = (
    *("valid_from", "regular", "final", "price_of_parts"),
    *("sale_ends_at", "is_free_to_keep", "is_available"),
)
# All that is read of a product whose listing is worded as before, beside its source's LISTING_COLUMNS.
_SUMMARY = (
    *("id", "type", "needs_scan", "last_scanned_on", "read_at", "listed_on"),
    *("review_count", "review_percent", "review_summary", "review_source", "reviews_counted_on"),
)


def save_listings(
    connection: Connection, kind: Kind, listings: Sequence[Listing], sweep: Sweep
) -> list[PriceChange]:
    """Save listings of distinct, registered products of one kind."""
    ids, source = [listing.key.id for listing in listings], stored_source(sweep.source)
    lock(connection, kind, ids)
    if kind is Kind.BUNDLE:
        mend_misread_bundles(connection, listings, sweep)
    prices = PriceWriter(connection, kind, sweep.country, ids)
    prices.read_listings(listings, sweep)

    # Nearly all listings repeat the day before's, so whole rows are loaded only for the others.
    described = descriptions(connection, listings, sweep)
    changed = prices.changed_ids()
    summary = (*_SUMMARY, *LISTING_COLUMNS.get(source, ()))
    rows = load_products(connection, kind, changed | described.keys(), summary)
    reworded = {each for each, said in described.items() if _is_reworded(rows[each], said, source, sweep)}
    rows |= load_products(connection, kind, reworded)
    changed |= reworded

    details, reviews = DetailWriter(connection, kind, [rows[each] for each in reworded]), ReviewWriter()
    updates: dict[int, Row] = defaultdict(dict)
    for product_id, said in described.items():
        row = rows[product_id]
        if product_id in reworded:
            update = details.read_listing(row, said, sweep)
        else:
            listed_on = max(sweep.price_day, row["listed_on"])
            update = {"listed_on": listed_on, LISTING_COLUMNS[source][0]: sweep.seen_at}
        update |= reviews.read(row, said.product, sweep.price_day, sweep.seen_at, said.review_source)
        updates[product_id] = {name: value for name, value in update.items() if value != row[name]}
        if not _BOOKKEEPING.issuperset(updates[product_id]):
            updates[product_id]["document_is_stale"] = True
            changed.add(product_id)
    for product_id in changed:
        if product_id in details.changed or prices.has_changed(product_id, *_IN_DOCUMENTS):
            updates[product_id]["document_is_stale"] = True
        if not rows[product_id]["needs_scan"] and _is_page_due(rows[product_id], prices, details):
            updates[product_id]["needs_scan"] = True

    details.write()
    reviews.write(connection)
    update_products(connection, kind, rows, updates)
    mark_own_subs(
        connection, rows, [(said.product, None) for each, said in described.items() if each in changed]
    )
    prices.write()
    return restart_lowest(connection, kind, prices.changes, details.history.regrouped)


def _is_reworded(row: Row, said: Description, source: str, sweep: Sweep) -> bool:
    """False if the listing is its source's latest, and has the same digest as the one before it."""
    last_seen, digest = (row[column] for column in LISTING_COLUMNS[source])
    adds_type = said.product.type and not row.get("type")
    return bool(digest != said.digest or not last_seen or last_seen > sweep.seen_at or adds_type)


def _is_page_due(row: Row, prices: PriceWriter, details: DetailWriter) -> bool:
    if row["last_scanned_on"] <= NEVER:
        return prices.is_on_sale(row["id"])
    return prices.has_news(row["id"]) or row["id"] in details.history.news or row["id"] in details.reworded
