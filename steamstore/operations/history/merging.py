"""Merges a file's past prices into `prices`, and takes an import out again.

The whole file is read first, into a temporary database that sorts it. It is then merged a few products to a
transaction, so that no crawl waits long. Each row added is listed in `imported_prices`, and an import that
does not complete is taken out by that list.
"""

import sqlite3
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout
from sqlalchemy import Connection, select

from steamstore.config import Config
from steamstore.errors import InputError, SteamstoreError
from steamstore.items import Kind
from steamstore.operations.history.reading import ROWS_PER_READ, HistoryReader, PastPrice
from steamstore.storage.bulk import (
    Row,
    delete_rows,
    insert_dicts,
    insert_rows,
    select_in,
    update_in,
    update_rows,
)
from steamstore.storage.database import Database
from steamstore.storage.imported import IMPORT
from steamstore.storage.lowest import recompute_lowest
from steamstore.storage.schema.columns import NAME_LENGTH, fit
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.imports import history_imports, imported_prices
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.writes.price_rules import SALE_GAP
from steamstore.storage.writes.registry import lock
from steamstore.storage.writes.revisions import note_revised, recording_revisions
from steamstore.text import cause

ROWS_PER_TRANSACTION = 2000
PRODUCTS_PER_TRANSACTION = 200
MAX_ROWS_PER_HISTORY = 50_000
# SQLite does not queue its writers, so a crawl gets its turn only if we pause.
PAUSE_SECONDS = 0.03
# Bare digits this many times the highest price that we know were probably meant as hundredths.
IMPLAUSIBLE_FACTOR = 5

_SECOND = timedelta(seconds=1)
_KEY = prices.primary_key.columns.keys()
_series, _moment = itemgetter("product_id", "country"), itemgetter("valid_from")
_staged = sa.Table(
    "staged",
    sa.MetaData(),
    *(sa.Column(column.name, column.type) for column in prices.c if column.name != "source"),
    sa.Column("may_be_hundredths", sa.Boolean),
    sa.Column("place", sa.Unicode),
)


class Outcome(Enum):
    """What became of a row of the file."""

    ADDED = auto()
    WAITING = auto()
    """Added, for a product that we have not priced in that country yet."""
    KNOWN = auto()
    TOO_NEW = auto()
    """From after we last saw the product's price."""
    REFUSED = auto()


# Takes a row's place and the reason.
Refuse = Callable[[str, str], None]
_Verdicts = list[tuple[str, Outcome | str]]


def import_history(
    database: Database, config: Config, file: Path, reader: HistoryReader, refuse: Refuse
) -> Counter[Outcome]:
    counts: Counter[Outcome] = Counter()

    def count(place: str, verdict: Outcome | str) -> None:
        if isinstance(verdict, str):
            refuse(place, verdict)
        counts[Outcome.REFUSED if isinstance(verdict, str) else verdict] += 1

    def readable() -> Iterator[tuple[object, ...]]:
        for place, price in reader.read(file):
            if isinstance(price, InputError):
                count(place, str(price))
            else:
                yield *price, place

    with _only_import(config), _sorted(readable()) as histories:
        last = database.read(_last_import)
        if last and not last["is_complete"]:
            _take_out(database, config, last["id"])
        record: Row = {"id": last["id"] + 1 if last else 1, "file_name": fit(file.name, NAME_LENGTH)}
        database.write(insert_dicts, history_imports, [record | {"is_complete": False}])
        try:
            for kind, batch in _batches(histories):
                for verdict in database.write(_merge, record["id"], kind, batch, config.clock.now()):
                    count(*verdict)
                time.sleep(PAUSE_SECONDS)
        except BaseException:
            _take_out(database, config, record["id"])
            raise
        if counts[Outcome.ADDED] or counts[Outcome.WAITING]:
            database.write(update_rows, history_imports, [record | {"is_complete": True}])
        else:
            database.write(delete_rows, history_imports, [record])
    return counts


def undo_import(database: Database, config: Config, file: Path | None) -> tuple[str, int]:
    """Only the last, as it left out what earlier ones had. Returns its file's name and how many rows went."""
    with _only_import(config):
        if not (last := database.read(_last_import)):
            raise InputError("there is no import to undo")
        if file and fit(file.name, NAME_LENGTH) != last["file_name"]:
            raise InputError(f"imports are undone from the last, which was of {last['file_name']}")
        return last["file_name"], _take_out(database, config, last["id"])


@contextmanager
def _only_import(config: Config) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(config.data_dir / "history.lock", blocking=False))
        except Timeout:
            raise SteamstoreError("another import is running: wait for it to end") from None
        yield


