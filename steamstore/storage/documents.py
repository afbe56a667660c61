"""One document for each product, built from SQL.

A document holds no value that changes without news, such as when the product was last seen: the writes
mark a document as stale only for the rest.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, select

from steamstore.items import Kind
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.fields import FIELDS, Field, load_fields
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.products import PRODUCTS

_STATE = ("id", "is_active", "status", "redirects_to", "first_seen_at")
_PRICE = ("currency", "regular", "final", "valid_from", "sale_ends_at", "is_free_to_keep")
_CURRENT_PRICE = (*_PRICE, "discount_percent", "price_of_parts", "is_available", "lowest", "lowest_at")


class Built(NamedTuple):
    revision: int
    """The document is at least as new as this revision of its product's row."""
    document: Row


def collection_of(kind: Kind) -> str:
    return f"{kind.capitalize()}s"


def document_id(kind: Kind, product_id: int) -> str:
    return f"{kind}s/{product_id}"


def build_documents(connection: Connection, kind: Kind, ids: Collection[int]) -> dict[int, Built]:
    table = PRODUCTS[kind]
    # The rows come first, so that a write between these queries shows as a later revision.
    rows = select_in(connection, select(table.c.revision, *table.c[_STATE]), table.c.id, ids)
    values, priced = load_fields(connection, kind, ids), _prices(connection, kind, ids)
    built = {}
    for row in rows:
        document = {"kind": kind.value, **_plain(row, _STATE)}
        document |= {
            name: _in_document(FIELDS[kind][name], value) for name, value in values[row["id"]].items()
        }
        if kind is Kind.APP:
            for offered in (Kind.BUNDLE, Kind.SUB):
                named = (offer["offer_id"] for offer in document["offers"] if offer["offer_kind"] == offered)
                document[f"{offered}_ids"] = list(dict.fromkeys(filter(None, named)))
        built[row["id"]] = Built(row["revision"], document | {"prices": priced[row["id"]]})
    return built


def _in_document(field: Field, value: Any) -> object:
    """A list's member that has several columns becomes an object."""
    if field.is_list and len(field.columns) > 1:
        return [
            {column.name: cell for column, cell in zip(field.columns, member, strict=True)}
            for member in value
        ]
    return _json_value(value)


def _prices(connection: Connection, kind: Kind, ids: Collection[int]) -> dict[int, dict[str, Row]]:
    def rows_of(table: Table) -> list[Row]:
        query = select(table).where(table.c.kind == kind.value).order_by(*table.primary_key)
        return select_in(connection, query, table.c.product_id, ids)

    history = defaultdict(list)
    for row in rows_of(prices):
        history[row["product_id"], row["country"]].append(_plain(row, _PRICE))
    priced: dict[int, dict[str, Row]] = defaultdict(dict)
    for row in rows_of(current_prices):
        if row["is_available"] is not None:
            changes = history[row["product_id"], row["country"]]
            priced[row["product_id"]][row["country"]] = {**_plain(row, _CURRENT_PRICE), "history": changes}
    return priced


def _plain(row: Row, names: Iterable[str]) -> Row:
    return {name: _json_value(row[name]) for name in names}


def _json_value(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value.isoformat()}Z"
    return value.isoformat() if isinstance(value, date) else value
