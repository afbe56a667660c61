"""The API's reference, drawn from its OpenAPI document."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response

from steamstore.web.examples import example_of
from steamstore.web.rendering import render

router = APIRouter()


@router.get("/docs")
def reference(request: Request) -> Response:
    document = request.app.openapi()
    schemas = document["components"]["schemas"]
    groups = defaultdict(list)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            example = example_of(method.upper(), path, operation, schemas)
            groups[operation.get("tags", ["other"])[0]].append((path, operation, example))
    records = {name: schema for name, schema in schemas.items() if "properties" in schema}

    def spelt_out(schema: dict[str, Any]) -> dict[str, Any]:
        """A reference to a list of choices is replaced by the list, which is shorter than a link."""
        name = schema.get("$ref", "").rpartition("/")[2]
        return schemas[name] if name and name not in records else schema

    return render(
        request,
        "reference.html",
        info=document["info"],
        groups=groups,
        records=records,
        spelt_out=spelt_out,
        origin=str(request.base_url).rstrip("/"),
    )
