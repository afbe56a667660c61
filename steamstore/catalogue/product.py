"""One product in full, with its history and related products, for `show`, its page and the API."""

from dataclasses import fields
from datetime import datetime
from itertools import pairwise
from typing import Any, TypeVar

from sqlalchemy import Connection, Select, Table, func, select

from steamstore.catalogue.loading import load_records, load_summaries
from steamstore.catalogue.packages import compare_with_parts, container_keys
from steamstore.catalogue.prices import country_order, price_histories, price_state
from steamstore.catalogue.records import (
    ChangeType,
    CountryPrice,
    PricePoint,
    ProductDetails,
    ProductRecord,
    ProductSummary,
    ReviewPoint,
    StoredOffer,
)
from steamstore.config import Config
from steamstore.items import MAX_ID, UNKNOWN_TITLE, Kind, ProductKey, Status
from steamstore.steam.countries import country_code
from steamstore.storage.field_history import timeline
from steamstore.storage.fields import load_fields
from steamstore.storage.imported import is_observed
from steamstore.storage.schema.history import current_prices, events, prices, reviews
from steamstore.storage.schema.products import PRODUCTS, app_offers

_Product = TypeVar("_Product", bound=ProductSummary)


def product_record(
    connection: Connection, config: Config, key: ProductKey, country: str | None = None
) -> ProductRecord | None:
    """The product with its price in `country`, or else its most recently seen. None if it has no row."""
    keys = [key] if 0 < key.id <= MAX_ID else []
    return next(iter(load_records(connection, config, keys, country and country_code(country))), None)


def price_history(connection: Connection, key: ProductKey, country: str | None = None) -> list[PricePoint]:
    """Every change of price, by country and oldest first; in all countries unless one is named."""
    ids = [key.id] if 0 < key.id <= MAX_ID else []
    rows = price_histories(connection, key.kind, ids, country and country_code(country))
    return [PricePoint(**row) for row in rows]


def product_details(
    connection: Connection, config: Config, key: ProductKey, country: str | None = None
) -> ProductDetails | None:
    """All about one product, in `country` or else in that of its most recently seen price."""
    product = product_record(connection, config, key, country)
    if product is None:
        return None
    country = country_code(country) if country else product.country or config.country
    base_game = [ProductKey(Kind.APP, product.base_game_id)] if product.base_game_id else []
    dlc = [ProductKey(Kind.APP, app_id) for app_id in product.dlc_ids]
    contents = [ProductKey(Kind.APP, app_id) for app_id in product.app_ids]
    if key.kind is Kind.BUNDLE:
        contents += [ProductKey(Kind.SUB, sub_id) for sub_id in product.sub_ids]
    containers = sorted(container_keys(connection, product))
    stored = load_summaries(connection, config, [key, *base_game, *dlc, *contents, *containers], country)

    def summaries(keys: list[ProductKey]) -> list[ProductSummary]:
        return [_named(connection, stored.get(each) or _not_yet_known(each)) for each in keys]

    is_app = key.kind is Kind.APP
    return ProductDetails(
        product=_named(connection, product),
        country=country,
        prices=_country_prices(connection, config, product),
        history=price_history(connection, key, country),
        reviews=_reviews(connection, key.id) if is_app else [],
        offers=_offers(connection, key.id) if is_app else [],
        base_game=next(iter(summaries(base_game)), None),
        dlc=summaries(dlc),
        contents=summaries(contents),
        package=None if is_app else compare_with_parts(connection, summaries([key]), country, config)[0],
        contained_in=compare_with_parts(connection, summaries(containers), country, config),
        timeline=timeline(connection, key),
    )


def removals_and_returns(connection: Connection, key: ProductKey) -> dict[datetime, bool]:
    """Each moment at which the product left (False) or came back (True), oldest first.

    A return is recorded when the page is next read, but a sweep may have seen a new price well before.
    """
    of_product = {"kind": key.kind.value, "product_id": key.id}
    query = select(events.c.happened_at, events.c.event).filter_by(**of_product)
    rows = connection.execute(query.order_by(events.c.happened_at))
    presence = {moment: event == ChangeType.RETURNED for moment, event in rows}
    if all(presence.values()):
        return presence
    query = (
        select(prices.c.valid_from).filter_by(**of_product).where(prices.c.final.is_not(None), is_observed())
    )
    priced_at = sorted(connection.scalars(query))
    scanned_at = connection.scalar(select(PRODUCTS[key.kind].c.scanned_at).filter_by(id=key.id))
    for start, end in pairwise([*presence, None]):
        since = (moment for moment in priced_at if start and moment > start and (not end or moment < end))
        if start and not presence[start] and (returned := next(since, None)):
            presence[returned] = True
            if not end and scanned_at and scanned_at > returned:
                presence[scanned_at] = False
    return dict(sorted(presence.items()))


def _not_yet_known(key: ProductKey) -> ProductSummary:
    return ProductSummary(kind=key.kind, id=key.id, title=UNKNOWN_TITLE, is_active=True, status=Status.NEW)


def _named(connection: Connection, product: _Product) -> _Product:
    """Until its own page is read, a bundle or sub goes by the name under which an app's page offers it."""
    if product.title == UNKNOWN_TITLE and product.kind is not Kind.APP:
        names = select(func.min(app_offers.c.name)).select_from(app_offers)
        name = connection.scalar(names.filter_by(offer_kind=product.kind.value, offer_id=product.id))
        product.title = name or UNKNOWN_TITLE
    return product


def _select(table: Table, shape: Any) -> Select[*tuple[Any, ...]]:
    return select(*(table.c[field.name] for field in fields(shape) if field.name in table.c))


def _country_prices(connection: Connection, config: Config, product: ProductSummary) -> list[CountryPrice]:
    query = _select(current_prices, CountryPrice).filter_by(kind=product.kind.value, product_id=product.id)
    rows = connection.execute(query.where(current_prices.c.checked_at.is_not(None))).mappings()
    now = config.clock.now()
    found = [CountryPrice(**row, **price_state(dict(row), product.is_active, now)) for row in rows]
    return sorted(found, key=lambda each: country_order(config, each.country))


def _reviews(connection: Connection, app_id: int) -> list[ReviewPoint]:
    query = _select(reviews, ReviewPoint).where(reviews.c.app_id == app_id).order_by(reviews.c.valid_from)
    return [ReviewPoint(**row) for row in connection.execute(query).mappings()]


def _offers(connection: Connection, app_id: int) -> list[StoredOffer]:
    # The record's fields follow the table's columns.
    names = [field.name for field in fields(StoredOffer)]
    offers = load_fields(connection, Kind.APP, [app_id], ["offers"])[app_id]["offers"]
    return [StoredOffer(**dict(zip(names, offer, strict=True))) for offer in offers]
