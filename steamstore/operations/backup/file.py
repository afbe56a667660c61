"""Writes and reads the backup file.

It is a zip with a manifest and one file of JSON lines for each table. The zip's comment is the SHA-256
of all the bytes before it.
"""

import hashlib
import json
import sqlite3
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import sqlalchemy as sa
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.schema import CreateTable

from steamstore import __version__
from steamstore.catalogue.exports.output import replacing
from steamstore.errors import InputError, SteamstoreError
from steamstore.storage.bulk import insert_rows
from steamstore.storage.database import Database
from steamstore.storage.migrations import head
from steamstore.storage.schema.columns import LONG_TEXT, MOMENT
from steamstore.storage.schema.declared import declared_tables
from steamstore.storage.schema.operating import data_origin
from steamstore.text import cause

FORMAT = 1
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]

# Each is named after the Python type of its values.
_SQL_TYPES: dict[str, Any] = {
    "int": sa.BigInteger,
    "float": sa.Double,
    "bool": sa.Boolean,
    "str": LONG_TEXT,
    "bytes": sa.LargeBinary,
    "date": sa.Date,
    "datetime": MOMENT,
}
_FROM_TEXT: dict[str, Callable[[str], object]] = {
    "bytes": b64decode,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}

MANIFEST = "manifest.json"
DIGEST_BYTES = 64
LONGEST_LINE_BYTES = 2**28
# Higher levels take much longer for a slightly smaller file.
COMPRESSION_LEVEL = 3

ROWS_A_LINE = 500


class SavedColumn(BaseModel):
    name: Name
    type: Literal["int", "float", "bool", "str", "bytes", "date", "datetime"]
    length: int | None
    is_generated: bool
    """Whether the database numbers new rows in this column."""

    def declared(self) -> sa.Column[Any]:
        sql_type = sa.Unicode(self.length) if self.type == "str" and self.length else _SQL_TYPES[self.type]
        return sa.Column(self.name, sql_type, primary_key=self.is_generated)


class SavedTable(BaseModel):
    name: Name
    columns: list[SavedColumn]
    rows: int

    @classmethod
    def of(cls, table: sa.Table, rows: int) -> Self:
        columns = [
            {
                "name": column.name,
                "type": column.type.python_type.__name__,
                "length": getattr(column.type, "length", None),
                "is_generated": column is table.autoincrement_column,
            }
            for column in table.c
        ]
        return cls.model_validate({"name": table.name, "columns": columns, "rows": rows})

    def declared(self) -> sa.Table:
        return sa.Table(self.name, sa.MetaData(), *(column.declared() for column in self.columns))

    def decode(self, rows: list[list[Any]]) -> list[list[Any]]:
        """Undo `_as_text`, in place."""
        for place, column in enumerate(self.columns):
            if from_text := _FROM_TEXT.get(column.type):
                for row in rows:
                    row[place] = None if row[place] is None else from_text(row[place])
        return rows


class Manifest(BaseModel):
    format: int
    steamstore: str
    revision: Annotated[str, Field(pattern=r"^[0-9]{4}$")]
    made_at: datetime
    database: str | None = None
    """The identity of the database that it was taken from, if that had one."""
    tables: list[SavedTable]
    """Each comes after those that it refers to."""

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables)


class BackupWriter:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive

    def add_table(self, name: str, batches: Iterable[Sequence[Sequence[Any]]]) -> int:
        """Returns the number of rows."""
        count = 0
        with self._archive.open(f"{name}.jsonl", "w", force_zip64=True) as member:
            for rows in batches:
                line = json.dumps(list(map(tuple, rows)), separators=(",", ":"), default=_as_text)
                member.write(f"{line}\n".encode())
                count += len(rows)
        return count

    def add_manifest(self, manifest: Manifest) -> None:
        self._archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))


