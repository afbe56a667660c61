"""What a product's page showed."""

from collections.abc import Callable, Collection, Sequence

from sqlalchemy import Connection

from steamstore.items import Kind, Scan, Status
from steamstore.storage.bulk import Row, delete_in, replace_rows
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.history import events
from steamstore.storage.sources import PAGE
from steamstore.storage.writes.details import DetailBook
from steamstore.storage.writes.own_subs import mark_own_subs
from steamstore.storage.writes.prices import PriceBook, PriceChange, restart_lowest
from steamstore.storage.writes.registry import hold, update_products
from steamstore.storage.writes.reviews import ReviewBook

REMOVED = "removed"
RETURNED = "returned"


def save_scans(
    connection: Connection,
    kind: Kind,
    scans: Sequence[Scan],
    detail_book: Callable[[Connection, Kind, Collection[Row]], DetailBook] = DetailBook,
) -> list[PriceChange]:
    """Save scans of distinct, registered products of one kind."""
    rows = hold(connection, kind, [scan.key.id for scan in scans])
    details, review_book = detail_book(connection, kind, rows.values()), ReviewBook(PAGE)
    updates, new_events = [], []
    for scan in scans:
        row = rows[scan.key.id]
        update: Row = {"id": scan.key.id, "last_scanned_on": max(scan.day, row["last_scanned_on"])}
        update["document_is_stale"] = True
        updates.append(update)
        if scan.product:
            update |= details.read_page(row, scan, scan.product)
        if row["scanned_at"] and scan.seen_at < row["scanned_at"]:
            continue
        update |= _status(scan, row)
        if update["is_active"] != row["is_active"] and (row["read_at"] or row["listed_on"]):
            event = RETURNED if update["is_active"] else REMOVED
            new_events.append(
                {"kind": kind.value, "product_id": scan.key.id, "happened_at": scan.seen_at, "event": event}
            )
        if scan.product:
            update |= review_book.read(row, scan.product, scan.price_day, scan.seen_at)
    update_products(connection, kind, rows, updates)
    details.write()
    mark_own_subs(connection, rows, [(scan.product, scan.seen_at) for scan in scans if scan.product])
    review_book.write(connection)
    replace_rows(connection, events, new_events)
    latest = max(scan.seen_at for scan in scans)
    delete_in(
        connection, failures.c.product_id, rows, failures.c.kind == kind.value, failures.c.failed_at <= latest
    )
    return restart_lowest(connection, kind, _save_prices(connection, kind, scans), details.history.regrouped)


def _status(scan: Scan, row: Row) -> Row:
    # A wall or a redirect says nothing about whether the product is on sale.
    is_active = {Status.OK: True, Status.REMOVED: False}.get(scan.status, row["is_active"])
    return {
        "status": scan.status.value,
        "is_active": is_active,
        "redirects_to": scan.redirects_to and str(scan.redirects_to),
        "scanned_at": scan.seen_at,
        "needs_scan": False,
    }


def _save_prices(connection: Connection, kind: Kind, scans: Sequence[Scan]) -> list[PriceChange]:
    changes = []
    for country in sorted({scan.country for scan in scans}):
        local = [scan for scan in scans if scan.country == country]
        book = PriceBook(connection, kind, country, [scan.key.id for scan in local])
        for scan in local:
            if "price_final" not in scan.unread:
                book.read_page(scan)
        book.write()
        changes += book.changes
    return changes
