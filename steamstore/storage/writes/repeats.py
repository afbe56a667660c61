"""Listings that only repeat what is stored, as nearly all of a sweep's do.

They are recognised from a few columns, and confirmed by a few statements for the whole reply. Any doubt sends
a listing the usual way, whose result for a repeat is the same.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Select, bindparam, false, null, or_, select, true

from steamstore.items import Kind, Listing, PriceClaim, Product, Sweep
from steamstore.storage.bulk import chunks, is_among_ids, update_in
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.sources import PARTIAL, stored_source
from steamstore.storage.writes.listings import LISTING_COLUMNS, Description
from steamstore.storage.writes.price_rules import UNPAID, is_answer

_price = current_prices.c
_PRICE = _price["swept_as", "final", "regular", "currency", "offer_id", "sale_ends_at", "page_offer"]
_BUNDLE = _price["price_of_parts", "standing_discount"]
_APP = ("type", "review_source", "review_count", "review_percent", "review_summary")


def confirm_repeats(
    connection: Connection,
    kind: Kind,
    listings: Sequence[Listing],
    described: dict[int, Description],
    sweep: Sweep,
) -> list[Listing]:
    """Takes listings of locked products, and returns those that are not repeats."""
    source, at = stored_source(sweep.source), sweep.seen_at
    query = _query(kind, source)
    stored: dict[int, tuple[Any, ...]] = {}
    for chunk in chunks(sorted(listing.key.id for listing in listings)):
        given = {"ids": chunk, "country": sweep.country, "at": at, "day": sweep.price_day}
        stored |= {row[0]: tuple(row) for row in connection.execute(query, given).all()}
    others, priced, counted, uncounted = list[Listing](), list[int](), list[int](), list[int]()
    for listing in listings:
        product, row = listing.product, stored.get(listing.key.id)
        said = product and described.get(product.id)
        if not (product and row and _repeats_price(listing, product, source, *row[1:10])) or (
            said and not _repeats_details(said, *row[10:])
        ):
            others.append(listing)
            continue
        priced.append(product.id)
        if said:
            is_counted = product.review_count is not None and said.review_source != PARTIAL
            (counted if is_counted else uncounted).append(product.id)
    confirmed = {"swept_on": sweep.price_day, "checked_at": at, "seen_at": at}
    update_in(connection, _price.product_id, priced, confirmed, kind=kind.value, country=sweep.country)
    if described:
        listed = {"listed_on": sweep.price_day, LISTING_COLUMNS[source][0]: at}
        update_in(connection, PRODUCTS[kind].c.id, uncounted, listed)
        update_in(connection, PRODUCTS[kind].c.id, counted, listed | {"reviews_counted_on": sweep.price_day})
    return others


@cache
def _query(kind: Kind, source: str) -> Select[*tuple[Any, ...]]:
    """Leaves out the products of which something newer is known, or that are not plainly on offer."""
    at, day = bindparam("at", type_=_price.checked_at.type), bindparam("day", type_=_price.swept_on.type)
    query = select(_price.product_id, *_PRICE, *_BUNDLE).where(
        *(_price.kind == kind.value, _price.country == bindparam("country"), is_among_ids(_price.product_id)),
        *(_price.is_listed == true(), _price.is_available == true(), _price.needs_check == false()),
        *(_price.checked_at <= at, _price.swept_on <= day, _price.regular_margin.is_(None)),
        or_(_price.sale_ends_at.is_(None), _price.sale_ends_at >= at),
    )
    if source not in LISTING_COLUMNS:
        return query
    table = PRODUCTS[kind]
    seen, digest = table.c[LISTING_COLUMNS[source]]
    query = query.add_columns(digest, *(table.c.get(name, null()) for name in _APP))
    return query.where(table.c.id == _price.product_id, seen <= at, table.c.listed_on <= day)


def _repeats_price(listing: Listing, product: Product, source: str, *stored: Any) -> bool:
    swept_as, final, regular, currency, offer_id, sale_ends_at, page_offer, parts, standing = stored
    if listing.price_claim is not PriceClaim.STATED:
        return swept_as == UNPAID and not regular and is_answer(listing, {})
    if (swept_as, final, regular) != (source, product.price_final, product.price_regular):
        return False
    if regular and currency != product.currency:
        return False
    if product.price_of_parts not in (None, parts) or product.standing_discount not in (None, standing):
        return False
    if (offer := product.headline_offer) is None:
        return not product.offers
    is_followed = len(product.offers) <= 1 or page_offer in (None, f"{offer.kind}/{offer.id}")
    return (
        is_followed
        and offer.id in (offer_id, None)
        and offer.sale_ends_at in (None, sale_ends_at)
        and (offer.price_final, offer.is_free_to_keep) == (final, False)
    )


def _repeats_details(said: Description, *stored: Any) -> bool:
    digest, app_type, counted_by, count, percent, summary = stored
    product = said.product
    if digest != said.digest or (product.type and not app_type):
        return False
    if product.review_count is None or (said.review_source == PARTIAL and counted_by):
        return bool(summary or not product.review_summary)
    figures = (
        said.review_source,
        product.review_count,
        product.review_percent,
        product.review_summary or summary,
    )
    return figures == (counted_by, count, percent, summary)
