"""Records for products whose ids are known."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Table, select

from steamstore.catalogue.search.columns import load_columns
from steamstore.catalogue.search.id_ranges import Ids, Query
from steamstore.catalogue.search.records import ProductRecord, ProductSummary, field_names
from steamstore.config import Config
from steamstore.items import Language, ProductKey
from steamstore.storage.bulk import Row, ids_by_kind, select_in
from steamstore.storage.schema.products import PRODUCTS


def load_summaries(
    connection: Connection, config: Config, keys: Iterable[ProductKey], country: str | None
) -> dict[ProductKey, ProductSummary]:
    """Those of the products that exist, priced in `country` or else where a price was last seen."""
    rows = _rows(connection, config, keys, country, field_names(ProductSummary))
    return {summary.key: summary for summary in (ProductSummary(**row) for row in rows)}


def load_records(
    connection: Connection,
    config: Config,
    keys: Sequence[ProductKey],
    country: str | None,
    lists: Collection[str] | None = None,
) -> list[ProductRecord]:
    """As `load_summaries`, in the order of `keys`. In full, or else summaries with the named `lists`."""
    names = (
        field_names(ProductRecord)
        if lists is None
        else (*field_names(ProductSummary), "last_scanned_on", *lists)
    )
    records = {}
    for row in _rows(connection, config, keys, country, names):
        row["languages"] = [Language(**each) for each in row.get("languages", ())]
        records[row["kind"], row["id"]] = ProductRecord(**row)
    return [records[key] for key in keys if key in records]


def load_titles(connection: Connection, keys: Iterable[ProductKey]) -> dict[ProductKey, Row]:
    """The `title` and `banner_url` of each product."""
    titles = {}
    for kind, ids in ids_by_kind(keys).items():
        product = PRODUCTS[kind].c
        for row in select_in(
            connection, select(product.id, product.title, product.banner_url), product.id, ids
        ):
            titles[ProductKey(kind, row.pop("id"))] = row
    return titles


def members(connection: Connection, table: Table, owners: Collection[int], width: int = 1) -> Iterator[Any]:
    """The owner and the first `width` values of each entry in the owners' lists, in the page's order."""
    return iter(Ids(frozenset(owners), is_dense=False).rows(connection, _list_query(table, width)))


def _rows(
    connection: Connection,
    config: Config,
    keys: Iterable[ProductKey],
    country: str | None,
    names: Sequence[str],
) -> Iterator[Row]:
    for kind, ids in ids_by_kind(keys).items():
        columns = load_columns(connection, config, kind, ids, country, names)
        yield from (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


@cache
def _list_query(table: Table, width: int) -> Query:
    owner, position, *values = table.c
    return select(owner, *values[:width]).order_by(owner, position)
