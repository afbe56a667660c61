"""Sets an archived observation into a product's price history, at its own time.

1. Rebuild the price's state as it was at that time, from the history.
2. Ask `price_rules.apply` what a crawl would have made of the observation.
3. Put the answer in place of what the same source stored then, and join rows that now repeat each other.
4. Update `current_prices` from the history's last row.
"""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from operator import itemgetter

from sqlalchemy import Connection

from steamstore.clock import price_day_of
from steamstore.items import NEVER, PAGE, Kind, Product, Scan
from steamstore.storage.bulk import Row, replace_rows, update_in
from steamstore.storage.corrections.memory import Memory, SweepCalendar
from steamstore.storage.corrections.timeline import HistoryRows
from steamstore.storage.imported import observed_prices
from steamstore.storage.lowest import discount_percent, recompute_lowest
from steamstore.storage.provenance import APPDETAILS, BATCH, RESOLVE, SEARCH, stored_source, sweep_is_recent
from steamstore.storage.schema.history import availability, current_prices, prices
from steamstore.storage.schema.products import subs
from steamstore.storage.writes import price_rules as rules
from steamstore.storage.writes.imported_returns import update_returns
from steamstore.storage.writes.price_rules import (
    OFFER,
    AppPrice,
    SweptListing,
    apply,
    is_same_price,
    offer_label,
)
from steamstore.storage.writes.prices import load_states, lock_own_subs
from steamstore.storage.writes.revisions import note_revised
from steamstore.storage.writes.sale_ends import find_sale_ends, propagate_sale_ends

_PRICE = tuple(name for name in prices.c.keys() if name not in current_prices.primary_key.columns)  # noqa: SIM118
_UNPRICED: Row = {**dict.fromkeys(_PRICE), "regular_margin": None, "is_free_to_keep": False}
# Ends further apart than this are those of two sales.
_LONGEST_EXTENSION = timedelta(days=14)


def _figures(row: Row) -> object:
    # Free and not for sale are the same in every currency.
    return row["regular"], row["final"], row["currency"] if row["regular"] else None


def _sale(row: Row) -> object:
    """Tells apart two sales at one price. Rows of one sale are joined before they are compared."""
    return _figures(row), row["sale_ends_at"] if row["final"] != row["regular"] else None


def _continues(row: Row, later: Row) -> bool:
    return is_same_price(row, later) and not rules.has_ended_unseen(row, later, later["valid_from"])


