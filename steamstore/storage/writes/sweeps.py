"""What a sweep's reply listed. It never marks a page as scanned, and never makes a product inactive."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from steamstore.items import NEVER, Kind, Listing, Sweep
from steamstore.storage.bulk import Row
from steamstore.storage.sources import stored_source
from steamstore.storage.writes.details import DetailBook
from steamstore.storage.writes.listings import LISTING_COLUMNS, Description, descriptions
from steamstore.storage.writes.misread_bundles import mend_misread_bundles
from steamstore.storage.writes.own_subs import mark_own_subs
from steamstore.storage.writes.prices import PriceBook, PriceChange, restart_lowest
from steamstore.storage.writes.registry import hold, lock, update_products
from steamstore.storage.writes.repeats import confirm_repeats
from steamstore.storage.writes.reviews import ReviewBook
from steamstore.storage.writes.sale_ends import find_sale_ends

# Documents do not hold these, so a change of them alone leaves a document as it is.
_BOOKKEEPING = frozenset(
    (
        "listed_on",
        "reviews_counted_on",
        "review_source",
        *(name for pair in LISTING_COLUMNS.values() for name in pair),
    )
)
_DOCUMENTED = (
    "valid_from",
    "regular",
    "final",
    "sale_ends_at",
    "is_free_to_keep",
    "is_available",
    "price_of_parts",
)


def save_listings(
    connection: Connection, kind: Kind, listings: Sequence[Listing], sweep: Sweep
) -> list[PriceChange]:
    """Save listings of distinct, registered products of one kind."""
    if connection.dialect.name != "sqlite":
        # SQLite's one writer holds every row already.
        lock(connection, kind, [listing.key.id for listing in listings])
    described = descriptions(connection, listings, sweep)
    others = (
        listings if sweep.is_provisional else confirm_repeats(connection, kind, listings, described, sweep)
    )
    if kind is Kind.BUNDLE:
        mend_misread_bundles(connection, others, sweep)
    price_book = PriceBook(connection, kind, sweep.country, [listing.key.id for listing in others])
    rows = hold(connection, kind, [listing.key.id for listing in others])
    for listing in others:
        price_book.read_listing(listing, sweep)
    described = {each: described[each] for each in rows if each in described}
    details, updates = _save_descriptions(connection, kind, rows, described, sweep)
    for product_id, row in rows.items():
        update = updates[product_id]
        is_changed = update.keys() - _BOOKKEEPING or product_id in details.changed
        if is_changed or price_book.has_changed(product_id, *_DOCUMENTED):
            update["document_is_stale"] = True
        if not row["needs_scan"] and _is_page_due(row, price_book, details):
            update["needs_scan"] = True
    update_products(
        connection, kind, rows, [{"id": each, **update} for each, update in updates.items() if update]
    )
    mark_own_subs(connection, rows, [(said.product, None) for said in described.values()])
    price_book.write()
    # A repeated sale may still lack its end.
    products = (listing.product for listing in listings if listing.key.id not in rows)
    on_sale = [each.id for each in products if each and each.price_final != each.price_regular]
    find_sale_ends(connection, kind, sweep.country, on_sale, sweep.seen_at)
    return restart_lowest(connection, kind, price_book.changes, details.history.regrouped)


def _save_descriptions(
    connection: Connection, kind: Kind, rows: dict[int, Row], described: dict[int, Description], sweep: Sweep
) -> tuple[DetailBook, dict[int, Row]]:
    """Write all but the products' own rows, and return the columns to set on each of those."""
    source = stored_source(sweep.source)
    reworded = {each for each, said in described.items() if _is_reworded(rows[each], said, source, sweep)}
    details, reviews = DetailBook(connection, kind, [rows[each] for each in reworded]), ReviewBook(source)
    updates: dict[int, Row] = defaultdict(dict)
    for product_id, said in described.items():
        row = rows[product_id]
        if product_id in reworded:
            update = details.read_listing(row, said, sweep)
        else:
            update = {
                "listed_on": max(sweep.price_day, row["listed_on"]),
                LISTING_COLUMNS[source][0]: sweep.seen_at,
            }
        update |= reviews.read(row, said.product, sweep.price_day, sweep.seen_at, said.review_source)
        updates[product_id] = {name: value for name, value in update.items() if value != row[name]}
    details.write()
    reviews.write(connection)
    return details, updates


def _is_reworded(row: Row, said: Description, source: str, sweep: Sweep) -> bool:
    """False if the listing is its source's latest, and says what the one before it did."""
    last_seen, digest = (row[column] for column in LISTING_COLUMNS[source])
    adds_type = said.product.type and not row.get("type")
    return bool(digest != said.digest or not last_seen or last_seen > sweep.seen_at or adds_type)


def _is_page_due(row: Row, prices: PriceBook, details: DetailBook) -> bool:
    if row["last_scanned_on"] <= NEVER:
        return prices.is_on_sale(row["id"])
    return prices.has_news(row["id"]) or row["id"] in details.history.news or row["id"] in details.reworded
