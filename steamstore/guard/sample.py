"""Chooses the products that an audit reads: those on which a misreading is likeliest to show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain, zip_longest
from random import Random

from sqlalchemy import Connection, func, select

from steamstore.config import Config
from steamstore.guard.between_sources import compare_sources
from steamstore.guard.over_time import apps_stating_each_field
from steamstore.items import Findings, Kind, Product, ProductKey
from steamstore.storage.bulk import select_in
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS

STORED_OF_EACH_SORT = 25
APPS_FOR_EACH_RARE_FIELD = 5


@dataclass(slots=True)
class Stored:
    """What the database adds to the sample."""

    changed: list[ProductKey] = field(default_factory=list)
    with_rare_fields: list[ProductKey] = field(default_factory=list)
    others: list[ProductKey] = field(default_factory=list)
    """Of each kind."""


def read_stored(connection: Connection, config: Config, rows: Sequence[Product]) -> Stored:
    """`rows` are today's, from search. Those whose price is not the stored one have just changed."""
    seed, price = config.clock.price_day().toordinal(), current_prices.c
    of_apps = select(price.product_id).filter_by(kind=Kind.APP.value, country=config.country)
    finals = {row.id: row.price_final for row in rows if row.kind is Kind.APP and row.price_final is not None}
    known = select_in(connection, of_apps.add_columns(price.final), price.product_id, finals)
    changed = [row["product_id"] for row in known if row["final"] != finals[row["product_id"]]]
    since = config.clock.price_day_began() - timedelta(days=1)
    lately = of_apps.where(price.valid_from >= since, price.valid_from > price.first_from)
    changed += connection.scalars(lately.order_by(price.valid_from.desc()).limit(STORED_OF_EACH_SORT))
    rare = apps_stating_each_field(connection, APPS_FOR_EACH_RARE_FIELD, seed)
    stored = Stored(*([ProductKey(Kind.APP, each) for each in ids] for ids in (changed, rare)))
    for kind, table in PRODUCTS.items():
        count = connection.scalar(select(func.count()).select_from(table).filter_by(is_active=True)) or 0
        active = select(table.c.id).filter_by(is_active=True).order_by(table.c.id)
        start = Random(seed).randint(0, max(0, count - STORED_OF_EACH_SORT))
        ids = connection.scalars(active.offset(start).limit(STORED_OF_EACH_SORT))
        stored.others += [ProductKey(kind, each) for each in ids]
    return stored


def products_in(findings: Sequence[Findings]) -> list[Product]:
    listed = (listing.product for each in findings for sweep in each.sweeps for listing in sweep.listings)
    scanned = (scan.product for each in findings for scan in each.scans)
    return [product for product in chain(listed, scanned) if product]


def keys_to_ask(kind: Kind, findings: Sequence[Findings], stored: Stored) -> list[ProductKey]:
    """Those met so far, in rows and in offers, mixed with the stored ones."""
    groups = (
        [product.key for product in products_in(findings)],
        [key for each in findings for key in each.discovered],
        stored.changed + stored.with_rare_fields + stored.others,
    )
    return _interleave([key for key in group if key.kind is kind] for group in groups)


def disputed(findings: Sequence[Findings], config: Config) -> list[ProductKey]:
    """Those on which two sources disagree, taking each failed check in turn."""
    by_check: dict[object, list[ProductKey]] = {}
    for check, key, mismatch in compare_sources(findings, config.country, config.clock):
        if key and mismatch:
            by_check.setdefault(check, []).append(key)
    return _interleave(by_check.values())


def pages_to_read(
    kinds: Sequence[Kind], findings: Sequence[Findings], stored: Stored, config: Config, count: int
) -> list[ProductKey]:
    """Most useful first. Disputed products fill at most half of `count`, so as not to bias the sample."""
    products = [product for product in products_in(findings) if product.kind in kinds]
    Random(config.clock.price_day().toordinal()).shuffle(products)
    # Only a product that a source describes in full can have its page compared in full.
    products.sort(key=lambda product: not product.title)
    groups = [
        [each.key for each in products if each.kind is kind and is_on_sale == _is_on_sale(each)]
        for is_on_sale in (True, False)
        for kind in kinds
    ]
    if Kind.APP in kinds:
        most_reviewed = sorted(products, key=lambda product: -(product.review_count or 0))
        groups += [stored.with_rare_fields, stored.changed, [product.key for product in most_reviewed]]
    first = [key for key in disputed(findings, config) if key.kind in kinds][: (count + 1) // 2]
    last = [key for key in stored.others if key.kind in kinds]
    return list(dict.fromkeys([*first, *_interleave(groups), *last]))


def _is_on_sale(product: Product) -> bool:
    return product.price_final != product.price_regular


def _interleave(groups: Iterable[list[ProductKey]]) -> list[ProductKey]:
    return list(dict.fromkeys(key for keys in zip_longest(*groups) for key in keys if key))
