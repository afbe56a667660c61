"""The web application."""

from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware

from steamstore import __version__
from steamstore.config import Config
from steamstore.jobs import Jobs
from steamstore.storage.database import Database
from steamstore.storage.queries.cache import SearchCache
from steamstore.web import api, assets, monitoring, pages, problems
from steamstore.web.access import Authenticator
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
        generate_unique_id_function=lambda route: route.name,
        middleware=[Middleware(Gate, token=config.token), Middleware(GZipMiddleware, compresslevel=3)],
    )
    app.state.config, app.state.database, app.state.is_demo = config, database, is_demo
    app.state.jobs, app.state.submission_limit = Jobs(config, database), SubmissionLimit()
    app.state.authenticator = Authenticator(config.token, (module.router for module in PAGES))
    if config.search_cache:
        SearchCache(database, config).attach()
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
