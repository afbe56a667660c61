"""Loads current prices, passes observations to `price_rules.apply`, and writes prices and their history."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, select

from steamstore.items import Kind, Listing, Scan, Sweep
from steamstore.storage.bulk import (
    Row,
    delete_rows,
    insert_dicts,
    replace_rows,
    select_in,
    update_each,
    update_in,
)
from steamstore.storage.imported import delete_imported_at
from steamstore.storage.lowest import recompute_lowest
from steamstore.storage.schema.history import availability, current_prices, prices
from steamstore.storage.schema.products import app_offers, subs
from steamstore.storage.writes.imported_returns import update_returns
from steamstore.storage.writes.price_rules import (
    PROVISIONAL,
    AppPrice,
    PriceChange,
    PriceObservation,
    SweptListing,
    apply,
    blank_state,
    sub_follows_app,
    tells_price,
)
from steamstore.storage.writes.registry import lock
from steamstore.storage.writes.revisions import note_revised
from steamstore.storage.writes.sale_ends import find_sale_ends, propagate_sale_ends

_HISTORY = tuple(prices.c.keys())
_AVAILABILITY = tuple(availability.c.keys())
_TERMS = frozenset(("currency", "regular", "final", "sale_ends_at", "is_free_to_keep"))
_TIMESTAMPS = frozenset(("swept_on", "checked_at", "seen_at"))


def load_states(connection: Connection, kind: Kind, country: str, ids: Iterable[int]) -> dict[int, Row]:
    """The stored rows of `current_prices`, by product id."""
    query = select(current_prices).filter_by(kind=kind.value, country=country)
    return {row["product_id"]: row for row in select_in(connection, query, current_prices.c.product_id, ids)}


def availability_of(state: Row) -> tuple[bool | None, ...]:
    """A state's value in `availability`, or nothing if no source has answered yet."""
    has_answer = state["is_available"] is not None or (state["swept_on"] and not state["is_listed"])
    return (state["is_available"],) if has_answer else ()


def with_page_offers(connection: Connection, listings: Sequence[Listing], sweep: Sweep) -> list[SweptListing]:
    """Only a paid app whose listing names no offer is compared with the offers of its page."""
    ids = [
        product.id
        for listing in listings
        if (product := listing.product) and product.kind is Kind.APP
        if (product.price_regular or product.price_final)
        if not (product.headline_offer and product.headline_offer.id)
    ]
    query = select(*app_offers.c["app_id", "offer_id", "regular", "final"]).filter_by(country=sweep.country)
    offers = defaultdict(list)
    for row in select_in(connection, query, app_offers.c.app_id, ids):
        offers[row["app_id"]].append(row)
    return [SweptListing(listing, sweep, offers.get(listing.key.id, ())) for listing in listings]


def lock_own_subs(connection: Connection, kind: Kind, ids: Collection[int]) -> dict[int, int]:
    """Returns the app's id for each own sub of these products."""
    query = select(subs.c.id, subs.c.own_app_id)
    found = select_in(connection, query, subs.c.own_app_id, ids if kind is Kind.APP else ())
    lock(connection, Kind.SUB, [row["id"] for row in found])
    return {row["id"]: row["own_app_id"] for row in found}


