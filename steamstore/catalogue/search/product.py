"""One product, in full."""

from collections.abc import Collection
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, Table, select

from steamstore.catalogue.search.id_ranges import Query
from steamstore.catalogue.search.loading import load_records, load_summaries, members
from steamstore.catalogue.search.packages import compare_with_parts, container_keys
from steamstore.catalogue.search.price_state import country_order, price_state
from steamstore.catalogue.search.records import (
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
from steamstore.storage.bulk import select_in
from steamstore.storage.field_history import timeline
from steamstore.storage.lowest import discount_percent
from steamstore.storage.schema.history import current_prices, prices, reviews
from steamstore.storage.schema.products import app_offers


def product_record(
    connection: Connection, config: Config, key: ProductKey, country: str | None = None
) -> ProductRecord | None:
    """The product with its price in `country`, or else its most recently seen. None if it has no row."""
    keys = [key] if 0 < key.id <= MAX_ID else []
    return next(iter(load_records(connection, config, keys, country and country_code(country))), None)


def price_history(connection: Connection, key: ProductKey, country: str | None = None) -> list[PricePoint]:
    """Every change of price, by country and oldest first; in all countries unless one is named."""
    ids = [key.id] if 0 < key.id <= MAX_ID else []
    return price_histories(connection, key.kind, ids, country and country_code(country))


def price_histories(
    connection: Connection, kind: Kind, ids: Collection[int], country: str | None
) -> list[PricePoint]:
    query = select(prices).where(prices.c.kind == kind.value).order_by(*list(prices.primary_key)[1:])
    if country:
        query = query.where(prices.c.country == country)
    rows = select_in(connection, query, prices.c.product_id, ids)
    for row in rows:
        row.update(kind=kind, discount_percent=discount_percent(row["regular"], row["final"]))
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
        return [stored.get(each) or _not_yet_known(each) for each in keys]

    is_app = key.kind is Kind.APP
    return ProductDetails(
        product=product,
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


def _not_yet_known(key: ProductKey) -> ProductSummary:
    return ProductSummary(kind=key.kind, id=key.id, title=UNKNOWN_TITLE, is_active=True, status=Status.NEW)


def _select(table: Table, shape: Any) -> Query:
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
    rows = members(connection, app_offers, [app_id], len(names))
    return [StoredOffer(**dict(zip(names, row[1:], strict=True))) for row in rows]
