"""The backup file: a zip of JSON lines, whose comment is the SHA-256 of all the bytes before it."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from steamstore.backup.manifest import FORMAT, Manifest, SavedTable, as_text
from steamstore.errors import InputError
from steamstore.exports.atomic import replacing
from steamstore.storage.migrations import head
from steamstore.text import cause

MANIFEST = "manifest.json"
DIGEST_BYTES = 64
LONGEST_LINE_BYTES = 2**28
# Higher levels take much longer for a slightly smaller file.
COMPRESSION_LEVEL = 3


class BackupWriter:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive

    def add_table(self, name: str, batches: Iterable[Sequence[Sequence[Any]]]) -> int:
        """Returns the number of rows."""
        count = 0
        with self._archive.open(f"{name}.jsonl", "w", force_zip64=True) as member:
            for rows in batches:
                line = json.dumps(list(map(tuple, rows)), separators=(",", ":"), default=as_text)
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
def writing(path: Path) -> Iterator[BackupWriter]:
    """The file appears when it is complete."""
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


def _digests(path: Path) -> tuple[bytes, bytes]:
    """The digest that the file's bytes have, and the one that it ends with."""
    digest, left = hashlib.sha256(), path.stat().st_size - DIGEST_BYTES
    with path.open("rb") as file:
        while left > 0 and (block := file.read(min(left, 2**20))):
            digest.update(block)
            left -= len(block)
        return digest.hexdigest().encode(), file.read(DIGEST_BYTES)
