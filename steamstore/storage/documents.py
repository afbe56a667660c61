"""Keeps RavenDB in step with SQL, from any number of workers at once.

Each product has one document, built from SQL. A write sets `document_is_stale` on the product's row, and
it is cleared only when RavenDB has the document, so an outage or a dead worker loses nothing.

A document leaves out values such as when the product was last seen. Otherwise every scan and sweep would
make it stale.
"""

import logging
import random
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, false, func, select, true

from steamstore.backoff import Halving
from steamstore.items import Kind
from steamstore.storage.bulk import IDS_PER_STATEMENT, Row, chunks, select_in
from steamstore.storage.database import Database
from steamstore.storage.fields import FIELDS, Field, load_fields, offered_ids
from steamstore.storage.ravendb import ConflictError, MissingDatabaseError, RavenDB, RefusedError
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.products import PRODUCTS

logger = logging.getLogger(__name__)

BATCH_SIZE = 200
# Each worker picks one of this many batches at random, so two seldom build the same one.
BATCHES_TO_PICK_FROM = 25
RETRY_REFUSED_SECONDS = 600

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
                document[f"{offered}_ids"] = offered_ids(values[row["id"]]["offers"], offered)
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


class Projection:
    """Writes the stale documents to RavenDB."""

    def __init__(self, database: Database, ravendb: RavenDB) -> None:
        self._database = database
        self._ravendb = ravendb
        self._retry_at: dict[Kind, dict[int, float]] = {kind: {} for kind in Kind}
        self.written = 0

    @property
    def refused(self) -> list[str]:
        """The documents that RavenDB would not take. They stay stale, and are passed over for a while."""
        return [document_id(kind, each) for kind, ids in self._retry_at.items() for each in ids]

    def prepare(self) -> None:
        """Create RavenDB's database if it is missing, in which case every document is missing too."""
        try:
            self._ravendb.count()
        except MissingDatabaseError:
            self.mark_all_stale()
            self._ravendb.create_database()

    def mark_all_stale(self) -> None:
        for kind in Kind:
            after: int | None = -1
            while after is not None:
                after = self._database.write(_mark_stale_after, kind, after)

    def write_some(self) -> bool:
        """Write a batch of each kind, and say whether there was any to write."""
        batches = {kind: ids for kind in Kind if (ids := self._pick(kind))}
        for kind, ids in batches.items():
            try:
                self._write(kind, ids)
            except MissingDatabaseError:
                self.prepare()
        return bool(batches)

    def _pick(self, kind: Kind) -> Sequence[int]:
        now = time.monotonic()
        waiting = {each for each, moment in self._retry_at[kind].items() if moment > now}
        stale = self._database.read(_stale_ids, kind, BATCH_SIZE * BATCHES_TO_PICK_FROM + len(waiting))
        ids = [each for each in stale if each not in waiting]
        return random.choice(list(chunks(ids, BATCH_SIZE))) if ids else []

    def _write(self, kind: Kind, ids: Sequence[int]) -> None:
        # Versions are read before SQL. Whatever is written after that makes this write fail, so an older
        # document never replaces a newer one, however long its request takes.
        versions = self._ravendb.versions([document_id(kind, each) for each in ids])
        built = self._database.read(build_documents, kind, ids)
        written, refusals = self._put(kind, built, versions)
        if written:
            self._database.write(_mark_written, kind, {each: built[each].revision for each in written})
            self.written += len(written)
        if len(refusals) == BATCH_SIZE:
            raise refusals[0]
        if refusals:
            logger.warning("%d of the documents must wait, as %s", len(refusals), refusals[0])

    def _put(
        self, kind: Kind, built: Mapping[int, Built], versions: Mapping[str, str]
    ) -> tuple[list[int], list[RefusedError]]:
        """Return the ids written, and the refusal of each document that RavenDB would not take."""
        written: list[int] = []
        refusals = []
        for part in (parts := Halving(list(built))):
            documents = {document_id(kind, each): built[each].document for each in part}
            try:
                self._ravendb.put(collection_of(kind), documents, versions)
            except ConflictError:
                continue
            except RefusedError as error:
                if not parts.split(part):
                    self._retry_at[kind][part[0]] = time.monotonic() + RETRY_REFUSED_SECONDS
                    refusals.append(error)
                continue
            written += part
        for each in written:
            self._retry_at[kind].pop(each, None)
        return written, refusals


def count_stale(connection: Connection) -> int:
    return sum(
        connection.execute(select(func.count()).where(table.c.document_is_stale == true())).scalar_one()
        for table in PRODUCTS.values()
    )


def _stale_ids(connection: Connection, kind: Kind, limit: int) -> Sequence[int]:
    table = PRODUCTS[kind]
    query = select(table.c.id).where(table.c.document_is_stale == true()).order_by(table.c.id).limit(limit)
    return connection.scalars(query).all()


def _set_stale(connection: Connection, kind: Kind, ids: Sequence[int], *, is_stale: bool) -> None:
    table = PRODUCTS[kind]
    if ids:
        connection.execute(table.update().where(table.c.id.in_(ids)).values(document_is_stale=is_stale))


def _mark_written(connection: Connection, kind: Kind, revisions: Mapping[int, int]) -> None:
    """Clear `document_is_stale`, except on rows that have changed since their documents were built."""
    table = PRODUCTS[kind]
    # This update locks the rows, so the revisions read next hold until the commit.
    _set_stale(connection, kind, sorted(revisions), is_stale=False)
    rows = select_in(connection, select(table.c.id, table.c.revision), table.c.id, revisions)
    moved = [row["id"] for row in rows if row["revision"] != revisions[row["id"]]]
    _set_stale(connection, kind, moved, is_stale=True)


def _mark_stale_after(connection: Connection, kind: Kind, after: int) -> int | None:
    """Mark a few rows, so that a running crawl never waits long, and return the last one's id."""
    table = PRODUCTS[kind]
    query = select(table.c.id).where(table.c.document_is_stale == false(), table.c.id > after)
    ids = connection.scalars(query.order_by(table.c.id).limit(IDS_PER_STATEMENT)).all()
    _set_stale(connection, kind, ids, is_stale=True)
    return ids[-1] if ids else None
