"""What workers tell those who watch them."""

import json
from collections.abc import Mapping
from datetime import date
from itertools import chain
from typing import Any, cast

from steamstore.frontier.connection import Server
from steamstore.frontier.keys import key


class Fleet:
    def __init__(self, server: Server) -> None:
        self._server = server

    def report(self, worker: str, report: Mapping[str, object], seconds: float) -> None:
        keys = [key("workers"), key("workers", worker)]
        self._server.run("report", keys, worker, json.dumps(report), round(seconds * 1000))

    def leave(self, worker: str) -> None:
        self._server.delete(key("workers", worker))
        self._server.srem(key("workers"), worker)

    def workers(self) -> list[dict[str, Any]]:
        """The reports of the living, oldest worker first."""
        ids = [member.decode() for member in cast(set[bytes], self._server.smembers(key("workers")))]
        if not ids:
            return []
        reports = cast(list[bytes | None], self._server.mget([key("workers", worker) for worker in ids]))
        if dead := [worker for worker, report in zip(ids, reports, strict=True) if report is None]:
            self._server.srem(key("workers"), *dead)
        living = [json.loads(report) for report in reports if report]
        return sorted(living, key=lambda report: (report["started_at"], report["id"]))

    def count_ignored(self, day: date, links: Mapping[str, int]) -> None:
        if links:
            self._server.run("tally", [key(day, "ignored")], *chain.from_iterable(links.items()))

    def ignored(self, day: date) -> dict[str, int]:
        """Links outside the allowlist by path prefix, commonest first."""
        stored = cast(dict[bytes, bytes], self._server.hgetall(key(day, "ignored")))
        counts = ((prefix.decode(), int(count)) for prefix, count in stored.items())
        return dict(sorted(counts, key=lambda entry: -entry[1]))
