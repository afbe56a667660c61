"""What a sweep's reply listed. It never marks a page as scanned, and never makes a product inactive."""

from collections.abc import Sequence

from sqlalchemy import Connection

from steamstore.items import NEVER, Kind, Listing, Sweep
from steamstore.storage.bulk import Row
from steamstore.storage.sources import stored_source
from steamstore.storage.writes.details import DetailBook
from steamstore.storage.writes.listings import LISTING_COLUMNS, Description, descriptions
from steamstore.storage.writes.own_subs import mark_own_subs
from steamstore.storage.writes.price_rules import refuse_mass_loss
from steamstore.storage.writes.prices import PriceBook, PriceChange, restart_lowest
from steamstore.storage.writes.registry import hold, lock, update_products
from steamstore.storage.writes.repeats import confirm_repeats
from steamstore.storage.writes.reviews import ReviewBook

# Documents do not hold these, so a change of them alone leaves a document as it is.
BOOKKEEPING = frozenset(
    (
        "listed_on",
        "reviews_counted_on",
        "review_source",
        *(name for pair in LISTING_COLUMNS.values() for name in pair),
    )
)
_DOCUMENTED = ("valid_from", "regular", "final", "sale_ends_at", "is_free_to_keep", "is_available")


def save_listings(
    connection: Connection, kind: Kind, listings: Sequence[Listing], sweep: Sweep
) -> list[PriceChange]:
    """Save listings of distinct, registered products of one kind."""
    if connection.dialect.name != "sqlite":
        # SQLite's one writer holds every row already.
        lock(connection, kind, [listing.key.id for listing in listings])
    described = descriptions(connection, listings, sweep)
    others = confirm_repeats(connection, kind, listings, described, sweep)
    price_book = PriceBook(connection, kind, sweep.country, [listing.key.id for listing in others])
    refuse_mass_loss(listings, price_book.before)
    described = {each.key.id: described[each.key.id] for each in others if each.key.id in described}
    rows = hold(connection, kind, [listing.key.id for listing in others])
    source = stored_source(sweep.source)
    reworded = {
        each: said
        for each, said in described.items()
        if not _is_worded_as_before(rows[each], said, source, sweep)
    }
    details = DetailBook(connection, kind, [rows[each] for each in reworded])
    review_book = ReviewBook(source)
    updates = []
    for listing in others:
        product_id = listing.key.id
        row = rows[product_id]
        price_book.read_listing(listing, sweep)
        update: Row = {}
        if said := described.get(product_id):
            if product_id in reworded:
                update = details.read_listing(row, said, sweep)
            else:
                update = {
                    "listed_on": max(sweep.price_day, row["listed_on"]),
                    LISTING_COLUMNS[source][0]: sweep.seen_at,
                }
            update |= review_book.read(row, said.product, sweep.price_day, sweep.seen_at)
        if update.keys() - BOOKKEEPING:
            update = {
                name: value for name, value in update.items() if value != row[name] or name in BOOKKEEPING
            }
        is_changed = update.keys() - BOOKKEEPING or product_id in details.changed
        if is_changed or price_book.has_changed(product_id, *_DOCUMENTED):
            update["document_is_stale"] = True
        if not row["needs_scan"] and _is_page_due(row, price_book, details):
            update["needs_scan"] = True
        if update:
            updates.append({"id": product_id, **update})
    update_products(connection, kind, rows, updates)
    details.write()
    changed = reworded.keys() | {change.key.id for change in price_book.changes}
    mark_own_subs(
        connection, rows, [(said.product, None) for each, said in described.items() if each in changed]
    )
    review_book.write(connection)
    price_book.write()
    return restart_lowest(connection, kind, price_book.changes, details.history.regrouped)


def _is_worded_as_before(row: Row, said: Description, source: str, sweep: Sweep) -> bool:
    seen_column, digest_column = LISTING_COLUMNS[source]
    is_same = row[digest_column] == said.digest and row[seen_column] and row[seen_column] <= sweep.seen_at
    return bool(is_same and (said.product.type is None or row.get("type")))


def _is_page_due(row: Row, prices: PriceBook, details: DetailBook) -> bool:
    if row["last_scanned_on"] <= NEVER:
        return prices.is_on_sale(row["id"])
    return prices.has_news(row["id"]) or row["id"] in details.history.news or row["id"] in details.reworded
