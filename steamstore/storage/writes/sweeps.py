"""What a batch endpoint listed. It never marks a page as scanned, and never makes a product inactive."""

from collections.abc import Sequence

from sqlalchemy import Connection

from steamstore.errors import ShapeError
from steamstore.items import NEVER, Kind, Listing, Product, Sweep
from steamstore.storage.bulk import Row
from steamstore.storage.writes.details import Lists, columns_of, digest, lists_digest, lists_of, replace_lists
from steamstore.storage.writes.prices import BATCH, PriceBook, PriceChange
from steamstore.storage.writes.registry import hold, update_products
from steamstore.storage.writes.reviews import ReviewBook

# So many prices vanishing from one reply, with none left, is a renamed field and not a mass delisting.
MAX_VANISHED_PRICES = 20
_DOCUMENTED = ("valid_from", "final", "sale_ends_at", "is_free_to_keep", "is_available", "offer_id")


def save_listings(
    connection: Connection, kind: Kind, listings: Sequence[Listing], sweep: Sweep
) -> list[PriceChange]:
    """Save listings of distinct, registered products of one kind."""
    rows = hold(connection, kind, [listing.key.id for listing in listings])
    price_book = PriceBook(connection, kind, sweep.country, rows)
    check_prices_remain(listings, price_book)
    review_book = ReviewBook(BATCH)
    updates, changed_lists = [], []
    for listing in listings:
        row = rows[listing.key.id]
        price_book.read_listing(listing, sweep)
        update: Row = {}
        has_news = row["id"] in price_book.before and price_book.has_changed(
            row["id"], "final", "is_listed", "is_available"
        )
        # Details do not differ by country, so the price day's first reply speaks for all.
        if listing.product and (row["listed_on"] or NEVER) < sweep.price_day:
            update, lists = details_from_listing(row, listing.product, sweep)
            update |= review_book.read(row, listing.product, sweep.price_day, sweep.seen_at)
            changed_lists.append((row["id"], lists))
            has_news |= row["listing_digest"] not in (None, update["listing_digest"])
        update = {name: value for name, value in update.items() if value != row[name]}
        if update.keys() - {"listed_on"} or price_book.has_changed(row["id"], *_DOCUMENTED):
            update["document_is_stale"] = True
        if has_news and row["last_scanned_on"] > NEVER and row["listed_on"]:
            update["needs_scan"] = True
        if update:
            updates.append({"id": row["id"], **update})
    update_products(connection, kind, rows, updates)
    replace_lists(connection, changed_lists)
    review_book.write(connection)
    price_book.write()
    return price_book.changes


def details_from_listing(row: Row, product: Product, sweep: Sweep) -> tuple[Row, Lists]:
    """A page's wording stands until the endpoint's own wording changes, so the two never take turns."""
    columns, lists = columns_of(product), lists_of(product)
    # The wording of the review score follows the count, and is no news of the product itself.
    summary = {name: columns.pop(name) for name in ("review_summary",) if name in columns}
    update: Row = {
        "listed_on": sweep.price_day,
        "listing_digest": digest((columns, lists_digest(lists))),
        **summary,
    }
    if update["listing_digest"] == row["listing_digest"]:
        return update, {}
    if row["read_at"] and (row["listing_digest"] is None or sweep.seen_at < row["read_at"]):
        if row.get("release_text"):
            # "Q4 2027" on the page means that no day is promised.
            columns.pop("release_date", None)
        return update | {name: value for name, value in columns.items() if row[name] is None}, {}
    if columns.get("release_text") is None and columns.get("release_date") == row.get("release_date"):
        columns.pop("release_text", None)
    return update | columns | {"lists_digest": None}, lists


def check_prices_remain(listings: Sequence[Listing], book: PriceBook) -> None:
    products = [listing.product for listing in listings if listing.product]
    if not any(product.price_final for product in products):
        unpriced = [product for product in products if product.price_final is None]
        vanished = sum(bool(book.before.get(product.id, {}).get("final")) for product in unpriced)
        if vanished >= MAX_VANISHED_PRICES:
            raise ShapeError(f"the reply has no price for any of {vanished} products that had one")
