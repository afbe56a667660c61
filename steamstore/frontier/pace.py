"""A priority class's delay between requests to one host, kept by all workers together."""

import math

from steamstore.frontier.connection import Server
from steamstore.frontier.keys import key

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
