"""A product's fields, as `schema.products` declares them, and their values on the way into SQL and out.

`load_fields` reads them, for records, exports, RavenDB documents and writes alike. It gives plain values:
a number, text, date, dict or list. A list's member is a tuple if its table has several columns.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, get_origin, get_type_hints

from pydantic_core import from_json
from sqlalchemy import Boolean, Column, Connection, CursorResult, Select, Table, select

from steamstore.items import Kind, Language, Product
from steamstore.storage.bulk import Row, chunks, is_among_ids
from steamstore.storage.schema.columns import NAME_LENGTH, TITLE_LENGTH, fit, metadata
from steamstore.storage.schema.products import NO_TRAITS, PLATFORMS, PRODUCTS, Trait, app_details
from steamstore.text import fold

MAX_LIST_LENGTH = 30_000
MAX_TEXT_LENGTH = 200_000

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    """The attribute of `Product`, and the key in documents and records."""
    annotation: Any
    """The type of that attribute."""
    table: Table
    columns: tuple[Column[Any], ...]
    """Those that hold the value."""
    traits: Trait

    @cached_property
    def is_list(self) -> bool:
        """Whether it has a table of its own, with a row for each member."""
        return "position" in self.table.c

    @cached_property
    def is_json(self) -> bool:
        return self.table is app_details and get_origin(self.annotation) in (list, dict)

    @cached_property
    def flag_places(self) -> list[int]:
        return [place for place, column in enumerate(self.columns) if isinstance(column.type, Boolean)]

    @cached_property
    def has_history(self) -> bool:
        return Trait.HISTORY in self.traits

    @cached_property
    def can_end(self) -> bool:
        return Trait.CAN_END in self.traits

    @cached_property
    def empty(self) -> Any:
        """The value while nothing is known. Do not change it."""
        origin = get_origin(self.annotation)
        return origin() if origin in (list, dict) else None

    @cached_property
    def _length(self) -> int:
        return getattr(self.columns[0].type, "length", None) or MAX_TEXT_LENGTH

    def plain(self, value: Any) -> Any:
        """An attribute of `Product` as a plain value that fits its column."""
        if isinstance(value, str):
            return fit(value, self._length)
        if not self.is_list:
            return value
        members, length = value[:MAX_LIST_LENGTH], self._length
        if isinstance(members[0], Language):
            return [(fit(each.name, length), each.interface, each.audio, each.subtitles) for each in members]
        return [fit(each, length) for each in members] if isinstance(members[0], str) else members

    def typed(self, value: Any) -> Any:
        """The reverse of `plain`."""
        if self.annotation != list[Language]:
            return value
        return [
            Language(name=name, interface=interface, audio=audio, subtitles=subtitles)
            for name, interface, audio, subtitles in value
        ]

    def cells(self, value: Any) -> Row:
        """The columns of a field that is not a list."""
        if self.name == "platforms":
            return {f"on_{name}": name in value if value else None for name in PLATFORMS}
        if self.is_json:
            return {self.name: to_json(value).encode(errors="replace").decode() if value else None}
        return {self.name: value}

    def of_cells(self, row: Mapping[str, Any]) -> Any:
        """The reverse of `cells`, for the fields that it encodes: `platforms`, and those stored as JSON."""
        if self.name == "platforms":
            return [name for name in PLATFORMS if row[f"on_{name}"]]
        return from_json(row[self.name]) if row[self.name] else self.empty.copy()

    def rows(self, owner: int, members: Iterable[Any]) -> list[tuple[Any, ...]]:
        """The rows of a field that is a list."""
        placed = enumerate(members, 1)
        if "search_name" in self.table.c:
            return [(owner, position, name, _search_name(name)) for position, name in placed]
        if len(self.columns) > 1:
            return [(owner, position, *member) for position, member in placed]
        return [(owner, position, member) for position, member in placed]


@lru_cache(maxsize=4096)
def _search_name(name: str) -> str:
    return fit(fold(name), NAME_LENGTH)


def _declared(kind: Kind) -> Iterator[Field]:
    annotations = get_type_hints(Product)
    for table in metadata.tables.values():
        if table is not PRODUCTS[kind] and table.c[0].name != f"{kind}_id":
            continue
        if name := table.info.get("field"):
            members = tuple(column for column in table.c[2:] if column.name != "search_name")
            yield Field(name, annotations[name], table, members, table.info["traits"])
        for name in dict.fromkeys(column.info["field"] for column in table.c if "field" in column.info):
            columns = tuple(column for column in table.c if column.info.get("field") == name)
            yield Field(name, annotations[name], table, columns, columns[0].info["traits"])


FIELDS = {kind: {field.name: field for field in _declared(kind)} for kind in Kind}


def fields_with(kind: Kind, traits: Trait) -> list[Field]:
    """The fields that have any of the traits."""
    return [field for field in FIELDS[kind].values() if field.traits & traits != NO_TRAITS]


def stated_values(product: Product, fields: Iterable[Field]) -> Row:
    """The plain value of each field that the product has a value for."""
    return {
        field.name: field.plain(value)
        for field in fields
        if (value := getattr(product, field.name)) or value == 0
    }


def page_values(product: Product, country: str) -> Row:
    """The values that a page gives, and an empty one for each `CAN_END` field that it leaves out."""
    fields = FIELDS[product.kind].values()
    values = stated_values(product, fields)
    if "offers" in values:
        values["offers"] = [
            (
                *(offer.kind and offer.kind.value, offer.id, offer.name and fit(offer.name, TITLE_LENGTH)),
                *(country, product.currency, offer.price_regular, offer.price_final, offer.standing_discount),
            )
            for offer in values["offers"]
        ]
    # A bundle's page with no contents at all has not been understood.
    if product.kind is Kind.APP or product.app_ids or product.sub_ids:
        values = {field.name: field.empty for field in fields if field.can_end} | values
    return values


def load_fields(
    connection: Connection, kind: Kind, ids: Collection[int], names: Iterable[str] | None = None
) -> dict[int, Row]:
    """The plain values of the named fields, by default of all, for each of the ids."""
    by_table = defaultdict(list)
    for name in FIELDS[kind] if names is None else names:
        by_table[FIELDS[kind][name].table].append(FIELDS[kind][name])
    values: dict[int, Row] = {product_id: {} for product_id in ids}
    for fields in by_table.values():
        for chunk in chunks(sorted(values)):
            if fields[0].is_list:
                lists = _read_lists(connection, fields[0], chunk)
                for product_id in chunk:
                    values[product_id][fields[0].name] = lists.get(product_id) or []
            else:
                _add_columns(
                    values, chunk, fields, connection.execute(_select_fields(*fields), {"ids": chunk})
                )
    return values


def offered_ids(offers: Iterable[tuple[Any, ...]], kind: Kind) -> list[int]:
    """The bundles or subs among the plain value of an app's `offers`, once each."""
    return list(dict.fromkeys(offer[1] for offer in offers if offer[0] == kind and offer[1]))


