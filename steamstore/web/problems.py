"""Every refusal and failure as one clear sentence: JSON for scripts, a page for people."""

import logging
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from steamstore.errors import DamagedDatabaseError, InputError, UnreachableError
from steamstore.items import ProductKey
from steamstore.jobs import JobStateError, TooManyJobsError, UnknownJobError
from steamstore.web.access import COOKIE
from steamstore.web.api.replies import JsonReply
from steamstore.web.rendering import render

logger = logging.getLogger(__name__)

EXPECTED = (HTTPException, RequestValidationError, InputError, UnreachableError, DamagedDatabaseError)
MACHINE_PATHS = ("/api/", "/metrics", "/healthz", "/openapi.json")
MOST_FAULTS = 5
# By pydantic's type of error.
_REQUIREMENTS = {
    "int_parsing": "a whole number",
    "int_parsing_size": "a smaller number",
    "float_parsing": "a number",
    "bool_parsing": "true or false",
    "greater_than_equal": "at least {ge}",
    "less_than_equal": "at most {le}",
    "enum": "{expected}",
    "literal_error": "{expected}",
}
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
        return JsonReply({"detail": message}, status, headers)
    if status == HTTPStatus.UNAUTHORIZED:
        has_expired = COOKIE in request.cookies
        response = render(request, "sign_in.html", status, target=_target(request), has_expired=has_expired)
        if has_expired:
            response.delete_cookie(COOKIE)
    else:
        faults = error.errors()[:MOST_FAULTS] if isinstance(error, RequestValidationError) else []
        response = render(
            request,
            "problem.html",
            status,
            status=HTTPStatus(status),
            message=" ".join(dict.fromkeys(map(_in_plain_words, faults))) or message,
            bad_parameters=[_name(fault) for fault in faults if fault["loc"][0] == "query"],
        )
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
    faults = (f"{_name(fault)}: {_message(fault)}" for fault in error.errors()[:MOST_FAULTS])
    return "; ".join(dict.fromkeys(faults))


def _in_plain_words(fault: dict[str, Any]) -> str:
    """For a page. Scripts get the validator's own wording."""
    subject = f"The “{_name(fault)}” in this {'form' if fault['loc'][0] == 'body' else 'address'}"
    if fault["type"] == "value_error":
        return f"{subject} cannot be used: {_message(fault)}."
    if requirement := _REQUIREMENTS.get(fault["type"]):
        return (
            f"{subject} must be {requirement.format_map(fault.get('ctx', {}))}, not “{fault['input']!s:.40}”."
        )
    return f"{subject} {'is missing' if fault['type'] == 'missing' else 'cannot be used'}."


def _name(fault: dict[str, Any]) -> str:
    return next((part for part in reversed(fault["loc"]) if isinstance(part, str)), "request")[:60]


def _message(fault: dict[str, Any]) -> str:
    return str(fault["msg"]).removeprefix("Value error, ")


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
        case DamagedDatabaseError():
            logger.error("%s", error)
            return 503, f"The database is damaged. {error.advice}", {}
        case UnreachableError():
            # The cause names the database's host, and /healthz is open to anyone.
            logger.error("%s", error)
            return 503, "The database does not answer. The server's log has the cause.", {"Retry-After": "5"}
    return 500, "Something went wrong. The server's log has the cause.", {}
