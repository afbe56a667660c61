"""The API's reference, drawn from its OpenAPI document."""

import json
import re
import shlex
from collections import defaultdict
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from steamstore.web.rendering import render

router = APIRouter()

Schema = dict[str, Any]

# For the names that many routes share. Any other field gives its own, with `examples=[...]`.
_SHARED_EXAMPLES = {"tag": "Puzzle", "max_price": "19.99", "since": "30d", "product": "app/620"}


@dataclass(frozen=True)
class Example:
    method: str
    address: str
    body: object

    def as_curl(self, origin: str, *, has_token: bool) -> str:
        words = ["curl", origin + self.address]
        if self.method != ("GET" if self.body is None else "POST"):
            words[1:1] = ["-X", self.method]
        if self.body is not None:
            words += ["--json", json.dumps(self.body)]
        return shlex.join(words) + (' -H "Authorization: Bearer $STEAMSTORE_TOKEN"' if has_token else "")


@router.get("/docs")
def reference(request: Request) -> Response:
    document = request.app.openapi()
    schemas = document["components"]["schemas"]
    groups = defaultdict(list)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            example = _example_of(method.upper(), path, operation, schemas)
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


def _example_of(method: str, path: str, operation: Schema, schemas: dict[str, Schema]) -> Example:
    """With every required field, and the optional ones that have an example."""

    def value(name: str, schema: Schema) -> Any:
        schema = schemas.get(schema.get("$ref", "").rpartition("/")[2], schema)
        if examples := schema.get("examples") or schema.get("enum"):
            return examples[0]
        if name in _SHARED_EXAMPLES:
            return _SHARED_EXAMPLES[name]
        if "properties" in schema:
            return values(schema["properties"], schema.get("required", []))
        if "anyOf" in schema:
            return value(name, schema["anyOf"][0])
        if "items" in schema:
            return [value(name, schema["items"])]
        return {"integer": 1, "number": 1, "boolean": True, "object": {}}.get(schema.get("type", ""), name)

    def values(fields: dict[str, Schema], required: list[str]) -> dict[str, Any]:
        wanted = {*required, *_SHARED_EXAMPLES}
        return {
            name: value(name, each) for name, each in fields.items() if name in wanted or "examples" in each
        }

    parameters = operation.get("parameters", [])
    required = [each["name"] for each in parameters if each["required"]]
    given = values({each["name"]: each["schema"] for each in parameters}, required)
    address = re.sub(r"{(\w+)}", lambda name: str(given.pop(name[1])), path)
    body = operation.get("requestBody", {}).get("content", {}).get("application/json")
    query = f"?{urlencode(given, doseq=True)}" if given else ""
    return Example(method, address + query, body and value("", body["schema"]))
