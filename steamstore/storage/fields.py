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

from sqlalchemy import Column, Connection, CursorResult, Select, Table, select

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
        return json.loads(row[self.name]) if row[self.name] else self.empty.copy()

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
            with connection.execute(_select_fields(*fields), {"ids": chunk}) as result:
                if fields[0].is_list:
                    _add_lists(values, chunk, fields[0], result)
                else:
                    _add_columns(values, chunk, fields, result)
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


def _add_lists(values: dict[int, Row], ids: Sequence[int], field: Field, result: CursorResult[Any]) -> None:
    lists: dict[int, list[Any]] = {}
    for product_id in ids:
        values[product_id][field.name] = lists[product_id] = []
    if len(field.columns) > 1:
        for row in result.all():
            lists[row[0]].append(row[1:])
        return
    # Text and ids need no conversion, and the driver's own tuples make an export much quicker.
    # Only SQLite's errors are still explained by `Database` when they bypass SQLAlchemy.
    rows: Any = result.cursor.fetchall() if result.dialect.name == "sqlite" else result.all()
    for product_id, member in rows:
        lists[product_id].append(member)


def _add_columns(
    values: dict[int, Row], ids: Sequence[int], fields: list[Field], result: CursorResult[Any]
) -> None:
    columns, names = list(result.keys()), [field.name for field in fields]
    encoded = [field for field in fields if field.is_json or len(field.columns) > 1]
    stored = {row[0]: dict(zip(columns, row, strict=True)) for row in result.all()}
    for product_id in ids:
        cells = stored.get(product_id) or dict.fromkeys(columns)
        for field in encoded:
            cells[field.name] = field.of_cells(cells)
        values[product_id].update(zip(names, map(cells.get, names), strict=True))