class PriceCorrector:
    """Takes one observation of each of some locked products in one country, and then writes."""

    def __init__(
        self,
        connection: Connection,
        kind: Kind,
        country: str,
        ids: Collection[int],
        times: Sequence[datetime],
    ) -> None:
        self._connection, self._kind, self._country = connection, kind, country
        self._stored = load_states(connection, kind, country, ids)
        self._states: dict[int, Row] = {}
        self._scope = {"kind": kind.value, "country": country}
        self._timeline = HistoryRows(connection, prices, ids, times, **self._scope)
        self._availability = HistoryRows(connection, availability, ids, times, **self._scope)
        self._revised: set[int] = set()
        self._observed: dict[int, tuple[datetime, Row]] = {}
        """When each price was observed, and the row that the history had for that moment."""

    def mend_page(self, scan: Scan, product: Row, calendar: SweepCalendar) -> None:
        at, now = scan.seen_at, self._present(scan.key.id)
        before, own, _ = self._around(now, at)
        is_own = own is not None and own["source"] == PAGE
        in_force = before if is_own else own or before
        then = _state_after(in_force, now)
        days = [price_day_of(row["valid_from"]) for row in (before, own) if row and row["source"] != PAGE]
        days.append(calendar.last_day(now["swept_on"], scan.price_day, at) or NEVER)
        was_dropped_since = (now["swept_on"] or NEVER) >= scan.price_day
        was_listed = was_dropped_since and sweep_is_recent(product["listed_on"], scan.price_day)
        then |= {"swept_on": max(days), "is_listed": now["is_listed"] or was_listed}
        if now["swept_as"] == rules.UNPAID and then["regular"]:
            then["swept_as"] = None
        if own and is_own:
            # This page set the price. Let a sweep override it only if it now parses to another offer.
            offer = scan.product.headline_offer if scan.product else None
            is_other_offer = (offer.id if offer else None) != own["offer_id"]
            then["is_listed"] &= is_other_offer and before is not None
        seen = apply(then, scan).state
        if scan.product and at >= (product["read_at"] or at):
            now |= {name: seen[name] for name in ("page_offer", "price_of_parts")}
        if seen["checked_at"] or is_own:
            self._insert(now, seen, at, PAGE, product)
        elif in_force and scan.product:
            self._add_terms(now, in_force, scan.product, at)

    def mend_listing(self, swept: SweptListing, product: Row, memory: Memory) -> None:
        listing, sweep, _ = swept
        at, now, source = sweep.seen_at, self._present(listing.key.id), stored_source(sweep.source)
        before, own, _ = self._around(now, at)
        in_force = own or before or _UNPRICED
        country, remembered = memory.page_offers.get(listing.key, (None, None))
        if product["read_at"] is None or product["read_at"] < at:
            chosen_offers = [now["page_offer"]]
        elif country == sweep.country:
            chosen_offers = [remembered]
        else:
            # The page that chose the offer was not replayed. Try the likely offers, and prefer the one that
            # agrees with the history.
            chosen_offers = [offer_label(in_force["offer_kind"], in_force["offer_id"]), now["page_offer"]]
        then = _state_after(before if in_force["source"] == source else in_force, now)
        if own and own["source"] == source:
            # This source set the price then, so it was not taken to price another offer.
            then["swept_as"] = source
        readings = [apply(then | {"page_offer": offer}, swept).state for offer in chosen_offers]
        seen = next((each for each in readings if _figures(each) == _figures(in_force)), readings[0])
        if not seen["swept_on"]:
            if not rules.is_answer(listing, now):
                now |= apply(now, swept).state
        elif sweep.price_day >= (now["swept_on"] or NEVER):
            is_latest = at >= (now["checked_at"] or at) or sweep.price_day != now["swept_on"]
            now |= {name: seen[name] for name in ("swept_on", "is_listed", *(["swept_as"] * is_latest))}
        if seen["seen_at"] and at >= max(now["seen_at"] or at, product["read_at"] or at):
            now["price_of_parts"] = seen["price_of_parts"]
        if seen["seen_at"] and at >= (now["checked_at"] or at):
            now["standing_discount"] = seen["standing_discount"]
        self._insert(now, seen, at, source, product)

    def write(self) -> set[int]:
        """Returns the ids of the products that were corrected."""
        note_revised(self._connection, self._timeline.write())
        self._availability.write()
        history = observed_prices(self._connection, self._revised, **self._scope)
        latest = {row["product_id"]: row for row in history}
        first_from = {row["product_id"]: row["valid_from"] for row in reversed(history)}
        for product_id in self._revised:
            last = latest.get(product_id, _UNPRICED)
            self._states[product_id] |= {name: last[name] for name in _PRICE if name not in OFFER} | {
                "discount_percent": discount_percent(last["regular"], last["final"]),
                "first_from": first_from.get(product_id),
                **dict.fromkeys(("lowest", "lowest_at")),
            }
        changed = {
            product_id: row for product_id, row in self._states.items() if row != self._before(product_id)
        }
        replace_rows(self._connection, current_prices, list(changed.values()))
        update_returns(self._connection, self._kind, self._revised)
        recompute_lowest(self._connection, self._kind, self._revised)
        if self._observed:
            self._mend_related(history)
        # Two sources can list a product within one second. Each replay then sets `swept_as` to one and back
        # to the other, which corrects nothing.
        return self._revised | {
            each for each, row in changed.items() if row != self._before(each) | {"swept_as": row["swept_as"]}
        }

    def _mend_related(self, history: list[Row]) -> None:
        """Own subs and sales' ends follow, as in a crawl. `history` is that of the revised products."""
        revised = {each: self._observed[each] for each in self._revised & self._observed.keys()}
        if own_subs := lock_own_subs(self._connection, self._kind, revised):
            rows = ((row["product_id"], row) for row in history if row["product_id"] in revised)
            then = {each: row for each, row in rows if row["valid_from"] <= revised[each][0]}
            corrector = PriceCorrector(
                self._connection, Kind.SUB, self._country, own_subs, [at for at, _ in revised.values()]
            )
            for sub_id in sorted(corrector._stored):
                if app := then.get(own_subs[sub_id]):
                    corrector._mend_own_sub(sub_id, app, *revised[own_subs[sub_id]])
            update_in(self._connection, subs.c.id, corrector.write(), {"document_is_stale": True})
        place = self._connection, self._kind, self._country
        at = max(at for at, _ in self._observed.values())
        find_sale_ends(*place, self._observed, at)
        propagate_sale_ends(*place, {each: row["sale_ends_at"] for each, (_, row) in revised.items()}, at)

    def _mend_own_sub(self, sub_id: int, app: Row, at: datetime, app_before: Row) -> None:
        now, app = self._present(sub_id), _UNPRICED | app | {"checked_at": at, "is_available": True}
        before, own, _ = self._around(now, at)
        if before and rules.sub_follows_app(own or before, app_before, app):
            seen = apply(_state_after(before, now), AppPrice(app)).state
            is_news = not own and at >= (now["checked_at"] or at)
            self._insert(now, seen, at, own["source"] if own else app["source"], {"read_at": None})
            if is_news:
                now["needs_check"] = seen["needs_check"]

    def _add_terms(self, now: Row, in_force: Row, product: Product, at: datetime) -> None:
        """A page that may not set the price can still add its offer and its sale's end to the history."""
        fuller = rules.with_terms_of_page(in_force, product)
        self._observed[now["product_id"]] = at, in_force
        if self._timeline.revise(None, [in_force], [fuller], _figures):
            self._revised.add(now["product_id"])
        if in_force["valid_from"] == now["valid_from"]:
            now |= {name: fuller[name] for name in ("regular_margin", *(() if now["offer_id"] else OFFER))}

    def _around(self, now: Row, at: datetime) -> list[Row | None]:
        """As `HistoryRows.around`, with `regular_margin`, which is stored only for the present price."""
        return [
            row
            and row
            | {"regular_margin": now["regular_margin"] if row["valid_from"] == now["valid_from"] else None}
            for row in self._timeline.around(now["product_id"], at)
        ]

    def _before(self, product_id: int) -> Row:
        return self._stored.get(product_id) or rules.blank_state(self._kind.value, product_id, self._country)

    def _present(self, product_id: int) -> Row:
        """The state that `write` will store, for the caller to edit."""
        return self._states.setdefault(product_id, self._before(product_id).copy())

    def _mend_availability(self, now: Row, seen: Row, at: datetime, source: str) -> None:
        before, own, after = self._availability.around(now["product_id"], at)
        is_unknown = source != PAGE and seen["swept_on"] and not seen["is_listed"] and not (before or own)
        if not (seen["checked_at"] or is_unknown):
            return
        entry = now | {"valid_from": at, "is_available": seen["is_available"] if seen["checked_at"] else None}
        later = after
        if not after and at < (now["checked_at"] or at):
            # The present state was seen later than this, though no row marks that moment.
            later = now | {"valid_from": now["checked_at"]}
        preceding = before["is_available"] if before else ()
        self._availability.revise(preceding, [own, after], [entry, later], itemgetter("is_available"))

    def _insert(self, now: Row, seen: Row, at: datetime, source: str, product: Row) -> None:
        """Put the state `seen` into the history, in place of what the same source had stored at that moment.

        `entry` becomes the history's row at that moment, and `later` the row after it.
        """
        self._mend_availability(now, seen, at, source)
        before, own, after = self._around(now, at)
        is_latest = at >= (now["seen_at"] or at)
        entry = own if own and own["source"] != source else None
        if seen["seen_at"]:
            self._observed[now["product_id"]] = at, own or before or _UNPRICED
            entry = seen | {"valid_from": at, "source": source}
            if own and is_same_price(own, seen):
                offer = {name: seen[name] for name in OFFER if seen["offer_id"]}
                entry = _combined(own | offer, seen, is_newer=is_latest)
        later = after
        if not (after or is_latest):
            # The present price was seen later than this, though no row marks that moment.
            swept_by = now["swept_as"] if now["swept_as"] in (SEARCH, APPDETAILS, RESOLVE) else BATCH
            source_then = PAGE if now["seen_at"] == product["read_at"] else swept_by
            later = now | {"valid_from": now["seen_at"], "source": source_then}
        if entry and later and _continues(entry, later):
            entry, later = _combined(entry, later, is_newer=bool(after)), None
        elif before and later and not entry and _continues(before, later):
            later = None
        old, preceding = [own, after], _sale(before or _UNPRICED)
        if before and entry and _continues(before, seen | {"valid_from": at} if seen["seen_at"] else entry):
            old, preceding = [before, *old], None
            entry = _combined(before, entry, is_newer=is_latest)
        if entry and seen["seen_at"] and not seen["sale_ends_at"]:
            entry = entry | {"sale_ends_at": rules.sale_end_after(entry, seen, at)}
        if self._timeline.revise(preceding, old, [entry, later], _sale):
            self._revised.add(now["product_id"])
        if seen["checked_at"] and at >= (now["checked_at"] or at):
            now["needs_check"] &= at == now["checked_at"]
            now |= {name: seen[name] for name in ("checked_at", "is_available")}
        if entry and seen["seen_at"] and is_latest:
            named = seen if seen["offer_id"] else entry
            now |= {name: named[name] for name in OFFER}
            now |= {"seen_at": at, "regular_margin": entry["regular_margin"]}


def _state_after(row: Row | None, now: Row) -> Row:
    """A product's state while a row of its history was in force."""
    unseen = dict.fromkeys(("seen_at", "checked_at", "swept_on"))
    price = {name: (row or _UNPRICED)[name] for name in _UNPRICED}
    swept_as = None if now["swept_as"] == rules.PROVISIONAL else now["swept_as"]
    return {**now, **price, **unseen, "is_available": True, "swept_as": swept_as}


def _combined(row: Row, other: Row, *, is_newer: bool) -> Row:
    """`other` decides the sale's end if it is newer, or so far off that it must be another sale's."""
    known, stated = row["sale_ends_at"], other["sale_ends_at"]
    decides = stated and known and (is_newer or abs(known - stated) > _LONGEST_EXTENSION)
    return rules.combined(row, other) | ({"sale_ends_at": stated} if decides else {})
