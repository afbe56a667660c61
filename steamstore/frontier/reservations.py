"""Reservations of SQL rows: a valueless key each, which lives for the length of a lease."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from steamstore.frontier.connection import Server
from steamstore.frontier.keys import key
from steamstore.items import Kind


class Reserved(NamedTuple):
    looked_at: int
    ids: list[int]
    quarantined: list[int]
    poison: list[int]
    """Reserved like the rest, but only so that one worker records that they are given up on."""


class Reservations:
    def __init__(
        self, server: Server, kind: Kind, day: date, *, worker: str = "", seconds: float = 0
    ) -> None:
        self._server = server
        self._keys = [
            key("reservations", kind),
            key("reservations", kind, "holders"),
            key(day, kind, "row-deaths"),
        ]
        self._owner = (key("reserved", kind, ""), worker)
        self._length = round(seconds * 1000)

    def reserve(self, candidates: Sequence[int], count: int, *, allow_quarantined: bool = True) -> Reserved:
        """Reserve the first `count` candidates that are free."""
        arguments = (*self._owner, self._length, count, int(allow_quarantined), *candidates)
        looked_at, *groups = self._server.run("reserve", self._keys, *arguments)
        return Reserved(looked_at, *([int(member) for member in group] for group in groups))

    def renew(self, ids: Iterable[int]) -> None:
        self._extend(self._length, ids)

    def hand_back(self, ids: Iterable[int]) -> None:
        self._extend(0, ids)

    def count(self) -> int:
        """Live reservations of all workers."""
        return self._extend(0, ())

    def _extend(self, length: int, ids: Iterable[int]) -> int:
        return int(self._server.run("extend", self._keys[:2], *self._owner, length, *ids))