def _last_import(connection: Connection) -> Row | None:
    row = connection.execute(select(history_imports).order_by(history_imports.c.id.desc()).limit(1)).first()
    return row._asdict() if row else None


@contextmanager
def _sorted(rows: Iterator[tuple[object, ...]]) -> Iterator[Iterator[list[Row]]]:
    """Reads all the rows, and gives those of each product and country, oldest first."""
    # SQLite keeps a database with no name on disk, and removes it by itself.
    engine = sa.create_engine("sqlite://", creator=lambda: sqlite3.connect(""))
    try:
        with engine.connect() as connection:
            _staged.create(connection)
            while some := list(islice(rows, ROWS_PER_READ)):
                insert_rows(connection, _staged, some, (*PastPrice._fields, "place"))
            found = connection.execute(select(_staged).order_by(*_staged.c[tuple(_KEY)]))
            names = list(found.keys())
            yield (
                [dict(zip(names, row, strict=True)) for row in islice(history, MAX_ROWS_PER_HISTORY + 1)]
                for _, history in groupby(found, itemgetter(0, 1, 2))
            )
    except sa.exc.OperationalError as error:
        raise SteamstoreError(f"cannot sort the file in the temporary folder: {cause(error)}") from None
    finally:
        engine.dispose()


def _batches(histories: Iterable[list[Row]]) -> Iterator[tuple[Kind, list[list[Row]]]]:
    for kind, of_kind in groupby(histories, lambda rows: Kind(rows[0]["kind"])):
        batch: list[list[Row]] = []
        for rows in of_kind:
            if len(rows) > MAX_ROWS_PER_HISTORY:
                name = "{kind}/{product_id} in {country}".format(**rows[0])
                raise InputError(f"the file has over {MAX_ROWS_PER_HISTORY:,} prices of {name}")
            if len(batch) == PRODUCTS_PER_TRANSACTION or sum(map(len, batch)) >= ROWS_PER_TRANSACTION:
                yield kind, batch
                batch = []
            batch.append(rows)
        yield kind, batch


def _merge(
    connection: Connection, import_id: int, kind: Kind, batch: list[list[Row]], now: datetime
) -> _Verdicts:
    if not connection.scalar(select(history_imports.c.id).filter_by(id=import_id)):
        raise SteamstoreError("another machine began or undid an import meanwhile: import the file again")
    ids = {rows[0]["product_id"] for rows in batch}
    lock(connection, kind, ids)
    stored = defaultdict(list)
    query = select(prices).filter_by(kind=kind.value).order_by(prices.c.valid_from)
    for row in select_in(connection, query, prices.c.product_id, ids):
        stored[_series(row)].append(row)
    query = select(current_prices).filter_by(kind=kind.value)
    states = select_in(connection, query, current_prices.c.product_id, ids)
    seen_at = {_series(row): row["seen_at"] or row["valid_from"] for row in states}
    added: list[Row] = []
    listed = []
    verdicts: _Verdicts = []
    for rows in batch:
        history = _History(stored[_series(rows[0])], seen_at.get(_series(rows[0])))
        for _, same_moment in groupby(rows, _moment):
            first, *others = group = list(same_moment)
            if all(_is_same(first, other) for other in others):
                verdicts += [(row["place"], history.offer(row)) for row in group]
            else:
                verdicts += [
                    (row["place"], "another row gives another price for the same moment") for row in group
                ]
        returning = history.return_to_observed()
        added += history.added
        listed += [(*itemgetter(*_KEY)(row), import_id, row is returning) for row in history.added]
    insert_dicts(connection, prices, added)
    insert_rows(connection, imported_prices, listed)
    _update_dependents(connection, kind, added, now)
    return verdicts


