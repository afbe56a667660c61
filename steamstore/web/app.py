"""The web application."""

import errno
import gc
import os
import socket

import uvicorn
from fastapi import Depends, FastAPI, Request
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware

from steamstore import __version__
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.jobs import Jobs
from steamstore.operations.settings import LiveConfig
from steamstore.storage.database import Database
from steamstore.text import cause
from steamstore.web import api, assets, monitoring, pages, problems
from steamstore.web.access import Authenticator, is_loopback
from steamstore.web.additions import Additions, modules_with_routes
from steamstore.web.gate import Gate
from steamstore.web.submissions import SubmissionLimit

MAX_BODY_BYTES = 64 * 1024

API = modules_with_routes(api)
PAGES = (*modules_with_routes(pages), assets)

_DESCRIPTION = (
    "Money in replies is an integer count of hundredths, in every currency. Times are UTC. "
    "If the server has a token, send it in the header 'Authorization: Bearer ...'."
)
_REFUSALS: dict[int | str, dict[str, object]] = {
    "4XX": {"model": problems.Problem, "description": "The request cannot be met as written."},
    503: {"model": problems.Problem, "description": "The database does not answer."},
}


async def _follow_settings(request: Request) -> None:
    state = request.app.state
    if (config := state.live_config.current()) is not state.config:
        state.config, state.jobs = config, Jobs(config, state.database)


def create_app(config: Config, database: Database, *, is_demo: bool = False) -> FastAPI:
    app = FastAPI(
        title="steamstore",
        version=__version__,
        description=_DESCRIPTION,
        # The stock pages load their code from a CDN.
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        responses=_REFUSALS,
        dependencies=[Depends(_follow_settings)],
        generate_unique_id_function=lambda route: route.name,
        middleware=[Middleware(Gate, token=config.token), Middleware(GZipMiddleware, compresslevel=3)],
    )
    app.state.config, app.state.database, app.state.is_demo = config, database, is_demo
    app.state.live_config = LiveConfig(config)
    app.state.jobs, app.state.submission_limit = Jobs(config, database), SubmissionLimit()
    routers = (module.router for module in PAGES)
    app.state.authenticator = Authenticator(config.token, routers, config.data_dir / "signed-out")
    # `steamstore up` puts its own here.
    app.state.supervisor = None
    app.state.additions = Additions(PAGES)
    for kind in (*problems.EXPECTED, Exception):
        app.add_exception_handler(kind, problems.explain)
    for module in API:
        app.include_router(module.router, prefix="/api")
    for module in PAGES:
        app.include_router(module.router, include_in_schema=False)
    app.include_router(monitoring.router)
    if config.token:
        document = app.openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return app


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
    # What is imported stays, and searching it for garbage would hold up a request by a tenth of a second.
    gc.freeze()
    return uvicorn.Server(options)
