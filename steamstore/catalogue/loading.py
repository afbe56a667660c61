"""Loads products whose ids are known, for searches, the API, exports and notebooks.

`load_rows` gives a dict for each product. Exports write those as they are, and the rest make records of them.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, select

from steamstore.catalogue.prices import PRICE_FIELDS, chosen_prices, price_fields
from steamstore.catalogue.records import ProductRecord, ProductSummary, field_names
from steamstore.config import Config
from steamstore.items import Kind, Language, ProductKey
from steamstore.storage.bulk import Row, ids_by_kind, select_in
from steamstore.storage.fields import FIELDS, load_fields, offered_ids
from steamstore.storage.provenance import PARTIAL
from steamstore.storage.schema.products import PRODUCTS


def load_rows(
    connection: Connection,
    config: Config,
    kind: Kind,
    ids: Collection[int],
    country: str | None,
    names: Collection[str],
) -> list[Row]:
    """A row for each of the products that exists, in order of id, with the named fields of `ProductRecord`.

    A row lacks the fields that its kind does not have, and the price's if it has none. It always has `kind`,
    `id` and `is_active`. The price is that of `country`, or else the one most recently seen.
    """
    product = PRODUCTS[kind].c
    # Columns such as `status` tell of the crawl, and so are not among the `FIELDS` that Steam supplies.
    state = {"id", "is_active", *(name for name in names if name in product and name not in FIELDS[kind])}
    if kind is Kind.APP and "is_review_count_partial" in names:
        state.add("review_source")
    rows = select_in(connection, select(*product[*sorted(state)]).order_by(product.id), product.id, ids)

    stored = [name for name in names if name in FIELDS[kind]]
    if kind is Kind.APP and ("bundle_ids" in names or "sub_ids" in names):
        stored.append("offers")
    values = load_fields(connection, kind, ids, stored)
    prices = chosen_prices(connection, config, kind, ids, country) if PRICE_FIELDS.intersection(names) else {}
    now = config.clock.now()
    for place, own_state in enumerate(rows):
        row = rows[place] = values[own_state["id"]]
        row.update(own_state, kind=kind)
        if "review_source" in row:
            row["is_review_count_partial"] = row.pop("review_source") == PARTIAL
        if "offers" in row:
            row["bundle_ids"] = offered_ids(row["offers"], Kind.BUNDLE)
            row["sub_ids"] = offered_ids(row.pop("offers"), Kind.SUB)
        if "languages" in row:
            row["languages"] = list(map(language_as_dict, row["languages"]))
        if price := prices.get(row["id"]):
            row.update(price_fields(price, row["is_active"], now))
    return rows


@lru_cache(maxsize=1024)
def language_as_dict(language: tuple[Any, ...]) -> Row:
    return dict(zip(field_names(Language), language, strict=True))


def load_summaries(
    connection: Connection, config: Config, keys: Iterable[ProductKey], country: str | None
) -> dict[ProductKey, ProductSummary]:
    """Those of the products that exist."""
    rows = _rows_of_any_kind(connection, config, keys, country, field_names(ProductSummary))
    return {ProductKey(row["kind"], row["id"]): ProductSummary(**row) for row in rows}


def load_records(
    connection: Connection,
    config: Config,
    keys: Sequence[ProductKey],
    country: str | None,
    lists: Collection[str] | None = None,
) -> list[ProductRecord]:
    """Those of the products that exist, in the order of `keys`.

    If `lists` is given, only those fields are loaded beside a summary's, which is quicker.
    """
    names = field_names(ProductRecord)
    if lists is not None:
        names = (*field_names(ProductSummary), "last_scanned_on", *lists)
    records = {}
    for row in _rows_of_any_kind(connection, config, keys, country, names):
        row["languages"] = [Language(**each) for each in row.get("languages", ())]
        records[row["kind"], row["id"]] = ProductRecord(**row)
    return [records[key] for key in keys if key in records]


def load_titles(connection: Connection, keys: Iterable[ProductKey]) -> dict[ProductKey, Row]:
    """The `title` and `banner_url` of each product."""
    return {
        ProductKey(kind, product_id): values
        for kind, ids in ids_by_kind(keys).items()
        for product_id, values in load_fields(connection, kind, ids, ("title", "banner_url")).items()
    }


def _rows_of_any_kind(
    connection: Connection,
    config: Config,
    keys: Iterable[ProductKey],
    country: str | None,
    names: Collection[str],
) -> Iterator[Row]:
    for kind, ids in ids_by_kind(keys).items():
        yield from load_rows(connection, config, kind, ids, country, names)
