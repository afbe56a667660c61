"""Inserts an archived review count into the history, at its own time."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from steamstore.items import NEVER, PAGE, Kind, Product, Scan, Sweep
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.corrections.memory import SweepCalendar
from steamstore.storage.corrections.timeline import HistoryRows
from steamstore.storage.provenance import BATCH, PARTIAL, stored_source, sweep_is_recent
from steamstore.storage.schema.history import current_prices, reviews
from steamstore.storage.writes.reviews import summary_of

_FIGURES = ("review_count", "review_percent")


def _figures(row: Row) -> object:
    return [row[name] for name in _FIGURES]


class ReviewCorrector:
    """Each method takes an app's locked row, and returns the columns to set on it."""

    def __init__(self, connection: Connection, ids: Collection[int], times: Sequence[datetime]) -> None:
        self._timeline = HistoryRows(connection, reviews, ids, times)
        product_id, latest = current_prices.c.product_id, func.max(current_prices.c.checked_at).label("at")
        query = select(product_id, latest).where(current_prices.c.kind == Kind.APP.value).group_by(product_id)
        self._checked_at = {
            row["product_id"]: row["at"] for row in select_in(connection, query, product_id, ids)
        }

    def mend_page(self, row: Row, scan: Scan, calendar: SweepCalendar) -> Row:
        at = scan.seen_at
        _, own, _ = self._timeline.around(row["id"], at)
        counted_on = row["reviews_counted_on"]
        was_swept = sweep_is_recent(calendar.last_day(counted_on, scan.price_day, at), scan.price_day)
        summary = summary_of(scan.product) if scan.product and not row["review_summary"] else {}
        if was_swept and not (own and own["source"] == PAGE):
            return summary
        is_latest = (counted_on or NEVER) < scan.price_day or row["review_source"] in (None, PAGE)
        is_latest &= at >= (row["read_at"] or at)
        return summary | self._insert(row, scan.product, at, PAGE, is_latest=is_latest)

    def mend_listing(self, row: Row, product: Product, sweep: Sweep) -> Row:
        at, source, counted_on = (
            sweep.seen_at,
            stored_source(sweep.source),
            row["reviews_counted_on"] or NEVER,
        )
        _, own, _ = self._timeline.around(row["id"], at)
        if product.review_count is None and not (own and own["source"] == source):
            return {}
        was_read_since = row["review_source"] == PAGE and row["read_at"] > at
        is_overruled = counted_on == sweep.price_day and row["review_source"] == BATCH != source
        is_latest = sweep.price_day >= counted_on and not (was_read_since or is_overruled)
        update = self._insert(row, product, at, source, is_latest=is_latest)
        if is_latest and product.review_count is not None:
            update["reviews_counted_on"] = sweep.price_day
        return update

    def mend_partial(self, row: Row, product: Product, at: datetime) -> Row:
        """Figures that may count only one language are used only where none were known."""
        before, own, after = self._timeline.around(row["id"], at)
        if before or (own and own["source"] == PAGE) or product.review_count is None:
            return {}
        is_latest = not after and row["review_source"] in (None, PARTIAL)
        return self._insert(row, product, at, PARTIAL, is_latest=is_latest)

    def write(self) -> None:
        self._timeline.write()

    def _insert(
        self, row: Row, product: Product | None, at: datetime, source: str, *, is_latest: bool
    ) -> Row:
        before, own, after = self._timeline.around(row["id"], at)
        place = {"app_id": row["id"], "valid_from": at, "source": source}
        entry = own if own and own["source"] != source else None
        update: Row = {}
        if product and product.review_count is not None:
            entry = place | {name: getattr(product, name) for name in _FIGURES}
            update |= {"review_source": source, **summary_of(product)}
            if own and _figures(own) == _figures(entry):
                entry = own
        later = after
        if is_latest:
            # A sweep counts once a day, so a later row from the same source was that day's count too.
            later = None if after and after["source"] == source != PAGE else after
        elif not after and row["review_count"] is not None:
            later = {**row, **place, "valid_from": self._last_seen(row, at), "source": row["review_source"]}
        is_revised = self._timeline.revise(
            before and _figures(before), [own, after], [entry, later], _figures
        )
        if is_latest and not later:
            last = entry or before
            update |= {name: last and last[name] for name in _FIGURES} | (
                {} if last else {"review_source": None}
            )
        else:
            update = {}
        return update | ({"document_is_stale": True} if is_revised else {})

    def _last_seen(self, row: Row, at: datetime) -> datetime:
        """About when the present figures were last seen. For a sweep's, only its prices record the time."""
        seen = row["read_at"] if row["review_source"] == PAGE else self._checked_at.get(row["id"])
        return max(seen or at, at + timedelta(seconds=1))
