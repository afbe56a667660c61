"""What every endpoint shares: JSON encoding, and warnings about unknown query parameters."""

import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel

from steamstore.catalogue.records import to_json
from steamstore.text import did_you_mean

MAX_WARNINGS = 10


class JsonReply(JSONResponse):
    """Encoded as in exports. FastAPI's own encoding would leave times without their zone."""

    def render(self, content: Any) -> bytes:
        return to_json(content).encode(errors="replace")


class WarningRoute(APIRoute):
    """Ignores unknown query parameters, and lists them under `warnings` in a JSON object reply."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = [name for field in self.dependant.query_params for name in _names(field)]

        async def handle_and_warn(request: Request) -> Response:
            response = await handle(request)
            unknown = [name for name in request.query_params if name not in known][:MAX_WARNINGS]
            if not unknown or response.media_type != JsonReply.media_type or response.body[:1] != b"{":
                return response
            warnings = [
                f"Ignored the unknown parameter {each[:40]!r}{did_you_mean(each, known)}" for each in unknown
            ]
            response.body = JsonReply(json.loads(bytes(response.body)) | {"warnings": warnings}).body
            response.headers["Content-Length"] = str(len(response.body))
            return response

        return handle_and_warn


def _names(field: Any) -> list[str]:
    """A parameter is one name, or a model with a name for each of its fields."""
    shape = field.field_info.annotation
    return (
        list(shape.model_fields)
        if isinstance(shape, type) and issubclass(shape, BaseModel)
        else [field.alias]
    )
