"""Writes scans of product pages: each product's status, fields, review count and price."""

from collections.abc import Callable, Collection, Sequence

from sqlalchemy import Connection, Table, select

from steamstore.items import PAGE, Kind, Scan, Status
from steamstore.storage.bulk import Row, delete_rows, replace_rows, select_in
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.history import events, link_events
from steamstore.storage.writes.details import DetailWriter
from steamstore.storage.writes.own_subs import mark_own_subs
from steamstore.storage.writes.price_rules import PriceChange
from steamstore.storage.writes.prices import PriceWriter, restart_lowest
from steamstore.storage.writes.registry import lock_and_load, update_products
from steamstore.storage.writes.reviews import ReviewWriter

REMOVED = "removed"
RETURNED = "returned"


def save_scans(
    connection: Connection,
    kind: Kind,
    scans: Sequence[Scan],
    detail_writer: Callable[[Connection, Kind, Collection[Row]], DetailWriter] = DetailWriter,
) -> list[PriceChange]:
    """Save scans of distinct, registered products of one kind."""
    rows = lock_and_load(connection, kind, [scan.key.id for scan in scans])
    details, reviews = detail_writer(connection, kind, rows.values()), ReviewWriter()
    updates: dict[int, Row] = {}
    new_events: dict[Table, list[Row]] = {events: [], link_events: []}
    for scan in scans:
        row = rows[scan.key.id]
        update: Row = {"last_scanned_on": max(scan.day, row["last_scanned_on"]), "document_is_stale": True}
        updates[scan.key.id] = update
        if scan.product:
            update |= details.read_page(row, scan, scan.product)
        if row["scanned_at"] and scan.seen_at < row["scanned_at"]:
            continue
        update |= _status(scan, row)
        if update["is_active"] != row["is_active"]:
            event = RETURNED if update["is_active"] else REMOVED
            new_events[events if row["read_at"] or row["listed_on"] else link_events].append(
                {"kind": kind.value, "product_id": scan.key.id, "happened_at": scan.seen_at, "event": event}
            )
        if scan.product:
            update |= reviews.read(row, scan.product, scan.price_day, scan.seen_at, PAGE)
    update_products(connection, kind, rows, updates)
    details.write()
    mark_own_subs(connection, rows, [(scan.product, scan.seen_at) for scan in scans if scan.product])
    reviews.write(connection)
    for table, added in new_events.items():
        replace_rows(connection, table, added)
    _clear_failures(connection, kind, scans)
    return restart_lowest(connection, kind, _save_prices(connection, kind, scans), details.history.regrouped)


def _clear_failures(connection: Connection, kind: Kind, scans: Sequence[Scan]) -> None:
    seen_at = {scan.key.id: scan.seen_at for scan in scans}
    stored = select_in(
        connection, select(failures).filter_by(kind=kind.value), failures.c.product_id, seen_at
    )
    delete_rows(
        connection, failures, [row for row in stored if row["failed_at"] <= seen_at[row["product_id"]]]
    )


def _status(scan: Scan, row: Row) -> Row:
    # A region lock, a login page or a redirect does not show whether the product still exists.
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
        writer = PriceWriter(connection, kind, country, [scan.key.id for scan in local])
        writer.read_pages(local)
        writer.write()
        changes += writer.changes
    return changes
