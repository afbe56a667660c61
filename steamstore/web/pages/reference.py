"""The API's reference, drawn from its OpenAPI document."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response

from steamstore.web.rendering import render

router = APIRouter()


@router.get("/docs")
def reference(request: Request) -> Response:
    document = request.app.openapi()
    groups = defaultdict(list)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            groups[operation.get("tags", ["other"])[0]].append((method.upper(), path, operation))
    schemas = document["components"]["schemas"]
    records = {name: schema for name, schema in schemas.items() if "properties" in schema}

    def spelt_out(schema: dict[str, Any]) -> dict[str, Any]:
        """A list of choices is shorter than a link to it."""
        name = schema.get("$ref", "").rpartition("/")[2]
        return schemas[name] if name and name not in records else schema

    return render(
        request, "reference.html", info=document["info"], groups=groups, records=records, spelt_out=spelt_out
    )
