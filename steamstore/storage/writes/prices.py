"""Current prices and their history. `price_rules` says which source may set a price."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection, select

from steamstore.items import Kind, Listing, Offer, PriceClaim, ProductKey, Scan, Status, Sweep
from steamstore.storage.bulk import (
    Row,
    delete_rows,
    insert_dicts,
    replace_rows,
    select_in,
    update_in,
    update_rows,
)
from steamstore.storage.lowest import counts_as_lowest, discount_percent, recompute_lowest
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.products import app_offers, subs
from steamstore.storage.sources import PAGE, stored_source
from steamstore.storage.writes import price_rules as rules
from steamstore.storage.writes.price_rules import offer_label
from steamstore.storage.writes.registry import lock
from steamstore.storage.writes.sale_ends import find_sale_ends, hand_on_sale_ends

_KEY = ("kind", "product_id", "country")
_HISTORY = tuple(prices.c.keys())
_TERMS = frozenset(("currency", "regular", "final", "sale_ends_at", "is_free_to_keep"))
_BLANK: Row = {
    **dict.fromkeys(current_prices.c.keys()),
    **dict.fromkeys(("is_free_to_keep", "is_listed", "needs_check"), False),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class PriceChange:
    """A new row of `prices`. The earlier figures are None if there were none in this currency."""

    key: ProductKey
    country: str
    valid_from: datetime
    currency: str | None
    regular: int | None
    final: int | None
    earlier_regular: int | None
    earlier_final: int | None
    earlier_lowest: int | None


class PriceBook:
    """The current prices of some held products in one country, changed in memory and then written."""

    def __init__(self, connection: Connection, kind: Kind, country: str, ids: Collection[int]) -> None:
        self._connection = connection
        self._kind, self._country = kind, country
        self._at: datetime | None = None
        query = select(current_prices).where(
            current_prices.c.kind == kind.value, current_prices.c.country == country
        )
        stored = select_in(connection, query, current_prices.c.product_id, ids)
        self.before = {row["product_id"]: row for row in stored}
        self._blank = {**_BLANK, "kind": kind.value, "country": country}
        self._after: dict[int, Row] = {}
        self.changes: list[PriceChange] = []
        self.other_offer_changed: set[int] = set()
        """The apps whose price only a page can give, and for which a sweep saw another offer's change."""

    def read_page(self, scan: Scan) -> None:
        product = scan.product
        if product is None and scan.status is not Status.REGION_LOCKED:
            return
        row = self._row_to_observe(scan.key.id, scan.seen_at)
        if row["checked_at"] and scan.seen_at < row["checked_at"]:
            return
        offer = product.headline_offer if product else None
        if product:
            row["page_offer"] = offer_label(offer.kind, offer.id) if offer else None
            if product.price_of_parts or not row["is_listed"]:
                row["price_of_parts"] = product.price_of_parts
        if not rules.page_yields_to_sweep(row, scan):
            seen = rules.quote(product, offer, product.currency or row["currency"]) if product else None
            self._observe(row, seen, scan.seen_at, PAGE)
        elif product:
            row |= rules.with_terms_of_page(row, product)
            row["discount_percent"] = discount_percent(row["regular"], row["final"])

    def read_listing(self, listing: Listing, sweep: Sweep) -> None:
        row = self._row(listing.key.id)
        if row["swept_on"] and sweep.price_day < row["swept_on"]:
            return
        if not sweep.is_provisional:
            if rules.is_answer(listing, row):
                row = self._row_to_observe(listing.key.id, sweep.seen_at)
            self._read_listing(row, listing, sweep)
        elif not row["checked_at"] and listing.product:
            # It may be yesterday's price, so it is only better than none: it stays due, and is no news.
            due, count = (
                {name: row[name] for name in ("swept_on", "is_listed", "needs_check")},
                len(self.changes),
            )
            self._read_listing(row, listing, sweep)
            row |= due | {"swept_as": rules.PROVISIONAL}
            del self.changes[count:]

    def _read_listing(self, row: Row, listing: Listing, sweep: Sweep) -> None:
        product, at = listing.product, sweep.seen_at
        is_outdated = row["checked_at"] and at < row["checked_at"]
        if not rules.is_answer(listing, row):
            if listing.price_claim is PriceClaim.DOUBTFUL and not is_outdated:
                # Never cleared here: a later day's row may have asked for the check.
                row["needs_check"] |= row["swept_on"] != sweep.price_day
            return
        row["swept_on"], row["needs_check"] = sweep.price_day, False
        row["is_listed"] = product is not None or listing.is_region_locked
        if is_outdated:
            return
        if not row["is_listed"]:
            if rules.is_withdrawn(row, at):
                self._observe(row, None, at, stored_source(sweep.source))
            row["swept_as"] = rules.UNKNOWN
            return
        swept_as = source = stored_source(sweep.source)
        seen = None
        if product and listing.price_claim is PriceClaim.STATED:
            offer = rules.followed_offer(product, row)
            priced = offer if offer and offer is not product.headline_offer else product
            seen = rules.quote(priced, offer, product.currency or row["currency"])
            if self._is_other_offer(row, seen, source):
                row["swept_as"] = rules.OTHER_OFFER
                return
            row |= rules.bundle_terms(product)
        elif product:
            swept_as = rules.UNPAID
            seen = rules.quote(Offer(price_final=0 if row["regular"] == 0 else None), None, row["currency"])
        row["swept_as"] = swept_as
        self._observe(row, seen, at, source)

    def has_changed(self, product_id: int, *names: str) -> bool:
        before = self.before.get(product_id, _BLANK)
        after = self._after.get(product_id, before)
        return any(before[name] != after[name] for name in names)

    def has_news(self, product_id: int) -> bool:
        """Whether something changed that had been known, so that the page is worth reading."""
        if (before := self.before.get(product_id)) is None:
            return False
        after = self._after.get(product_id, before)
        is_new_sale = after["discount_percent"] and self.has_changed(product_id, "valid_from")
        if before["checked_at"] and (is_new_sale or self.has_changed(product_id, "final", "is_available")):
            return True
        # Sources differ in whether a product that is locked in this country is listed.
        was_swept = before["swept_on"] and after["is_available"] is not False
        return (
            bool(was_swept and before["is_listed"] != after["is_listed"])
            or product_id in self.other_offer_changed
        )

    def is_on_sale(self, product_id: int) -> bool:
        return bool(self._after.get(product_id, _BLANK)["discount_percent"])

    def write(self) -> None:
        """Also brings the prices that depend on these up to date, and adds the own subs' to `changes`."""
        self._write_rows()
        settled = (each for each, row in self._after.items() if row["swept_as"] != rules.PROVISIONAL)
        moved = [each for each in settled if self.has_changed(each, "valid_from", "final", "is_available")]
        if own_subs := self._own_subs(moved):
            book = PriceBook(self._connection, Kind.SUB, self._country, own_subs)
            for sub_id in sorted(book.before):
                book.follow_app(
                    sub_id, self.before.get(own_subs[sub_id], _BLANK), self._after[own_subs[sub_id]]
                )
            book._write_rows()
            update_in(self._connection, subs.c.id, book._after, {"document_is_stale": True})
            self.changes += book.changes
            book._carry_sale_ends(book._after, {})
        new_ends = {
            each: self.before.get(each, _BLANK)["sale_ends_at"]
            for each, row in self._after.items()
            if row["sale_ends_at"] and self.has_changed(each, "sale_ends_at", "valid_from")
        }
        self._carry_sale_ends(
            (each for each, row in self._after.items() if not row["sale_ends_at"]), new_ends
        )

    def follow_app(self, sub_id: int, app_before: Row, app: Row) -> None:
        """An own sub costs what its app does, and need not wait for its own route to say so."""
        sub, at = self.before[sub_id], app["checked_at"]
        if not (
            sub["valid_from"] and sub["checked_at"] <= at and rules.sub_follows_app(sub, app_before, app)
        ):
            return
        row = self._row_to_observe(sub_id, at)
        self._observe(row, rules.as_own_sub(app, sub_id) if app["is_available"] else None, at, app["source"])
        # Its route may know the sale's end, or show that the app has moved to another sub.
        row["needs_check"] = sub["needs_check"] or self.has_changed(sub_id, "valid_from", "is_available")

    def _own_subs(self, app_ids: Collection[int]) -> dict[int, int]:
        """The app of each, by the sub's id. They are locked."""
        query = select(subs.c.id, subs.c.own_app_id)
        found = select_in(
            self._connection, query, subs.c.own_app_id, app_ids if self._kind is Kind.APP else ()
        )
        lock(self._connection, Kind.SUB, [row["id"] for row in found])
        return {row["id"]: row["own_app_id"] for row in found}

    def _carry_sale_ends(self, seen: Iterable[int], new_ends: dict[int, datetime | None]) -> None:
        if self._at:
            place = self._connection, self._kind, self._country
            on_sale = [each for each in seen if self._after[each]["final"] != self._after[each]["regular"]]
            find_sale_ends(*place, on_sale, self._at)
            hand_on_sale_ends(*place, new_ends, self._at)

    def _write_rows(self) -> None:
        new_rows, updates, additions, amendments, retracted = [], [], [], [], []
        for product_id, row in self._after.items():
            before = self.before.get(product_id) or {**self._blank, "product_id": product_id}
            differences = {name: value for name, value in row.items() if value != before[name]}
            if not differences:
                continue
            if product_id in self.before:
                updates.append({**{name: row[name] for name in _KEY}, **differences})
            else:
                new_rows.append(row)
            is_offer_learnt = "offer_id" in differences and before["offer_id"] is None
            is_retracted = before["swept_as"] == rules.PROVISIONAL != row["swept_as"] and before["valid_from"]
            if is_retracted:
                retracted.append(before)
            if row["valid_from"] and (is_retracted or "valid_from" in differences):
                additions.append({name: row[name] for name in _HISTORY})
            elif row["valid_from"] and (is_offer_learnt or not _TERMS.isdisjoint(differences)):
                # More is known about the same price, or it changed twice within a second.
                amendments.append({name: row[name] for name in _HISTORY})
        insert_dicts(self._connection, current_prices, new_rows)
        update_rows(self._connection, current_prices, updates)
        delete_rows(self._connection, prices, retracted)
        insert_dicts(self._connection, prices, additions)
        replace_rows(self._connection, prices, amendments)

    def _row(self, product_id: int) -> Row:
        if product_id not in self._after:
            self._after[product_id] = {**self.before.get(product_id, self._blank), "product_id": product_id}
        return self._after[product_id]

    def _row_to_observe(self, product_id: int, at: datetime) -> Row:
        """Any answer replaces a provisional one, as if that had never been."""
        self._at = max(self._at or at, at)
        row = self._row(product_id)
        if row["swept_as"] == rules.PROVISIONAL:
            row |= self._blank | {name: row[name] for name in ("product_id", "swept_on", "needs_check")}
        return row

    def _is_other_offer(self, row: Row, seen: Row, source: str) -> bool:
        """Whether a source that names no offer prices one of the app's that is not the one followed."""
        is_unexplained = seen["regular"] and row["regular"] is not None and seen["regular"] != row["regular"]
        if not is_unexplained or seen["offer_id"] or row["swept_as"] == source or self._kind is not Kind.APP:
            return False
        query = select(app_offers).filter_by(
            app_id=row["product_id"], country=row["country"], regular=seen["regular"]
        )
        offers = self._connection.execute(query).all()
        if not offers or any(offer.offer_id == row["offer_id"] for offer in offers):
            return False
        if row["offer_id"] is None and row["source"] != PAGE:
            return False
        if all(offer.final != seen["final"] for offer in offers):
            self.other_offer_changed.add(row["product_id"])
        return True

    def _observe(self, row: Row, seen: Row | None, at: datetime, source: str) -> None:
        """`seen` is the price, or None under a region lock."""
        row["checked_at"], row["is_available"], row["needs_check"] = at, seen is not None, False
        if seen is None:
            return
        has_ended = rules.has_ended_unseen(row, seen, at)
        row["seen_at"] = at
        if has_ended:
            row["final"] = row["regular"]
        if not rules.has_same_regular(row, seen):
            self._change(row, seen, at, source)
            return
        seen |= rules.surer_regular(row, seen)
        if not seen["offer_id"]:
            seen["offer_kind"], seen["offer_id"] = row["offer_kind"], row["offer_id"]
        if has_ended or seen["final"] != row["final"]:
            self._change(row, seen, at, source)
            return
        seen["sale_ends_at"] = rules.sale_end_after(row, seen, at)
        seen["is_free_to_keep"] |= row["is_free_to_keep"]
        row |= seen | {
            "currency": row["currency"],
            "discount_percent": discount_percent(seen["regular"], seen["final"]),
        }

    def _change(self, row: Row, seen: Row, at: datetime, source: str) -> None:
        regular, final = seen["regular"], seen["final"]
        if row["currency"] and seen["currency"] != row["currency"]:
            row |= dict.fromkeys(("regular", "final", "lowest", "lowest_at"))
        self.changes.append(
            PriceChange(
                key=ProductKey(self._kind, row["product_id"]),
                country=row["country"],
                valid_from=at,
                currency=seen["currency"],
                regular=regular,
                final=final,
                earlier_regular=row["regular"],
                earlier_final=row["final"],
                earlier_lowest=row["lowest"],
            )
        )
        row |= seen | {
            "valid_from": at,
            "first_from": row["first_from"] or at,
            "source": source,
            "discount_percent": discount_percent(regular, final),
        }
        if (
            final is not None
            and counts_as_lowest(regular, final)
            and (row["lowest"] is None or final < row["lowest"])
        ):
            row |= {"lowest": final, "lowest_at": at}


def restart_lowest(
    connection: Connection, kind: Kind, changes: list[PriceChange], regrouped: set[int]
) -> list[PriceChange]:
    """Begin the lowest price again where contents have changed, also in `changes`."""
    if kind is Kind.APP:
        return changes
    recompute_lowest(connection, kind, regrouped | {each.key.id for each in changes if each.earlier_lowest})
    return [replace(each, earlier_lowest=None) if each.key.id in regrouped else each for each in changes]