class _History:
    """One product's prices in one country, which takes the file's rows oldest first."""

    def __init__(self, stored: list[Row], seen_at: datetime | None) -> None:
        self._rows = stored
        self._observed = [row for row in stored if row["source"] != IMPORT]
        self._last_seen = seen_at if self._observed else None
        self._highest = max((row["regular"] or 0 for row in self._observed), default=0)
        self.added: list[Row] = []

    def offer(self, row: Row) -> Outcome | str:
        """Add the row if it says something new. A text is the reason to refuse it."""
        at = row["valid_from"]
        before, _ = _around(self._rows, at)
        if before and _is_same(row, before):
            return Outcome.KNOWN
        if before and before["valid_from"] == at:
            return "another price is stored for the same moment"
        if self._last_seen and at >= self._observed[0]["valid_from"] and at >= self._last_seen - _SECOND:
            return Outcome.TOO_NEW
        ours, our_next = _around(self._observed, at)
        if ours and our_next and _is_same(row, our_next) and our_next["valid_from"] - at <= SALE_GAP:
            # The same change, which the other crawl came to first.
            return Outcome.KNOWN
        currency = (ours or our_next or row)["currency"] or row["currency"]
        if ours and row["final"] and row["currency"] != currency:
            return f"it is in {row['currency']}, and we saw {currency} then"
        is_implausible = 0 < IMPLAUSIBLE_FACTOR * self._highest <= (row["final"] or 0)
        if row["may_be_hundredths"] and is_implausible and row["currency"] == currency:
            return f"{row['final'] // 100} is far above our prices, and may be hundredths: write two decimals"
        if not row["final"] and before:
            # Free is the same in every currency, and a change of currency would restart the lowest price.
            row = row | {"currency": before["currency"] or row["currency"]}
        self._add(row | {"regular": row["final"] if row["regular"] is None else row["regular"]})
        return Outcome.ADDED if self._observed else Outcome.WAITING

    def return_to_observed(self) -> Row | None:
        """A row holds until the next, so the history must end in our last price. Gives that final row."""
        if not (self.added and self._last_seen):
            return None
        if not _is_same(self._rows[-1], self._observed[-1]):
            self._add(self._observed[-1] | {"valid_from": self._last_seen - _SECOND})
        return self._rows[-1]

    def _add(self, row: Row) -> None:
        row = {name: row.get(name) for name in prices.c.keys()} | {"source": IMPORT}  # noqa: SIM118
        self._rows.insert(bisect_right(self._rows, row["valid_from"], key=_moment), row)
        self.added.append(row)


def _around(rows: list[Row], at: datetime) -> tuple[Row | None, Row | None]:
    """The row in force at the moment, and the next."""
    place = bisect_right(rows, at, key=_moment)
    return rows[place - 1] if place else None, rows[place] if place < len(rows) else None


def _is_same(row: Row, other: Row) -> bool:
    if row["final"] != other["final"] or (row["final"] and row["currency"] != other["currency"]):
        return False
    ends = row["sale_ends_at"], other["sale_ends_at"]
    is_another_sale = all(ends) and min(ends) < max(row["valid_from"], other["valid_from"]) < max(ends)
    return row["regular"] in (None, other["regular"]) and not is_another_sale


def _update_dependents(connection: Connection, kind: Kind, rows: Collection[Row], now: datetime) -> None:
    """Takes the rows that were added or deleted, in order."""
    ids = {row["product_id"] for row in rows}
    recompute_lowest(connection, kind, ids)
    update_in(connection, PRODUCTS[kind].c.id, ids, {"document_is_stale": True})
    # An export gives a history from its first revised row on.
    with recording_revisions(connection, now):
        note_revised(connection, (next(history) for _, history in groupby(rows, _series)))


def _take_out(database: Database, config: Config, import_id: int) -> int:
    # Marked first, so that the next import finishes an undo that is cut short.
    database.write(update_rows, history_imports, [{"id": import_id, "is_complete": False}])
    count = 0
    for kind in Kind:
        first_id = 0
        while ids := database.read(_imported_ids, import_id, kind, first_id):
            count += database.write(_delete, import_id, kind, ids, config.clock.now())
            first_id = max(ids) + 1
            time.sleep(PAUSE_SECONDS)
    database.write(delete_rows, history_imports, [{"id": import_id}])
    return count


def _imported_ids(connection: Connection, import_id: int, kind: Kind, first_id: int) -> set[int]:
    product_id = imported_prices.c.product_id
    query = select(product_id).filter_by(import_id=import_id, kind=kind.value).where(product_id >= first_id)
    return set(connection.scalars(query.order_by(product_id).limit(ROWS_PER_TRANSACTION)))


def _delete(connection: Connection, import_id: int, kind: Kind, ids: set[int], now: datetime) -> int:
    lock(connection, kind, ids)
    query = select(imported_prices).filter_by(import_id=import_id, kind=kind.value)
    rows = select_in(
        connection, query.order_by(*imported_prices.primary_key), imported_prices.c.product_id, ids
    )
    is_listed = [prices.c[name] == sa.bindparam(name) for name in _KEY]
    if keys := [{name: row[name] for name in _KEY} for row in rows]:
        connection.execute(prices.delete().filter_by(source=IMPORT).where(*is_listed), keys)
    delete_rows(connection, imported_prices, rows)
    _update_dependents(connection, kind, rows, now)
    return len(rows)
