"""Runs the supervisor and the housekeeping, once for each data folder."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from filelock import FileLock, Timeout

from steamstore.errors import InputError
from steamstore.operations.settings import LiveConfig
from steamstore.operations.up.housekeeping import Periodic, housekeeping
from steamstore.operations.up.supervisor import Supervisor
from steamstore.storage.database import Database

TICK_SECONDS = 1.0
HOUSEKEEPING_SECONDS = 5.0


@contextmanager
def sole_use(data_dir: Path) -> Iterator[Callable[[str], object]]:
    """Lock the data folder. Yields a function that records our address, for a second `up` to print."""
    address = data_dir / "up.address"
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(data_dir / "up.lock", blocking=False))
            address.write_text("")
        except Timeout:
            place = ""
            with suppress(OSError):
                place = address.read_text()
            raise InputError(f"`steamstore up` is already running on {data_dir}{place}") from None
        except OSError as error:
            raise InputError(f"cannot use the data folder {data_dir}: {error.strerror}") from None
        yield lambda url: address.write_text(f", and serves {url}")


@contextmanager
def running(
    live: LiveConfig, database: Database, settings: Mapping[str, str], also: Sequence[Periodic] = ()
) -> Iterator[Supervisor]:
    """Keep everything going for the length of the block. `also` is done with the housekeeping."""
    config = live.current()
    supervisor, is_over, is_outdated = Supervisor(config, database, settings), Event(), Event()

    def start(task: Periodic, seconds: float, until: Event) -> Thread:
        def repeat() -> None:
            while not until.is_set():
                task.do_if_due(config.clock)
                until.wait(seconds)

        thread = Thread(target=repeat, daemon=True)
        thread.start()
        return thread

    def start_housekeepers() -> list[Thread]:
        # A thread for each, as a notification target can take most of a minute to answer.
        tasks = (*also, *housekeeping(config, database))
        return [start(task, HOUSEKEEPING_SECONDS, is_outdated) for task in tasks]

    housekeepers = start_housekeepers()

    def supervise() -> None:
        nonlocal config, is_outdated, housekeepers
        if (changed := live.current()) is not config:
            is_outdated.set()
            config, is_outdated = changed, Event()
            housekeepers = [each for each in housekeepers if each.is_alive()] + start_housekeepers()
            supervisor.take_up(config)
        supervisor.tick()

    supervising = start(Periodic("start what is due", supervise), TICK_SECONDS, is_over)
    try:
        yield supervisor
    finally:
        is_over.set()
        supervising.join()
        is_outdated.set()
        supervisor.stop()
        deadline = time.monotonic() + HOUSEKEEPING_SECONDS
        for housekeeper in housekeepers:
            housekeeper.join(deadline - time.monotonic())
