"""Corrects a product's status, and inserts its removals and returns into `events` at their own time."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from steamstore.items import Kind, Scan, Status
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.corrections.memory import Memory
from steamstore.storage.corrections.timeline import HistoryRows
from steamstore.storage.imported import is_observed
from steamstore.storage.schema.history import events, prices
from steamstore.storage.writes.scans import REMOVED, RETURNED

_ACTIVITY = {Status.OK: True, Status.REMOVED: False}


def _is_active(event: Row) -> bool:
    return bool(event["event"] == RETURNED)


class StatusCorrector:
    def __init__(self, connection: Connection, kind: Kind, scans: Sequence[Scan], memory: Memory) -> None:
        ids = [scan.key.id for scan in scans]
        self._memory = memory
        self._timeline = HistoryRows(
            connection, events, ids, [scan.seen_at for scan in scans], kind=kind.value
        )
        query = select(prices.c.product_id, func.min(prices.c.valid_from).label("at"))
        query = query.where(prices.c.kind == kind.value, is_observed()).group_by(prices.c.product_id)
        found = select_in(connection, query, prices.c.product_id, ids)
        self._first_priced = {row["product_id"]: row["at"] for row in found}

    def mend(self, row: Row, scan: Scan) -> Row:
        """The columns to set on the product's locked row."""
        at = scan.seen_at
        before, own, after = self._timeline.around(row["id"], at)
        was_read = scan.key in self._memory.page_offers or (row["read_at"] or at) < at
        if before or was_read:
            was_active = not before or _is_active(before)
        else:
            following = own or after
            was_active = not _is_active(following) if following else row["is_active"]
        is_active = _ACTIVITY.get(scan.status, was_active)
        is_latest = at >= (row["scanned_at"] or at)

        update: Row = {"last_scanned_on": max(scan.day, row["last_scanned_on"])}
        if is_latest:
            redirects_to = scan.redirects_to and str(scan.redirects_to)
            update |= {"status": scan.status.value, "is_active": is_active}
            update |= {"redirects_to": redirects_to, "scanned_at": at}
        # A product that was never seen on the store cannot be removed from it.
        if before or own or was_read or self._was_listed(row, scan):
            place = {"kind": scan.key.kind.value, "product_id": row["id"]}
            entry = {**place, "happened_at": at, "event": RETURNED if is_active else REMOVED}
            present = {**place, "happened_at": row["scanned_at"]}
            present["event"] = RETURNED if row["is_active"] else REMOVED
            later = after or (None if is_latest else present)
            if self._timeline.revise(was_active, [own, after], [entry, later], _is_active):
                update["document_is_stale"] = True
        return update

    def write(self) -> None:
        self._timeline.write()

    def _was_listed(self, row: Row, scan: Scan) -> bool:
        return bool(
            scan.key in self._memory.listed
            or (row["listed_on"] or scan.price_day) < scan.price_day
            or self._first_priced.get(row["id"], scan.seen_at) < scan.seen_at
        )
