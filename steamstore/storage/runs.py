"""The record of runs: when each ran, what it covered, how it ended and why."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout
from sqlalchemy import ColumnElement, Connection, func, select

from steamstore.config import Config
from steamstore.storage.schema.columns import NAME_LENGTH, REASON_LENGTH, fit
from steamstore.storage.schema.crawling import crawl_days
from steamstore.storage.schema.operating import COMMAND_LENGTH, runs

DAILY_RUN = "run"
KEPT_FOR = timedelta(days=400)
LONGEST_SILENCE = timedelta(minutes=15)
KILLED_REASON = "the process ended without a word: it was killed, or its machine went down"
COUNTS = ("requests", "pages", "new_products", "new_prices")


class RunOutcome(StrEnum):
    RUNNING = "running"
    DONE = "done"
    LIMIT = "limit"
    DAY_ENDED = "day_ended"
    INTERRUPTED = "interrupted"
    FAILED = "failed"
    KILLED = "killed"


SUCCESSES = (RunOutcome.DONE, RunOutcome.LIMIT, RunOutcome.DAY_ENDED)
_IS_RUNNING = runs.c.outcome == RunOutcome.RUNNING.value


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """A row of the table `runs`."""

    id: int
    command: str
    host: str
    countries: str
    started_at: datetime
    seen_at: datetime
    outcome: str
    reason: str | None
    requests: int
    pages: int
    new_products: int
    new_prices: int

    def as_json(self) -> dict[str, Any]:
        ended_at = None if self.outcome == RunOutcome.RUNNING else self.seen_at
        values = asdict(self) | {"countries": self.countries.split(","), "ended_at": ended_at}
        return {
            name: f"{value.isoformat()}Z" if isinstance(value, datetime) else value
            for name, value in values.items()
        }


def locks_folder(config: Config) -> Path:
    return config.data_dir / "runs"


def lock_path(config: Config, run_id: int) -> Path:
    """The file that a run keeps locked. The system unlocks it however the process ends."""
    return locks_folder(config) / f"{run_id}.lock"


def begin_run(connection: Connection, config: Config, command: str, host: str) -> int:
    now = config.clock.now()
    connection.execute(runs.delete().where(runs.c.seen_at < now - KEPT_FOR))
    row = runs.insert().values(
        command=fit(command, COMMAND_LENGTH),
        host=fit(host, NAME_LENGTH),
        countries=fit(",".join(config.countries), REASON_LENGTH),
        started_at=now,
        seen_at=now,
        outcome=RunOutcome.RUNNING.value,
        **dict.fromkeys(COUNTS, 0),
    )
    return int(connection.execute(row.returning(runs.c.id)).scalar_one())


def update_run(
    connection: Connection,
    run_id: int,
    now: datetime,
    outcome: RunOutcome,
    reason: str | None,
    counts: dict[str, int],
) -> None:
    values = {"seen_at": now, "outcome": outcome.value, "reason": reason and fit(reason, REASON_LENGTH)}
    connection.execute(runs.update().filter_by(id=run_id).values(**values, **counts))


def recent_runs(connection: Connection, config: Config, limit: int = 5) -> list[Run]:
    """The newest first. One whose process is gone shows as killed, even before that is recorded."""
    found = _select(connection, limit=limit)
    killed: dict[str, Any] = {"outcome": RunOutcome.KILLED.value, "reason": KILLED_REASON}
    return [replace(run, **killed) if _was_killed(run, config) else run for run in found]


def live_runs(connection: Connection, config: Config) -> list[Run]:
    return [run for run in _select(connection, _IS_RUNNING) if not _was_killed(run, config)]


def interrupt_all(connection: Connection, reason: str) -> None:
    connection.execute(
        runs.update().where(_IS_RUNNING).values(outcome=RunOutcome.INTERRUPTED.value, reason=reason)
    )


def record_killed_runs(connection: Connection, config: Config) -> list[Run]:
    """Returns the runs that it found killed."""
    killed = [run for run in _select(connection, _IS_RUNNING) if _was_killed(run, config)]
    for run in killed:
        unended = runs.update().where(runs.c.id == run.id, _IS_RUNNING)
        connection.execute(unended.values(outcome=RunOutcome.KILLED.value, reason=KILLED_REASON))
        lock_path(config, run.id).unlink(missing_ok=True)
    return killed


def run_before(connection: Connection, run: Run) -> Run | None:
    """The previous run of the same command on the same machine."""
    alike = (runs.c.command == run.command, runs.c.host == run.host, runs.c.id < run.id)
    return next(iter(_select(connection, *alike, limit=1)), None)


def last_success_at(connection: Connection) -> datetime | None:
    """When a run last ended well. Jobs and demand do not count, as they keep no price fresh."""
    succeeded = runs.c.outcome.in_([outcome.value for outcome in SUCCESSES])
    query = select(func.max(runs.c.seen_at)).where(succeeded, runs.c.command.not_in(("jobs", "demand")))
    return cast(datetime | None, connection.scalar(query))


def vouches_for_dates(connection: Connection, latest: datetime) -> bool:
    """Whether crawls have been recorded here, and none of them by a clock that was past `latest`."""
    moments = (
        connection.scalar(select(func.max(each))) for each in (runs.c.seen_at, crawl_days.c.started_at)
    )
    return bool(last_success_at(connection)) and all(moment <= latest for moment in moments if moment)


def _select(connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Run]:
    query = select(runs).where(*conditions).order_by(runs.c.id.desc()).limit(limit)
    return [Run(**row) for row in connection.execute(query).mappings()]


def _was_killed(run: Run, config: Config) -> bool:
    if run.outcome != RunOutcome.RUNNING:
        return False
    path = lock_path(config, run.id)
    if not path.exists():
        # It has another data folder, so judge by how long ago it last reported.
        return config.clock.now() - run.seen_at > LONGEST_SILENCE
    try:
        with FileLock(path, blocking=False):
            return True
    except (Timeout, PermissionError):
        return False
