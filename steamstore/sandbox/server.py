"""Serves the store on loopback, from threads of the calling process."""

import socket
import socketserver
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Self
from urllib.parse import parse_qsl

from steamstore.errors import SteamstoreError
from steamstore.sandbox import routes
from steamstore.sandbox.catalogue import DEFAULT_APPS
from steamstore.sandbox.faults import Held
from steamstore.sandbox.messages import Handler, Headers, Reply, Request
from steamstore.sandbox.store import Store
from steamstore.text import cause

_MAX_LINE_BYTES = 1024 * 1024
_MAX_BODY_BYTES = 16 * 1024 * 1024
_MAX_HEADERS = 100


class Listener(socketserver.ThreadingTCPServer):
    """Serves from its creation until `stop()`. `errors` holds what `answer` has raised."""

    daemon_threads = True
    # On Windows the option would let two servers share a port.
    allow_reuse_address = sys.platform != "win32"
    request_queue_size = 512

    def __init__(
        self,
        port: int,
        answer: Callable[[Request], Reply],
        usual: Callable[[Request], Reply],
        *,
        is_api_host: bool,
    ) -> None:
        self.answer, self.usual, self.is_api_host = answer, usual, is_api_host
        self.connections: set[socket.socket] = set()
        self.errors: list[Exception] = []
        super().__init__(("127.0.0.1", port), _Connection)
        self.port: int = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=[0.02], name="sandbox", daemon=True).start()

    def get_request(self) -> tuple[socket.socket, object]:
        connection, address = super().get_request()
        self.connections.add(connection)
        return connection, address

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Connection(socketserver.StreamRequestHandler):
    server: Listener
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError):
            while (line := self.rfile.readline(_MAX_LINE_BYTES)) and self._serve(line):
                pass
        self.server.connections.discard(self.connection)

    def _serve(self, line: bytes) -> bool:
        """Returns whether the connection stays open."""
        try:
            request = self._read_request(line)
        except ValueError:
            self.connection.sendall(Reply(400).encode())
            return False
        try:
            reply = self.server.answer(request)
        except Exception as error:
            self.server.errors.append(error)
            reply = Reply(500)
        self.connection.sendall(reply.encode(head_only=request.method == "HEAD"))
        wants_close = (request.headers.get("connection") or "").lower() == "close"
        return reply.cut_after is None and not wants_close and line.rstrip().endswith(b"1.1")

    def _read_request(self, line: bytes) -> Request:
        method, target, _version = line.decode().split()
        headers = Headers()
        for _ in range(_MAX_HEADERS):
            if not (header := self.rfile.readline(_MAX_LINE_BYTES).decode("latin-1").strip()):
                break
            name, value = header.split(":", 1)
            headers[name.lower()] = value.strip()
        size = int(headers.get("content-length") or 0)
        if header or not 0 <= size <= _MAX_BODY_BYTES:
            raise ValueError("the request is too large")
        path, _, query = target.partition("?")
        return Request(
            method=method,
            path=path,
            query=dict(parse_qsl(query, keep_blank_values=True)),
            headers=headers,
            body=self.rfile.read(size),
            time=time.monotonic(),
            to_api_host=self.server.is_api_host,
            responder=self.server.usual,
        )


@dataclass(slots=True)
class _Override:
    prefix: str
    answer: Handler | Reply
    times: int | None


class Sandbox(Store):
    """`with Sandbox() as sandbox:` serves at `sandbox.url`.

    With `two_hosts`, the API is at `api_url` alone, and robots.txt forbids it there, as on Steam.
    """

    def __init__(
        self,
        apps: int = DEFAULT_APPS,
        *,
        seed: int = 0,
        today: date | None = None,
        plain: bool = False,
        port: int = 0,
        two_hosts: bool = False,
        api_port: int = 0,
    ) -> None:
        super().__init__(apps, seed=seed, today=today, plain=plain)
        self.hits: Counter[str] = Counter()
        self.api_hits: Counter[str] = Counter()
        self.requests: list[Request] = []
        self.delay = 0.0
        self.max_batch: int | None = None
        self.two_hosts = two_hosts
        self._ports = [port, api_port] if two_hosts else [port]
        self._overrides: list[_Override] = []
        self._lock = threading.Lock()
        self._listeners: list[Listener] = []

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._ports[0]}"

    @property
    def api_url(self) -> str:
        return f"http://127.0.0.1:{self._ports[-1]}"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.clear_overrides()
        self.stop()

    def start(self) -> None:
        """Starts to serve; after `stop()`, at the same addresses."""
        for place, port in enumerate(self._ports):
            try:
                listener = Listener(port, self._answer, self._usual_reply, is_api_host=place == 1)
            except (OSError, OverflowError) as error:
                self.stop()
                raise SteamstoreError(f"cannot listen on port {port}: {cause(error)}") from error
            self._listeners.append(listener)
            self._ports[place] = listener.port

    def stop(self) -> None:
        """Hangs up on every client. Raises the first error that a reply or an override raised."""
        listeners, self._listeners = self._listeners, []
        for listener in listeners:
            listener.stop()
        if errors := [error for listener in listeners for error in listener.errors]:
            raise errors[0]

    def override(self, path_prefix: str, answer: Handler | Reply, times: int | None = None) -> None:
        """Answers requests under the prefix on either host, or just the next few. The newest wins."""
        with self._lock:
            self._overrides.insert(0, _Override(path_prefix, answer, times))

    def clear_overrides(self) -> None:
        with self._lock:
            cleared, self._overrides = self._overrides, []
        for override in cleared:
            if isinstance(override.answer, Held):
                override.answer.release()

    def _usual_reply(self, request: Request) -> Reply:
        # With no day set, midnight may have passed since the last request.
        self.apply_changes()
        if request.to_api_host:
            return routes.answer_as_api(self, request, self.max_batch)
        answer = routes.answer_as_store if self.two_hosts else routes.answer
        return answer(self, request, self.url, self.max_batch)

    def _answer(self, request: Request) -> Reply:
        with self._lock:
            self.hits[request.path] += 1
            if request.to_api_host:
                self.api_hits[request.path] += 1
            self.requests.append(request)
            answer = self._take_override(request.path)
        if self.delay:
            time.sleep(self.delay)
        return (answer(request) if callable(answer) else answer) or request.usual_reply()

    def _take_override(self, path: str) -> Handler | Reply | None:
        for override in self._overrides:
            if override.times != 0 and path.startswith(override.prefix):
                if override.times is not None:
                    override.times -= 1
                return override.answer
        return None
