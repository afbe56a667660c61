"""A request as Redis stores it: JSON, never a pickle."""

import json
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Self

# The JSON is flat, unless a key of the data would collide with the address. Then the data is under this key.
_NESTED = "steamstore_data"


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
    _member: str | None = field(default=None, init=False, repr=False, compare=False)

    def encode(self) -> str:
        data = {_NESTED: self.data} if "url" in self.data or _NESTED in self.data else self.data
        return json.dumps({"url": self.url, **data}, separators=(",", ":"))

    @classmethod
    def decode(cls, member: str | bytes) -> Self:
        data = json.loads(member)
        task = cls(data.pop("url"), data.get(_NESTED, data))
        task._member = member.decode() if isinstance(member, bytes) else member
        return task

    @property
    def member(self) -> str:
        """The text that Redis knows it by. A leased task keeps it, even if a spider changes its data."""
        return self._member or self.encode()

    def fingerprint(self) -> bytes:
        if self.identity == "":
            return b""
        return blake2b((self.identity or self.encode()).encode(), digest_size=10).digest()
