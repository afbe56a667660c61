"""A request as Redis stores it: JSON, never a pickle."""

import json
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Self


@dataclass(slots=True)
class Task:
    """What to download. Building one is far cheaper than building a Scrapy Request."""

    url: str
    """Relative to the spider's origin, or absolute."""
    data: dict[str, Any] = field(default_factory=dict)
    priority: int = 0
    """Higher goes first; within a million of zero."""
    identity: str | None = None
    """What makes two tasks the same, if not their address and data. The empty string is never filtered."""

    def encode(self) -> str:
        return json.dumps({"url": self.url, **self.data}, separators=(",", ":"))

    @classmethod
    def decode(cls, text: str | bytes) -> Self:
        data = json.loads(text)
        return cls(data.pop("url"), data)

    def fingerprint(self) -> bytes:
        if self.identity == "":
            return b""
        return blake2b((self.identity or self.encode()).encode(), digest_size=10).digest()
