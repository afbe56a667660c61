"""Runs the supervisor and the housekeeping, once for each data folder."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from steamstore.config import Config
from steamstore.errors import InputError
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
    config: Config, database: Database, settings: Mapping[str, str], also: Sequence[Periodic] = ()
) -> Iterator[Supervisor]:
    """Keep everything going for the length of the block. `also` is done with the housekeeping."""
    supervisor, is_over = Supervisor(config, database, settings), threading.Event()

    def start(task: Periodic, seconds: float) -> threading.Thread:
        def repeat() -> None:
            while not is_over.is_set():
                task.do_if_due(config.clock)
                is_over.wait(seconds)

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        return thread

    # A thread for each, as a notification target can take most of a minute to answer.
    supervising = start(Periodic("start what is due", supervisor.tick), TICK_SECONDS)
    housekeepers = [start(task, HOUSEKEEPING_SECONDS) for task in (*also, *housekeeping(config, database))]
    try:
        yield supervisor
    finally:
        is_over.set()
        supervising.join()
        supervisor.stop()
        deadline = time.monotonic() + HOUSEKEEPING_SECONDS
        for housekeeper in housekeepers:
            housekeeper.join(deadline - time.monotonic())
