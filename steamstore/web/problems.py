"""Every refusal and failure as one clear sentence: JSON for scripts, a page for people."""

import logging
import re
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import parse_qsl, quote, urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from steamstore.errors import InputError, UnreachableError
from steamstore.items import ProductKey
from steamstore.jobs import JobStateError, TooManyJobsError, UnknownJobError
from steamstore.web.access import COOKIE
from steamstore.web.api.replies import Reply
from steamstore.web.rendering import render

logger = logging.getLogger(__name__)

EXPECTED = (HTTPException, RequestValidationError, InputError, UnreachableError)
MACHINE_PATHS = ("/api/", "/metrics", "/healthz", "/openapi.json")
_CREDENTIAL_NAME = re.compile("token|key|password|secret|auth", re.IGNORECASE)


class Problem(BaseModel):
    """Why a request was not served."""

    detail: str = Field(description="One sentence that names the cause.")


def unknown_product(key: ProductKey) -> HTTPException:
    return HTTPException(
        404, f"{key} is not in the catalogue. Once it is on the watch list, a crawl reads it."
    )


def explain(request: Request, error: Exception) -> Response:
    status, message, headers = _read(error)
    if request.scope["path"].startswith(MACHINE_PATHS) or request.app.state.authenticator.is_feed(request):
        return Reply({"detail": message}, status, headers)
    if status == HTTPStatus.UNAUTHORIZED:
        has_expired = COOKIE in request.cookies
        response = render(request, "sign_in.html", status, target=_target(request), has_expired=has_expired)
        if has_expired:
            response.delete_cookie(COOKIE)
    else:
        response = render(request, "problem.html", status, status=HTTPStatus(status), message=message)
    response.headers.update(headers)
    return response


def _target(request: Request) -> str:
    """Where to go after signing in: the page asked for or, for a form, the page that it was on."""
    path, query = request.scope["path"], request.scope["query_string"].decode(errors="replace")
    if request.method != "GET":
        path, _, query = re.sub(r"^\w+://[^/]*", "", request.headers.get("referer", "/")).partition("?")
    # A credential put in the address by mistake is never sent back.
    kept = [pair for pair in parse_qsl(query) if not _CREDENTIAL_NAME.search(pair[0])]
    return f"{quote(path, safe='/%')}?{urlencode(kept)}".rstrip("?")


def _describe(error: RequestValidationError) -> str:
    """Each bad parameter and what is wrong with it."""
    faults = []
    for fault in error.errors()[:5]:
        name = next((part for part in reversed(fault["loc"]) if isinstance(part, str)), "request")
        faults.append(f"{name[:60]}: {fault['msg'].removeprefix('Value error, ')}")
    return "; ".join(dict.fromkeys(faults))


def _read(error: Exception) -> tuple[int, str, Mapping[str, str]]:
    match error:
        case HTTPException():
            return error.status_code, error.detail, error.headers or {}
        case RequestValidationError():
            return 422, _describe(error), {}
        case UnknownJobError():
            return 404, str(error), {}
        case JobStateError():
            return 409, str(error), {}
        case TooManyJobsError():
            return 429, str(error), {"Retry-After": "60"}
        case InputError():
            return 422, str(error), {}
        case UnreachableError():
            # The cause names the database's host, and /healthz is open to anyone.
            logger.error("%s", error)
            return 503, "The database does not answer. The server's log has the cause.", {"Retry-After": "5"}
    return 500, "Something went wrong. The server's log has the cause.", {}
