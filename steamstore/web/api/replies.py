"""Records as JSON."""

from typing import Any

from fastapi.responses import JSONResponse

from steamstore.exports.jsonl_file import to_json


class Reply(JSONResponse):
    """Spelt as in exports. FastAPI's own encoding would leave times without their zone."""

    def render(self, content: Any) -> bytes:
        return to_json(content).encode(errors="replace")
