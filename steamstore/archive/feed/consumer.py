"""Takes entries off a feed's list so that none is lost. One consumer works on a list at a time."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from steamstore.archive.feed.lists import list_name, run_on_list
from steamstore.archive.reader import Report
from steamstore.archive.replay import BATCH_SIZE, Replay
from steamstore.archive.warc import decode
from steamstore.errors import ArchiveError, SteamstoreError
from steamstore.frontier.connection import Server
from steamstore.frontier.keys import key

TAKE_BYTES = 16 * 2**20


class Consumer:
    def __init__(self, server: Server, name: str, lease_seconds: float) -> None:
        self.name = list_name(name)
        self.dead_letters = f"{self.name}:aside"
        self.lease_seconds = lease_seconds
        self._server = server
        self._keys = [
            self.name,
            self.dead_letters,
            *(key("list", self.name, part) for part in ("taken", "consumer")),
        ]
        self._token = secrets.token_hex(8)
        self._first_ticket = 0
        """Of the entry at the head of the processing list."""
        self._next_ticket = 0

    def begin(self) -> bool:
        """Become the consumer unless there is one, and put back what a dead one had taken."""
        return self._run("begin") is not None

    def take(self, count: int) -> list[tuple[int, bytes]]:
        """Entries with their tickets. Each stays in the processing list until it is settled."""
        entries = list(enumerate(self._run_as_holder("take", count, TAKE_BYTES), self._next_ticket))
        self._next_ticket += len(entries)
        return entries

    def settle(self, tickets: Mapping[int, bool]) -> None:
        """Remove the entries that are done, and move the others to the dead letters."""
        fields = [
            field for ticket, done in tickets.items() for field in (ticket - self._first_ticket, int(done))
        ]
        self._first_ticket += self._run_as_holder("settle", *fields)

    def renew(self) -> None:
        self._run("renew")

    def leave(self) -> None:
        self._run("leave")

    def _run_as_holder(self, action: str, *args: int) -> Any:
        if (reply := self._run(action, *args)) is None:
            raise SteamstoreError(f"lost the lease on the list {self.name!r}; no entry is lost, so run again")
        return reply

    def _run(self, action: str, *args: int) -> Any:
        lease = round(self.lease_seconds * 1000)
        taken = self._next_ticket - self._first_ticket
        return run_on_list(self._server, "consume", self._keys, action, self._token, lease, taken, *args)


WAIT_SECONDS = 0.2


def reparse_list(replay: Replay, consumer: Consumer, note: Report, tick: Callable[[], object]) -> None:
    if not consumer.begin():
        note("Waiting for another `reparse --list` to end, or for its lease to run out")
        while not consumer.begin():
            time.sleep(WAIT_SECONDS)
    with _renewed(consumer):
        while entries := consumer.take(BATCH_SIZE):
            for ticket, content in entries:
                try:
                    page = decode(content)
                except ArchiveError:
                    replay.settled[ticket] = False
                else:
                    replay.add(page, ticket)
                tick()
            replay.flush()
            _acknowledge(replay, consumer)
        replay.finish()
        _acknowledge(replay, consumer)


def _acknowledge(replay: Replay, consumer: Consumer) -> None:
    consumer.settle(replay.settled)
    replay.tally["set_aside"] += sum(not is_done for is_done in replay.settled.values())
    replay.settled.clear()


@contextmanager
def _renewed(consumer: Consumer) -> Iterator[None]:
    """A commit may take longer than a lease."""
    has_ended = threading.Event()

    def renew() -> None:
        while not has_ended.wait(consumer.lease_seconds / 4):
            with suppress(SteamstoreError):
                consumer.renew()

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        has_ended.set()
        renewer.join()
        with suppress(SteamstoreError):
            consumer.leave()
