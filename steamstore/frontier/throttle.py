"""The request budget of one egress, shared by all its spiders and workers."""

import math
from copy import copy
from datetime import date
from typing import NamedTuple, Self

from steamstore.config import Config
from steamstore.frontier.connection import Server
from steamstore.frontier.keys import key

SEARCH_SHARE = 0.5
LONGEST_PAUSE_SECONDS = 3600
LONGEST_RETRY_AFTER_SECONDS = 86_400
MOST_SLOWDOWN = 32
# A slowdown halves in this many first pauses: half an hour by default.
RECOVERY_PAUSES = 30


class Turn(NamedTuple):
    paused: float
    """Seconds for which the egress is still paused. No turn is booked while it is."""
    wait: float
    slowdown: float


class Throttle:
    def __init__(self, server: Server, config: Config) -> None:
        self._server = server
        self._egress = config.egress
        self._key = key("budget", config.egress)
        self._first_pause = round(config.pause_seconds * 1000)
        self._half_life = RECOVERY_PAUSES * self._first_pause

    def of_host(self, host: str) -> Self:
        """The budget for a host other than Steam's."""
        other = copy(self)
        other._key = f"{self._key}@{host}"
        return other

    def book(self, lane: str, rate: float) -> Turn:
        """Book the lane's next turn. Turns are evenly spaced, so there is never a burst."""
        interval = round(1_000_000 / rate) if rate else 0
        keys = [self._key, f"{self._key}:{lane}"]
        paused, wait, slowdown = self._server.run("turn", keys, interval, self._half_life)
        return Turn(paused / 1000, wait / 1_000_000, slowdown / 1000)

    def look(self) -> Turn:
        return self.book("", 0)

    def pause(self, retry_after: float | None = None) -> tuple[float, bool]:
        """Report a refusal. Returns the seconds of pause that are left, and whether this began it."""
        asked = -1 if retry_after is None else round(1000 * min(retry_after, LONGEST_RETRY_AFTER_SECONDS))
        limits = (self._first_pause, LONGEST_PAUSE_SECONDS * 1000, asked, self._half_life, MOST_SLOWDOWN)
        left, is_new = self._server.run("pause", [self._key], *limits)
        return left / 1000, bool(is_new)

    def spend(self, day: date, spider: str, requests: int) -> int:
        """Count requests against a spider's share of the day, and return its total."""
        return int(self._server.run("tally", [key(day, "spent", self._egress)], spider, requests))


SHORTEST_WAIT_SECONDS = 0.02


class Pace:
    """The delay runs from the end of a request, so no wait for the budget can bring two closer together."""

    def __init__(
        self, server: Server, host: str, class_name: str, *, worker: str, delay: float, lease: float
    ) -> None:
        self._server = server
        self._keys = [key("pace", class_name, host)]
        self._worker, self._delay, self._lease = worker, delay, lease

    def look(self) -> float:
        """The seconds after which it is worth asking again; 0 if the lane is free."""
        return self._run("look", 0)

    def enter(self) -> float:
        """Take the lane if `look` would give 0. Should the worker die, it opens again after a lease."""
        return self._run("enter", self._lease + self._delay)

    def leave(self) -> None:
        self._run("leave", self._delay)

    def _run(self, action: str, seconds: float) -> float:
        wait, is_held = self._server.run("pace", self._keys, action, self._worker, math.ceil(seconds * 1000))
        return float(min(wait / 1000, max(self._delay, SHORTEST_WAIT_SECONDS)) if is_held else wait / 1000)
