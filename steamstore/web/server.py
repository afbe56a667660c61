"""The listening socket, and the server that answers on it."""

import errno
import os
import socket

import uvicorn
from fastapi import FastAPI

from steamstore.errors import InputError
from steamstore.text import cause
from steamstore.web.access import is_loopback


def listen(host: str, port: int, *, has_token: bool) -> socket.socket:
    host = host.strip().strip("[]")
    if not (has_token or is_loopback(host)):
        raise InputError(
            f"--host {host!r} is open to other machines: set STEAMSTORE_TOKEN to a long random secret"
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        if number == errno.EADDRINUSE:
            raise InputError(f"port {port} is already in use; choose another with --port") from None
        reason = os.strerror(number) if number > 0 else cause(error)
        raise InputError(f"cannot listen on {host} port {port}: {reason}") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_server(app: FastAPI) -> uvicorn.Server:
    # No access log: an address may hold the feed key, or a token put there by mistake.
    options = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(options)
