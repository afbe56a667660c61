"""Price history, and which source may write it.

Pages and batch endpoints can describe one product by different offers, so letting the latest word win would
make a price flap. Instead the page chooses the offer and the batch endpoints set its price. A page sets the
price only before the price day's sweep and for the same offer, or once sweeps have stopped covering it.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection, select

from steamstore.items import Kind, Listing, Offer, Product, ProductKey, Scan, Status, Sweep
from steamstore.storage.bulk import Row, insert_dicts, replace_rows, select_in, update_rows
from steamstore.storage.schema.history import current_prices, prices

PAGE = "page"
BATCH = "batch"
SWEEP_HOLDS_DAYS = 2

_KEY = ("kind", "product_id", "country")
_HISTORY = tuple(prices.c.keys())
_BLANK: Row = {
    **dict.fromkeys(current_prices.c.keys()),
    "is_free_to_keep": False,
    "is_listed": False,
    "needs_check": False,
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


def sweep_holds(swept_on: date | None, price_day: date) -> bool:
    return swept_on is not None and (price_day - swept_on).days <= SWEEP_HOLDS_DAYS


class PriceBook:
    """The current prices of some held products in one country, changed in memory and then written."""

    def __init__(self, connection: Connection, kind: Kind, country: str, ids: Collection[int]) -> None:
        self._connection = connection
        self._kind = kind
        query = select(current_prices).where(
            current_prices.c.kind == kind.value, current_prices.c.country == country
        )
        stored = select_in(connection, query, current_prices.c.product_id, ids)
        self.before = {row["product_id"]: row for row in stored}
        self._blank = {**_BLANK, "kind": kind.value, "country": country}
        self._after: dict[int, Row] = {}
        self.changes: list[PriceChange] = []

    def read_page(self, scan: Scan) -> None:
        if scan.product is None and scan.status is not Status.REGION_LOCKED:
            return
        row = self._row(scan.key.id)
        if row["checked_at"] and scan.seen_at < row["checked_at"]:
            return
        offer = scan.product.headline_offer if scan.product else None
        if scan.product:
            row["page_offer"] = offer_label(offer.kind, offer.id) if offer else None
            row["price_of_parts"] = scan.product.price_of_parts
        if row["is_listed"] and sweep_holds(row["swept_on"], scan.price_day):
            is_same_offer = offer and row["page_offer"] == offer_label(row["offer_kind"], row["offer_id"])
            if scan.price_day <= row["swept_on"] or not (is_same_offer and row["is_available"]):
                return
        self._observe(row, scan.product, offer, scan.seen_at, PAGE)

    def read_listing(self, listing: Listing, sweep: Sweep) -> None:
        row = self._row(listing.key.id)
        if row["swept_on"] and sweep.price_day < row["swept_on"]:
            return
        row["swept_on"] = sweep.price_day
        row["is_listed"] = listing.product is not None or listing.is_region_locked
        if row["is_listed"] and not (row["checked_at"] and sweep.seen_at < row["checked_at"]):
            offer = _followed_offer(listing.product, row) if listing.product else None
            self._observe(row, listing.product, offer, sweep.seen_at, BATCH)

    def has_changed(self, product_id: int, *names: str) -> bool:
        before = self.before.get(product_id, _BLANK)
        after = self._after.get(product_id, before)
        return any(before[name] != after[name] for name in names)

    def write(self) -> None:
        new_rows, updates, additions, amendments = [], [], [], []
        for product_id, row in self._after.items():
            before = self.before.get(product_id)
            if before is None:
                new_rows.append(row)
            elif differences := {name: value for name, value in row.items() if value != before[name]}:
                updates.append({**{name: row[name] for name in _KEY}, **differences})
            if self.has_changed(product_id, "valid_from"):
                additions.append({name: row[name] for name in _HISTORY})
            elif self.has_changed(
                product_id, "currency", "regular", "final", "sale_ends_at", "is_free_to_keep"
            ):
                # More is known about the same price, or it changed twice within a second.
                amendments.append({name: row[name] for name in _HISTORY})
        insert_dicts(self._connection, current_prices, new_rows)
        update_rows(self._connection, current_prices, updates)
        insert_dicts(self._connection, prices, additions)
        replace_rows(self._connection, prices, amendments)

    def _row(self, product_id: int) -> Row:
        if product_id not in self._after:
            self._after[product_id] = {**self.before.get(product_id, self._blank), "product_id": product_id}
        return self._after[product_id]

    def _observe(
        self, row: Row, product: Product | None, offer: Offer | None, at: datetime, source: str
    ) -> None:
        row["checked_at"] = at
        row["is_available"] = product is not None
        if product is None:
            return
        priced = offer if offer and offer is not product.headline_offer and source == BATCH else product
        final = priced.price_final
        regular = final if priced.price_regular is None else priced.price_regular
        # Free and not for sale are the same in every currency, and their pages often name none.
        currency = product.currency or row["currency"]
        is_change = (regular, final) != (row["regular"], row["final"]) or (
            regular and currency != row["currency"]
        )
        row |= {"seen_at": at, "offer_kind": offer and offer.kind and offer.kind.value}
        row["offer_id"] = offer and offer.id
        if is_change:
            row |= {"sale_ends_at": None, "is_free_to_keep": False, "source": source}
        if offer and final is not None:
            row["sale_ends_at"] = offer.sale_ends_at or row["sale_ends_at"]
            row["is_free_to_keep"] |= offer.is_free_to_keep
        if is_change:
            self._change(row, currency, regular, final, at)

    def _change(
        self, row: Row, currency: str | None, regular: int | None, final: int | None, at: datetime
    ) -> None:
        if row["currency"] and currency != row["currency"]:
            row |= dict.fromkeys(("regular", "final", "lowest", "lowest_at"))
        self.changes.append(
            PriceChange(
                key=ProductKey(self._kind, row["product_id"]),
                country=row["country"],
                valid_from=at,
                currency=currency,
                regular=regular,
                final=final,
                earlier_regular=row["regular"],
                earlier_final=row["final"],
                earlier_lowest=row["lowest"],
            )
        )
        row |= {"currency": currency, "regular": regular, "final": final, "valid_from": at}
        row["discount_percent"] = discount_percent(regular, final)
        if (
            final is not None
            and counts_as_lowest(regular, final)
            and (row["lowest"] is None or final < row["lowest"])
        ):
            row |= {"lowest": final, "lowest_at": at}


def discount_percent(regular: int | None, final: int | None) -> int | None:
    if regular is None or final is None:
        return None
    return round(100 * (regular - final) / regular) if regular > final else 0


def counts_as_lowest(regular: int | None, final: int) -> bool:
    """A giveaway would be the lowest price for ever, and would hide every real one."""
    return final > 0 or not regular


def offer_label(kind: str | None, offer_id: int | None) -> str | None:
    return f"{kind}/{offer_id}" if offer_id else None


def _followed_offer(product: Product, row: Row) -> Offer | None:
    """The offer that the page chose, else the one followed so far, else the reply's own headline."""
    headline = product.headline_offer
    if product.price_final == 0:
        return headline
    for wanted in filter(None, (row["page_offer"], offer_label(row["offer_kind"], row["offer_id"]))):
        for offer in (headline, *product.offers):
            if offer and offer.price_final is not None and offer_label(offer.kind, offer.id) == wanted:
                return offer
    return headline
