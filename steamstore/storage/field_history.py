"""Reads `field_history`: what a product's fields were at some moment, and how they changed."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, literal_column, select, true

from steamstore.items import PAGE, UNKNOWN_TITLE, Kind, ProductKey
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.fields import FIELDS, fields_with, load_fields
from steamstore.storage.history_rules import HISTORIES, RELEASE, ChangeKind, decode, encode, history_name
from steamstore.storage.schema.history import field_history
from steamstore.storage.schema.products import PRODUCTS, Trait

_history = field_history.c
# The partial index of renamings matches a literal, but not a bound parameter.
IS_RENAMING = _history.change == literal_column(f"'{ChangeKind.RENAMED}'")


@dataclass(slots=True, kw_only=True)
class FieldChange:
    """The values have the field's type in `Product`. Those of `release` are text."""

    change: ChangeKind
    happened_at: datetime
    kind: Kind
    id: int
    field: str
    before: Any
    after: Any


def select_changes(*kinds_of_change: str) -> Select[*tuple[Any, ...]]:
    """The rows that are changes, by default of any kind. `change_of` reads one."""
    query = select(field_history).where(_history.change.is_not(None))
    return query.where(_history.change.in_(kinds_of_change)) if kinds_of_change else query


def change_of(row: Any) -> FieldChange:
    kind = Kind(row.kind)
    before, after = (_typed(kind, row.field, value) for value in (row.earlier_value, row.value))
    return FieldChange(
        change=ChangeKind(row.change),
        happened_at=row.valid_from,
        kind=kind,
        id=row.product_id,
        field=row.field,
        before=before,
        after=after,
    )


def timeline(connection: Connection, key: ProductKey) -> list[FieldChange]:
    """One product's changes, oldest first."""
    query = select_changes().filter_by(kind=key.kind.value, product_id=key.id)
    return list(map(change_of, connection.execute(query.order_by(_history.valid_from, _history.field))))


def values_as_of(
    connection: Connection,
    kind: Kind,
    ids: Collection[int],
    moment: datetime,
    names: Collection[str] | None = None,
) -> dict[int, Row]:
    """The plain values of the fields with a history, as stored at the moment: empty if not yet known.

    `names` leaves out other fields than those, but for the title.
    """
    wanted = {"title", *map(history_name, HISTORIES[kind] if names is None else names)}
    histories = [name for name in HISTORIES[kind] if name in wanted]
    query = select(*_history["product_id", "field", "valid_from", "source", "value"])
    query = query.where(
        _history.kind == kind.value, _history.is_shown == true(), _history.field.in_(histories)
    )
    rows = select_in(connection, query, _history.product_id, ids)
    shown: dict[int, dict[str, str]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: (row["valid_from"], row["source"] == PAGE, row["source"])):
        values = shown[row["product_id"]]
        if row["valid_from"] <= moment:
            values[row["field"]] = row["value"]
    shown |= _unrecorded_values(connection, kind, set(ids) - shown.keys(), moment)
    found: dict[int, Row] = {product_id: {} for product_id in ids}
    for product_id, row in found.items():
        for name in histories:
            row |= decode(kind, name, shown[product_id].get(name))
        row["title"] = row["title"] or UNKNOWN_TITLE
    return found


def last_confirmed(product: Row) -> datetime | None:
    """From when the values hold of a product that was stored by a release that kept no history."""
    day = product["listed_on"]
    moment: datetime | None = product["read_at"] or (day and datetime.combine(day, time()))
    return moment


def _unrecorded_values(
    connection: Connection, kind: Kind, ids: Collection[int], moment: datetime
) -> dict[int, dict[str, str]]:
    product = PRODUCTS[kind].c
    rows = select_in(connection, select(*product["id", "read_at", "listed_on"]), product.id, ids)
    known = [row["id"] for row in rows if (at := last_confirmed(row)) and at <= moment]
    values = load_fields(connection, kind, known, (each.name for each in fields_with(kind, Trait.HISTORY)))
    return {product_id: encode(kind, each) for product_id, each in values.items()}


def changed_since(kind: Kind, moment: datetime, until: datetime | None = None) -> Select[int]:
    """The ids of the products in which a field with a history took another value after the moment."""
    period: list[ColumnElement[bool]] = [_history.valid_from > moment]
    period += [_history.valid_from <= until] if until else []
    return select(_history.product_id).where(
        _history.kind == kind.value, _history.is_shown == true(), *period
    )


def known_since(connection: Connection, kind: Kind, product_id: int | None = None) -> dict[str, datetime]:
    """How far back each field's history goes: for one product, or else for the earliest of its kind."""
    query = select(_history.field, func.min(_history.valid_from)).where(_history.kind == kind.value)
    if product_id is not None:
        query = query.where(_history.product_id == product_id)
    first = dict(connection.execute(query.group_by(_history.field)).all())
    return {name: first[history_name(name)] for name in FIELDS[kind] if history_name(name) in first}


def _typed(kind: Kind, name: str, value: str) -> Any:
    values = decode(kind, name, value)
    if name == RELEASE:
        return values["release_text"] or values["release_date"].isoformat()
    return FIELDS[kind][name].typed(values[name])
