"""All use of pyravendb.

Its commands build the requests and read the replies, but they are sent from here: its own executor has no
time-out, turns emoji into U+FFFD, cannot be given a CA, and writes files into the working folder.
"""

import json
import logging
import re
import ssl
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import requests
from requests_pkcs12 import Pkcs12Adapter  # type: ignore[import-untyped]

from steamstore.config import Config
from steamstore.errors import InputError, SteamstoreError, UnreachableError, innermost
from steamstore.text import cause, printable, redact

# While the root logger has no handler, importing pyravendb points it at a file and sets it to DEBUG.
_placeholder = logging.NullHandler()
logging.root.addHandler(_placeholder)
try:
    from pyravendb.commands.commands_data import DeleteCommandData, PutCommandData
    from pyravendb.commands.raven_commands import BatchCommand, GetDocumentCommand, GetStatisticsCommand
    from pyravendb.connection.requests_helpers import ServerNode
    from pyravendb.data.document_conventions import DocumentConventions
    from pyravendb.raven_operations.server_operations import CreateDatabaseOperation
finally:
    logging.root.removeHandler(_placeholder)

CONNECT_SECONDS = 3
REPLY_SECONDS = 20
# Some servers garble the replies that they compress.
_HEADERS = {"Content-Type": "application/json; charset=utf-8", "Accept-Encoding": "identity"}

Document = dict[str, Any]


class MissingDatabaseError(SteamstoreError):
    """The server answers, but has no database of that name."""


class ConflictError(SteamstoreError):
    """Someone else wrote first."""


class RefusedError(SteamstoreError):
    """The server will not take what was sent."""


class RavenDB:
    """The configured database, on one node."""

    def __init__(self, config: Config, seconds: float = REPLY_SECONDS) -> None:
        url, database = config.ravendb_url, config.ravendb_database
        self.name = f"RavenDB database {database} at {redact(url)}"
        if not re.fullmatch(r"[A-Za-z0-9_.-]+", database):
            raise InputError(
                f"STEAMSTORE_RAVENDB_DATABASE may hold letters, digits, _, - and ., not {database!r}"
            )
        self._node = ServerNode(url, database)
        self._timeout = (min(CONNECT_SECONDS, seconds), seconds)
        self._verify = _checked_ca(config.ravendb_ca) if config.ravendb_ca else True
        self._session = requests.Session()
        if config.ravendb_certificate:
            _present(self._session, Path(config.ravendb_certificate).expanduser())

    def close(self) -> None:
        self._session.close()

    def create_database(self) -> None:
        try:
            self._send(CreateDatabaseOperation(self._node.database).get_command(DocumentConventions()))
        except ConflictError:
            return

    def count(self) -> int:
        return int(self._send(GetStatisticsCommand())["CountOfDocuments"])

    def load(self, ids: Sequence[str], *, metadata_only: bool = False) -> dict[str, Document]:
        """Those of the documents that exist."""
        reply = self._send(_GetMany(list(ids), metadata_only=metadata_only))
        found = reply["Results"] if reply else []
        return {name: document for name, document in zip(ids, found, strict=False) if document}

    def versions(self, ids: Sequence[str]) -> dict[str, str]:
        found = self.load(ids, metadata_only=True)
        return {name: document["@metadata"]["@change-vector"] for name, document in found.items()}

    def put(self, collection: str, documents: Mapping[str, Document], versions: Mapping[str, str]) -> None:
        """Write all or none, provided that each is still at its version, or still absent if it has none."""
        metadata = {"@collection": collection}
        puts = [_Put(name, versions.get(name, ""), dict(body), metadata) for name, body in documents.items()]
        self._send(BatchCommand(puts))

    def delete_starting_with(self, prefix: str) -> None:
        while found := self._send(_StartingWith(prefix))["Results"]:
            self._send(BatchCommand([DeleteCommandData(each["@metadata"]["@id"]) for each in found]))

    def _send(self, command: Any) -> Any:
        command.create_request(self._node)
        body = json.dumps(command.data, ensure_ascii=False).encode() if command.data else None
        try:
            response = self._session.request(
                command.method,
                command.url,
                params={"raft-request-id": command.raft_unique_request_id} if command.is_raft_request else {},
                data=body,
                headers=_HEADERS,
                timeout=self._timeout,
                verify=self._verify,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise UnreachableError(f"cannot reach {self.name}: {cause(innermost(error))}") from error
        if "Raven-Server-Version" in response.headers and response.status_code in {200, 201, 404}:
            return command.set_response(response if response.ok else None)
        raise self._failure(response)

    def _failure(self, response: requests.Response) -> SteamstoreError:
        try:
            reply = response.json()
            kind, message = str(reply["Type"]).rpartition(".")[2], str(reply["Message"])
        except (ValueError, LookupError, TypeError):
            kind, message = "", f"HTTP {response.status_code}, not in RavenDB's words"
        reason = printable(redact(message))[:300]
        # A new server is passive until its first database is created.
        if kind in {"DatabaseDoesNotExistException", "NodeIsPassiveException"}:
            return MissingDatabaseError(f"there is no {self.name}")
        if kind == "ConcurrencyException":
            return ConflictError(reason)
        if response.status_code == 413 or (kind and response.status_code in {400, 409, 500}):
            return RefusedError(f"{self.name} refused: {reason}")
        return UnreachableError(f"cannot use {self.name}: {reason}")


class _GetMany(GetDocumentCommand):  # type: ignore[misc]
    def create_request(self, server_node: Any) -> None:
        super().create_request(server_node)
        # pyravendb posts a long list of ids bare, where the server expects an object.
        if self.method == "POST":
            self.data = {"Ids": self.key_or_keys}


class _StartingWith(GetDocumentCommand):  # type: ignore[misc]
    def create_request(self, server_node: Any) -> None:
        # pyravendb has no command for this.
        query = f"startsWith={self.key_or_keys}&pageSize=1000&metadataOnly=true"
        self.url = f"{server_node.url}/databases/{server_node.database}/docs?{query}"


class _Put(PutCommandData):  # type: ignore[misc]
    def to_json(self) -> Document:
        # pyravendb leaves out the empty version, which means "must not exist yet".
        return {**super().to_json(), "ChangeVector": self.change_vector}


def _checked_ca(name: str) -> str:
    path = str(Path(name).expanduser())
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        raise InputError(f"STEAMSTORE_RAVENDB_CA must name a PEM file: {path}: {cause(error)}") from None
    return path


def _present(session: requests.Session, path: Path) -> None:
    """Use a client certificate in any of the forms that RavenDB hands out."""
    key = path.with_suffix(".key") if path.with_suffix(".key").exists() else path
    try:
        if path.suffix.lower() in {".pfx", ".p12"}:
            session.mount("https://", Pkcs12Adapter(pkcs12_filename=str(path)))
        else:
            # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(path, key, password="")
            session.cert = (str(path), str(key))
    except (OSError, ValueError) as error:
        raise InputError(
            "STEAMSTORE_RAVENDB_CERTIFICATE must name a .pfx file, or a PEM file with its key in or beside "
            f"it, with no password: {path}: {cause(error)}"
        ) from None
