"""Prices as they should have been read. PriceBook decides, given the product's state at that time."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from sqlalchemy import Connection, select

from steamstore.clock import price_day_of
from steamstore.items import NEVER, Kind, Listing, Scan, Sweep
from steamstore.storage.bulk import Row, replace_rows, select_in
from steamstore.storage.corrections.memory import Memory, SweepCalendar
from steamstore.storage.corrections.timeline import Timeline
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.writes.prices import (
    BATCH,
    PAGE,
    PriceBook,
    counts_as_lowest,
    discount_percent,
    offer_label,
    sweep_holds,
)

_OFFER = ("offer_kind", "offer_id")
_PRICE = ("valid_from", "currency", "regular", "final", "sale_ends_at", "is_free_to_keep", "source", *_OFFER)
_UNPRICED: Row = {**dict.fromkeys(_PRICE), "is_free_to_keep": False}


def _figures(row: Row) -> object:
    # Free and not for sale are the same in every currency.
    return row["regular"], row["final"], row["currency"] if row["regular"] else None


class PastPrices(PriceBook):
    """Takes the held rows of products, and one observation of each."""

    def __init__(
        self,
        connection: Connection,
        kind: Kind,
        country: str,
        ids: Collection[int],
        times: Sequence[datetime],
    ) -> None:
        super().__init__(connection, kind, country, ids)
        self._scope = {"kind": kind.value, "country": country}
        self._timeline = Timeline(connection, prices, ids, times, **self._scope)
        self._revised: set[int] = set()

    def mend_page(self, scan: Scan, product: Row, calendar: SweepCalendar) -> None:
        at, now = scan.seen_at, self._row(scan.key.id)
        before, own, _ = self._timeline.around(scan.key.id, at)
        then = _state_after(before, now)
        days = [price_day_of(row["valid_from"]) for row in (before, own) if row and row["source"] == BATCH]
        days.append(calendar.last_day(now["swept_on"], scan.price_day, at) or NEVER)
        was_dropped_since = (now["swept_on"] or NEVER) >= scan.price_day
        was_listed = was_dropped_since and sweep_holds(product["listed_on"], scan.price_day)
        then |= {"swept_on": max(days), "is_listed": now["is_listed"] or was_listed}
        if own and own["source"] == PAGE:
            # No sweep stood in this page's way, though one might have if it had read another offer.
            offer = scan.product.headline_offer if scan.product else None
            is_other_offer = (offer.id if offer else None) != own["offer_id"]
            then["is_listed"] &= is_other_offer and before is not None
        seen = self._imagine(then, lambda: self.read_page(scan))
        if scan.product and at >= (product["read_at"] or at):
            now |= {name: seen[name] for name in ("page_offer", "price_of_parts")}
        self._settle(now, seen, at, PAGE, product)

    def mend_listing(self, listing: Listing, sweep: Sweep, product: Row, memory: Memory) -> None:
        at, now = sweep.seen_at, self._row(listing.key.id)
        before, own, _ = self._timeline.around(listing.key.id, at)
        in_force = own or before or _UNPRICED
        country, remembered = memory.page_offers.get(listing.key, (None, None))
        if product["read_at"] is None or product["read_at"] < at:
            page_offers = [now["page_offer"]]
        elif country == sweep.country:
            page_offers = [remembered]
        else:
            # The page that chose the offer is not at hand. A likely choice may bear the history out.
            page_offers = [offer_label(in_force["offer_kind"], in_force["offer_id"]), now["page_offer"]]
        readings = [
            self._imagine(
                _state_after(before, now) | {"page_offer": offer}, lambda: self.read_listing(listing, sweep)
            )
            for offer in page_offers
        ]
        seen = next((each for each in readings if _figures(each) == _figures(in_force)), readings[0])
        if sweep.price_day >= (now["swept_on"] or NEVER):
            now |= {name: seen[name] for name in ("swept_on", "is_listed")}
        self._settle(now, seen, at, BATCH, product)

    def write_past(self) -> set[int]:
        """Returns the ids of the products that changed."""
        self._timeline.write()
        histories = defaultdict(list)
        query = select(prices).filter_by(**self._scope).order_by(prices.c.valid_from)
        for row in select_in(self._connection, query, prices.c.product_id, self._revised):
            histories[row["product_id"]].append(row)
        for product_id in self._revised:
            self._after[product_id] |= _summary(histories[product_id])
        changed = {
            product_id: row
            for product_id, row in self._after.items()
            if row != self.before.get(product_id, {**self._blank, "product_id": product_id})
        }
        replace_rows(self._connection, current_prices, list(changed.values()))
        return self._revised | changed.keys()

    def _imagine(self, then: Row, read: Callable[[], None]) -> Row:
        """What a crawl would make of the observation, if the product stood as `then`."""
        product_id = then["product_id"]
        now, self._after[product_id] = self._after[product_id], then
        read()
        self._after[product_id] = now
        return then

    def _settle(self, now: Row, seen: Row, at: datetime, source: str, product: Row) -> None:
        before, own, after = self._timeline.around(now["product_id"], at)
        is_latest = at >= (now["seen_at"] or at)
        entry = own if own and own["source"] != source else None
        if seen["seen_at"]:
            entry = seen | {"valid_from": at}
            if own and _figures(own) == _figures(seen):
                entry = _with_sale(own | {name: seen[name] for name in _OFFER}, seen, is_newer=is_latest)
        later = after
        if not (after or is_latest):
            # The present price was seen later than this, though no row marks that moment.
            source_then = PAGE if now["seen_at"] == product["read_at"] else BATCH
            later = now | {"valid_from": now["seen_at"], "source": source_then}
        if entry and later and _figures(entry) == _figures(later):
            entry = _with_sale(entry, later, is_newer=bool(after))
        old, new, standing = [own, after], [entry, later], _figures(before or _UNPRICED)
        if before and entry and _figures(before) == _figures(entry):
            old, standing = [before, *old], None
            new = [_with_sale(before, entry, is_newer=is_latest), later]
        if self._timeline.revise(standing, old, new, _figures):
            self._revised.add(now["product_id"])
        if seen["checked_at"] and at >= (now["checked_at"] or at):
            now |= {name: seen[name] for name in ("checked_at", "is_available")}
        if seen["seen_at"] and is_latest:
            now |= {name: seen[name] for name in ("seen_at", *_OFFER)}


def _state_after(row: Row | None, now: Row) -> Row:
    """A product's state while a row of its history was in force."""
    unseen = dict.fromkeys(("seen_at", "checked_at", "swept_on"))
    price = {name: (row or _UNPRICED)[name] for name in _PRICE}
    return {**now, **price, **unseen, "is_available": True}


def _with_sale(row: Row, other: Row, *, is_newer: bool) -> Row:
    """Sightings of one price add up: not each of them names the sale's end."""
    ends = (other["sale_ends_at"], row["sale_ends_at"])
    return row | {
        "sale_ends_at": next(filter(None, ends if is_newer else reversed(ends)), None),
        "is_free_to_keep": row["is_free_to_keep"] or other["is_free_to_keep"],
    }


def _summary(history: list[Row]) -> Row:
    """The columns of `current_prices` that follow from the history."""
    last = history[-1] if history else _UNPRICED
    lowest: Row = _UNPRICED
    currency = None
    for row in history:
        if currency and row["currency"] != currency:
            lowest = _UNPRICED
        currency, final = row["currency"], row["final"]
        if final is not None and counts_as_lowest(row["regular"], final):
            lowest = row if lowest["final"] is None or final < lowest["final"] else lowest
    return {name: last[name] for name in _PRICE if name not in _OFFER} | {
        "discount_percent": discount_percent(last["regular"], last["final"]),
        "lowest": lowest["final"],
        "lowest_at": lowest["valid_from"],
    }
