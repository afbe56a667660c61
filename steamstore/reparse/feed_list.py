"""Replays the pages on a feed's Redis list. An entry leaves Redis only after its commit."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from steamstore.archive.reader import Report
from steamstore.archive.warc import decode
from steamstore.errors import ArchiveError, SteamstoreError
from steamstore.feed.consumer import Consumer
from steamstore.reparse.replay import BATCH_SIZE, Replay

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