class BackupReader:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._name = archive.filename
        with self._refusing(), archive.open(MANIFEST) as member:
            facts = json.loads(member.read(LONGEST_LINE_BYTES))
            if facts["format"] > FORMAT or facts["revision"] > head():
                raise InputError(f"{self._name} was made by a newer steamstore: upgrade this one")
            self.manifest = Manifest.model_validate(facts)

    def batches(self, table: SavedTable) -> Iterator[list[list[Any]]]:
        count = 0
        with self._refusing(), self._archive.open(f"{table.name}.jsonl") as member:
            while line := member.readline(LONGEST_LINE_BYTES):
                rows = table.decode(json.loads(line))
                count += len(rows)
                yield rows
            if count != table.rows:
                raise ValueError(f"{table.name} has {count:,} rows of {table.rows:,}")

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (BadZipFile, zlib.error, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{self._name} is not a sound backup: {cause(error)}") from error


@contextmanager
def writing(path: Path, check: Callable[[Path], None] = lambda _: None) -> Iterator[BackupWriter]:
    """The file appears when it is complete, and has passed `check`."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device: name a file, such as steamstore.zip")
    # If the folder cannot be made, the next line says why.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=COMPRESSION_LEVEL) as archive:
            archive.comment = bytes(DIGEST_BYTES)
            yield BackupWriter(archive)
        file.seek(-DIGEST_BYTES, 2)
        file.write(_digests(Path(file.name))[0])
        file.flush()
        check(Path(file.name))


@contextmanager
def reading(path: Path) -> Iterator[BackupReader]:
    """Every byte is verified first."""
    try:
        found, stated = _digests(path)
        if found != stated:
            raise BadZipFile
        archive = ZipFile(path)
    except BadZipFile:
        raise InputError(f"{path} is cut short, altered, or not a backup: its checksum is wrong") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    with archive:
        yield BackupReader(archive)


def identity_of(database: Database) -> str | None:
    """Its address is a part of it, so that a copy of the database is not taken for the original."""
    key = database.read(lambda connection: connection.scalar(select(data_origin.c.identity_key)))
    return hashlib.sha256(f"{key} {database.name}".encode()).hexdigest()[:32] if key else None


def back_up(database: Database, path: Path, now: datetime) -> Manifest:
    if database.file and path.exists() and path.samefile(database.file):
        raise InputError(f"{path} is the database itself: name another file")
    # A damaged file can yield too few rows without any error.
    database.check_integrity()
    identity, tables = identity_of(database), []
    with writing(path, check=_try_restoring) as backup, database.snapshot() as connection:
        for table in declared_tables():
            # In key order, in which the rows also load fastest.
            query = select(table).order_by(*table.primary_key).execution_options(yield_per=ROWS_A_LINE)
            with connection.execute(query) as rows:
                tables.append(SavedTable.of(table, backup.add_table(table.name, rows.partitions())))
        manifest = Manifest(
            format=FORMAT,
            steamstore=__version__,
            revision=head(),
            made_at=now,
            database=identity,
            tables=tables,
        )
        backup.add_manifest(manifest)
    return manifest


def _try_restoring(path: Path) -> None:
    """Load each table, with its constraints, into a temporary database that SQLite removes by itself."""
    scratch = sa.create_engine("sqlite://", creator=lambda: sqlite3.connect(""), poolclass=sa.NullPool)
    try:
        with reading(path) as backup:
            for table, saved in zip(declared_tables(), backup.manifest.tables, strict=True):
                with scratch.begin() as connection:
                    connection.execute(CreateTable(table))
                    for index in (each for each in table.indexes if each.unique):
                        index.create(connection)
                    for rows in backup.batches(saved):
                        insert_rows(connection, table, rows)
    except (sa.exc.DBAPIError, InputError) as error:
        raise SteamstoreError(f"no backup was written, as a trial restore failed: {cause(error)}") from error


def _as_text(value: object) -> str:
    """The form of a value that JSON has no type for."""
    return b64encode(value).decode() if isinstance(value, bytes) else str(value)


def _digests(path: Path) -> tuple[bytes, bytes]:
    """The digest that the file's bytes have, and the one that it ends with."""
    digest, left = hashlib.sha256(), path.stat().st_size - DIGEST_BYTES
    with path.open("rb") as file:
        while left > 0 and (block := file.read(min(left, 2**20))):
            digest.update(block)
            left -= len(block)
        return digest.hexdigest().encode(), file.read(DIGEST_BYTES)
