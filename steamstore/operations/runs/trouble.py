"""Detects what the operator should hear of: failed or killed runs, stale prices, a full disk, a block."""

import shutil
import socket
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import Connection, or_, select

from steamstore.config import Config
from steamstore.errors import EndpointError, SteamstoreError, StoreUnreachableError, UnreachableError
from steamstore.frontier.connection import redis_for
from steamstore.frontier.throttle import Throttle
from steamstore.guard.guard import GuardError
from steamstore.guard.state import failing_fields
from steamstore.storage import runs
from steamstore.storage.database import Database
from steamstore.storage.schema.operating import troubles
from steamstore.text import cause
from steamstore.watching.troubles import Trouble, clear_troubles, report_trouble, stale_countries

LEAST_FREE_BYTES = 2**30
OLDEST_PRICES = timedelta(days=2)
LONGEST_BLOCK = timedelta(hours=1)
# Being blocked shows as pauses with retries between them. It is over after this long without a pause.
BLOCK_GAP = timedelta(minutes=10)


def failure_of(command: str, error: BaseException) -> Trouble:
    """The trouble to report. All spiders share one for an outage or a change at the store."""
    detail = f"`{command}` stopped on {socket.gethostname()}: {cause(error)}"
    if isinstance(error, StoreUnreachableError):
        return Trouble("store", "The store does not answer", detail, command)
    return Trouble(f"failure/{command}", f"steamstore's `{command}` fails", detail, command)


def is_store_down(database: Database) -> bool:
    with suppress(SteamstoreError), database.connect() as connection:
        return connection.execute(select(troubles).filter_by(name="store")).first() is not None
    return False


def is_told_by_guard(connection: Connection, error: Exception) -> bool:
    """Whether the notice of a failing check has already named the cause."""
    if isinstance(error, EndpointError) and error.sources:
        return error.sources <= {each["source"] for each in failing_fields(connection)}
    return isinstance(error, GuardError)


def clear_failures(connection: Connection, config: Config, command: str, *, has_stored: bool) -> None:
    """Clear the troubles of `command`. If it stored something, also clear any outage of the store."""
    own = troubles.c.command == command
    clear_troubles(
        connection, config.clock.now(), or_(own, troubles.c.name == "store") if has_stored else own
    )


def check_killed_runs(connection: Connection, config: Config) -> None:
    """Report two killed runs in a row, as when out of memory. One is harmless: the next resumes it."""
    for run in runs.record_killed_runs(connection, config):
        earlier = runs.run_before(connection, run)
        if earlier and earlier.outcome == runs.RunOutcome.KILLED:
            killed = failure_of(run.command, RuntimeError(f"twice in a row, {runs.KILLED_REASON}"))
            report_trouble(connection, killed, config.clock.now())


def check_prices(config: Config, database: Database) -> None:
    now = config.clock.now()
    if stale := database.read(stale_countries, config.countries, now - OLDEST_PRICES):
        since = ", ".join(f"{code} since {newest:%Y-%m-%d}" for code, newest in stale.items())
        detail = f"No price has been read for {since}. `steamstore status` shows the last runs."
        database.write(report_trouble, Trouble("prices", "Prices are over two days old", detail), now)
    else:
        database.write(clear_troubles, now, troubles.c.name == "prices")


def check_disk(config: Config, database: Database) -> None:
    now, host = config.clock.now(), socket.gethostname()
    folders = filter(None, (config.data_dir, config.backup_dir, database.file and database.file.parent))
    free, folder = min((_free_bytes(each), each) for each in folders)
    if free < LEAST_FREE_BYTES:
        detail = f"{folder} has {free / 2**20:,.0f} MiB left. The crawl stops when that is gone."
        trouble = Trouble(f"disk/{host}", f"The disk of {host} is nearly full", detail)
        database.write(report_trouble, trouble, now)
    # Twice the room, so that a disk which hovers at the limit is reported once.
    elif free >= 2 * LEAST_FREE_BYTES:
        database.write(clear_troubles, now, troubles.c.name == f"disk/{host}")


def check_block(config: Config, database: Database) -> None:
    now, name = config.clock.now(), f"block/{config.egress}"
    with suppress(UnreachableError), closing(redis_for(config)) as server:
        # This check must not start the embedded Redis.
        server.revive = None
        is_paused = Throttle(server, config).look().paused > 0
        has_lapsed = (troubles.c.name == name, troubles.c.seen_at < now - BLOCK_GAP)
        if not is_paused:
            database.write(clear_troubles, now, *has_lapsed)
            return
        # Pauses with a long time between them, in which nobody looked, are not one block.
        database.write(clear_troubles, now, *has_lapsed, troubles.c.notice.is_(None))
        detail = f"Egress {config.egress!r} waits and tries again. If this recurs, lower STEAMSTORE_RATE."
        block = Trouble(name, "Steam has refused requests for an hour", detail, told_after=LONGEST_BLOCK)
        database.write(report_trouble, block, now)


def _free_bytes(folder: Path) -> int:
    return shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free