class PriceWriter:
    """Takes at most one observation of each of some locked products in one country, and then writes."""

    def __init__(self, connection: Connection, kind: Kind, country: str, ids: Collection[int]) -> None:
        self._connection, self._kind, self._country = connection, kind, country
        self._stored = load_states(connection, kind, country, ids)
        self._states: dict[int, Row] = {}
        self._differences: dict[int, Row] = {}
        """The columns in which each observed product's state differs from the stored one."""
        self._other_offer_changed: set[int] = set()
        self._availability: list[Row] = []
        self._last_seen_at: datetime | None = None
        self.changes: list[PriceChange] = []

    def read_pages(self, scans: Iterable[Scan]) -> None:
        for scan in filter(tells_price, scans):
            self._apply(scan.key.id, scan)
            self._note_time(scan.seen_at)

    def read_listings(self, listings: Sequence[Listing], sweep: Sweep) -> None:
        for swept in with_page_offers(self._connection, listings, sweep):
            self._apply(swept.listing.key.id, swept)
        if not sweep.is_provisional:
            self._note_time(sweep.seen_at)

    def changed_ids(self) -> set[int]:
        """The products whose price was more than confirmed."""
        return {each for each, columns in self._differences.items() if not _TIMESTAMPS.issuperset(columns)}

    def has_changed(self, product_id: int, *names: str) -> bool:
        return not self._differences[product_id].keys().isdisjoint(names)

    def has_news(self, product_id: int) -> bool:
        """Whether something changed that had been known, so that the page is worth reading."""
        before, after = self._before(product_id), self._states[product_id]
        is_new_sale = after["discount_percent"] and self.has_changed(product_id, "valid_from")
        if before["checked_at"] and (is_new_sale or self.has_changed(product_id, "final", "is_available")):
            return True
        # Sources differ in whether a product that is locked in this country is listed.
        was_swept = before["swept_on"] and after["is_available"] is not False
        if was_swept and self.has_changed(product_id, "is_listed"):
            return True
        return product_id in self._other_offer_changed

    def is_on_sale(self, product_id: int) -> bool:
        return bool(self._states[product_id]["discount_percent"])

    def write(self) -> None:
        """Also updates what depends on these prices: those of own subs, and the ends of related sales."""
        changed = self.changed_ids()
        self._write_rows(changed)
        self._write_own_subs(changed)
        if at := self._last_seen_at:
            place = self._connection, self._kind, self._country
            find_sale_ends(*place, [each for each in self._on_sale() if not self._sale_end(each)], at)
            earlier_ends = {
                each: self._before(each)["sale_ends_at"]
                for each in changed
                if self._sale_end(each) and self.has_changed(each, "sale_ends_at", "valid_from")
            }
            propagate_sale_ends(*place, earlier_ends, at)

    def _apply(self, product_id: int, observation: PriceObservation) -> None:
        before = self._before(product_id)
        state, change, other_offer_changed = apply(before, observation)
        self._states[product_id] = state
        self._differences[product_id] = {name: new for name, new in state.items() if new != before[name]}
        if availability_of(state) not in (availability_of(before), ()):
            swept_at = observation.sweep.seen_at if isinstance(observation, SweptListing) else None
            row = state | {"valid_from": state["checked_at"] or swept_at}
            self._availability += [{name: row[name] for name in _AVAILABILITY}] if row["valid_from"] else []
        if change:
            self.changes.append(change)
        if other_offer_changed:
            self._other_offer_changed.add(product_id)

    def _before(self, product_id: int) -> Row:
        return self._stored.get(product_id) or blank_state(self._kind.value, product_id, self._country)

    def _is_first_price(self, product_id: int) -> bool:
        before = self._before(product_id)
        return not before["valid_from"] or before["swept_as"] == PROVISIONAL

    def _note_time(self, at: datetime) -> None:
        self._last_seen_at = max(self._last_seen_at or at, at)

    def _on_sale(self) -> list[int]:
        return [each for each, state in self._states.items() if state["final"] != state["regular"]]

    def _sale_end(self, product_id: int) -> datetime | None:
        end: datetime | None = self._states[product_id]["sale_ends_at"]
        return end

    def _write_rows(self, changed: set[int]) -> None:
        differing = {each: columns for each, columns in self._differences.items() if columns}
        new_rows = [self._states[each] for each in differing if each not in self._stored]
        insert_dicts(self._connection, current_prices, new_rows)
        updates = {each: columns for each, columns in differing.items() if each in self._stored}
        scope = {"kind": self._kind.value, "country": self._country}
        update_each(self._connection, current_prices.c.product_id, updates, **scope)

        retracted, added, amended = [], [], []
        for product_id in sorted(changed):
            before, state, columns = self._before(product_id), self._states[product_id], differing[product_id]
            is_retracted = before["swept_as"] == PROVISIONAL != state["swept_as"] and before["valid_from"]
            if is_retracted:
                retracted.append(before)
            if not state["valid_from"]:
                continue
            if is_retracted or "valid_from" in columns:
                added.append({name: state[name] for name in _HISTORY})
            elif not _TERMS.isdisjoint(columns) or ("offer_id" in columns and before["offer_id"] is None):
                # More is known about the same price, or it changed twice within a second.
                amended.append({name: state[name] for name in _HISTORY})
        delete_rows(self._connection, prices, retracted)
        # Later prices need neither step: an import stops short of our last sighting, and sets `lowest`.
        first = [row for row in added if self._is_first_price(row["product_id"])]
        with_imports = delete_imported_at(self._connection, first)
        insert_dicts(self._connection, prices, added)
        replace_rows(self._connection, prices, amended)
        update_returns(self._connection, self._kind, {row["product_id"] for row in retracted + amended})
        if with_imports:
            recompute_lowest(self._connection, self._kind, with_imports)
        note_revised(self._connection, added, are_new=True)
        note_revised(self._connection, retracted + amended)
        rows = self._availability
        # Only a product that had a state can have a row of the same second.
        delete_rows(
            self._connection, availability, [row for row in rows if row["product_id"] in self._stored]
        )
        insert_dicts(self._connection, availability, rows)

    def _write_own_subs(self, changed: set[int]) -> None:
        """An own sub costs what its app does, so it need not wait for its own sweep."""
        moved = [
            each
            for each in changed
            if self._states[each]["swept_as"] != PROVISIONAL
            and self.has_changed(each, "valid_from", "final", "is_available")
        ]
        if not (app_of := lock_own_subs(self._connection, self._kind, moved)):
            return
        writer = PriceWriter(self._connection, Kind.SUB, self._country, app_of)
        for sub_id, sub in sorted(writer._stored.items()):
            app_before, app = self._before(app_of[sub_id]), self._states[app_of[sub_id]]
            is_older = sub["valid_from"] and sub["checked_at"] <= app["checked_at"]
            if is_older and sub_follows_app(sub, app_before, app):
                writer._apply(sub_id, AppPrice(app))
                writer._note_time(app["checked_at"])
        writer._write_rows(writer.changed_ids())
        update_in(self._connection, subs.c.id, writer._states, {"document_is_stale": True})
        if writer._last_seen_at:
            find_sale_ends(self._connection, Kind.SUB, self._country, writer._on_sale(), writer._last_seen_at)
        self.changes += writer.changes


def restart_lowest(
    connection: Connection, kind: Kind, changes: list[PriceChange], regrouped: set[int]
) -> list[PriceChange]:
    """Reset the lowest price of `regrouped` bundles and subs, whose contents changed, also in `changes`."""
    if kind is Kind.APP:
        return changes
    recompute_lowest(connection, kind, regrouped | {each.key.id for each in changes if each.earlier_lowest})
    return [replace(each, earlier_lowest=None) if each.key.id in regrouped else each for each in changes]
