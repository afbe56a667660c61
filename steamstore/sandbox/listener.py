"""A small HTTP server on loopback, which can also break the protocol on purpose."""

import socket
import socketserver
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import parse_qsl

from steamstore.sandbox.messages import Headers, Reply, Request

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
