"""HTTP requests and replies, as the sandbox and its overrides see them."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http.client import responses


@dataclass(frozen=True, slots=True)
class Reply:
    status: int = 200
    body: bytes | str = b""
    headers: Mapping[str, object] = field(default_factory=dict)
    cut_after: int | None = None
    """Hang up after this many bytes of the body. Below zero, send nothing at all."""

    @classmethod
    def json(cls, value: object) -> "Reply":
        return cls(200, json.dumps(value), {"Content-Type": "application/json; charset=UTF-8"})

    @classmethod
    def redirect(cls, location: str) -> "Reply":
        return cls(302, headers={"Location": location})

    @property
    def content(self) -> bytes:
        return self.body.encode() if isinstance(self.body, str) else self.body

    def encode(self, *, head_only: bool = False) -> bytes:
        if self.cut_after is not None and self.cut_after < 0:
            return b""
        content = self.content
        headers: dict[str, object] = {
            "Content-Type": "text/html; charset=UTF-8",
            "Content-Length": len(content),
        }
        headers |= {name.title(): value for name, value in self.headers.items()}
        lines = [f"HTTP/1.1 {self.status} {responses.get(self.status, 'Unknown')}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        return "\r\n".join([*lines, "", ""]).encode() + (b"" if head_only else content[: self.cut_after])


class Headers(dict[str, str]):
    """Stored in lower case, and found in any."""

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(name.lower())

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def get(self, name: str, default: str | None = None) -> str | None:  # type: ignore[override]
        return super().get(name.lower(), default)


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Headers
    body: bytes
    time: float
    """When it arrived, by `time.monotonic()`."""
    to_api_host: bool = False
    """Whether it came to the second of two hosts."""
    responder: Callable[["Request"], Reply] = field(repr=False)

    @property
    def cookies(self) -> dict[str, str]:
        pairs = (pair.strip().partition("=") for pair in (self.headers.get("cookie") or "").split(";"))
        return {name: value for name, _, value in pairs if name}

    def usual_reply(self) -> Reply:
        """What the store would answer with no override."""
        return self.responder(self)


Handler = Callable[[Request], Reply | None]
"""Returns None to let the store answer as usual."""