@lru_cache(maxsize=256)
def _select_fields(*fields: Field) -> Select[*tuple[Any, ...]]:
    """The product's id and the columns of the fields, which share a table, for the parameter `ids`."""
    table = fields[0].table
    columns = [column for field in fields for column in field.columns]
    return select(table.c[0], *columns).where(is_among_ids(table.c[0])).order_by(*table.primary_key)


def _read_lists(connection: Connection, field: Field, ids: Sequence[int]) -> dict[int, list[Any]]:
    is_plain = len(field.columns) == 1
    if connection.dialect.name != "sqlite":
        lists = defaultdict(list)
        for row in connection.execute(_select_fields(field), {"ids": ids}).all():
            lists[row[0]].append(row[1] if is_plain else row[1:])
        return lists
    # A row for each member would make an export half as slow again. The table is stored in order of position.
    owner, columns = field.table.c[0].name, ", ".join(column.name for column in field.columns)
    member = columns if is_plain else f"json_array({columns})"
    query = f"SELECT {owner}, json_group_array({member}) FROM {field.table.name} NOT INDEXED"
    query += f" WHERE {owner} IN ({','.join('?' * len(ids))}) GROUP BY {owner}"
    rows = connection.exec_driver_sql(query, tuple(ids)).all()
    return {each: from_json(text) if is_plain else list(_tuples(field, text)) for each, text in rows}


@lru_cache(maxsize=4096)
def _tuples(field: Field, text: str) -> tuple[tuple[Any, ...], ...]:
    """A list's members from JSON, in which SQLite writes a flag as 0 or 1. Many apps have the same list."""
    members = from_json(text)
    for place in field.flag_places:
        for member in members:
            member[place] = bool(member[place])
    return tuple(map(tuple, members))


def _add_columns(
    values: dict[int, Row], ids: Sequence[int], fields: list[Field], result: CursorResult[Any]
) -> None:
    columns = list(result.keys())[1:]
    encoded = [field for field in fields if field.is_json or len(field.columns) > 1]
    parts = set(columns).difference(field.name for field in fields)
    stored, blank = {row[0]: row[1:] for row in result.all()}, [None] * len(columns)
    for product_id in ids:
        found = values[product_id]
        found.update(zip(columns, stored.get(product_id, blank), strict=True))
        for field in encoded:
            found[field.name] = field.of_cells(found)
        for name in parts:
            del found[name]
