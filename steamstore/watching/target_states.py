"""Whether notifications arrive: each target's last result, and the news that a target has not taken."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, or_, select

from steamstore.config import Config
from steamstore.storage.schema.watching import deliveries, follows, notifications, notify_targets
from steamstore.watching.alerts import FOLLOW_KEYS
from steamstore.watching.deliveries import KEPT_TRYING, open_target, record_result
from steamstore.watching.gathering import DIGEST_KEYS, SUMMARY_KEYS
from steamstore.watching.notifier import MISTYPED, Target, target_name, targets_of


@dataclass(frozen=True, slots=True)
class TargetState:
    """It holds no part of the target's URL."""

    number: int
    """Its place in STEAMSTORE_NOTIFY_URLS, from 1."""
    fingerprint: str
    tried_at: datetime | None
    error: str | None
    """Why it is mistyped, or why the last try failed. None if that worked, or there has been none."""


def target_states(connection: Connection, config: Config) -> list[TargetState]:
    """This process's targets. If it has none, as a dashboard may not, those that crawls have lately tried."""
    stored = {row.target: row for row in connection.execute(select(notify_targets).order_by("number"))}
    states = []
    for target in targets_of(config):
        row = stored.get(target.fingerprint)
        tried_at, error = (row.tried_at, row.error) if row else (None, None)
        error = error if target.is_understood else MISTYPED
        states.append(TargetState(target.number, target.fingerprint, tried_at, error))
    return states or [
        TargetState(row.number, row.target, row.tried_at, row.error)
        for row in stored.values()
        if row.number and row.tried_at and row.tried_at >= config.clock.now() - KEPT_TRYING
    ]


def target_problems(connection: Connection, config: Config) -> list[str]:
    """One line for each target that is mistyped or failing."""
    return [_problem(state) for state in target_states(connection, config) if state.error]


def record_trial(connection: Connection, target: Target, error: str | None, now: datetime) -> None:
    """Keep the result of a trial message. What failed before is then due again."""
    open_target(connection, target.fingerprint, now)
    record_result(connection, target.fingerprint, error, now)


def undelivered_follows(connection: Connection, config: Config) -> set[str]:
    """The names of the searches whose last news a target has refused, or has not had as it is failing."""
    states, note, names = target_states(connection, config), notifications.c, set()
    for follow in connection.execute(select(follows).where(follows.c.notified_at.is_not(None))).all():
        # The news went out by itself, or else in the next summary or digest.
        prefixes = (f"{FOLLOW_KEYS}{follow.id}/", SUMMARY_KEYS, DIGEST_KEYS)
        query = select(note.key).where(note.created_at >= follow.notified_at)
        query = query.where(or_(*map(note.key.startswith, prefixes))).order_by(note.created_at)
        if key := connection.scalar(query.limit(1)):
            tries = {row.target: row for row in connection.execute(select(deliveries).filter_by(key=key))}
            if any(tries.get(state.fingerprint, state).error for state in states):
                names.add(follow.name)
    return names


def _problem(state: TargetState) -> str:
    name = target_name(state.number).capitalize()
    if state.error == MISTYPED:
        return f"{name} is mistyped: {MISTYPED}. Correct that entry of STEAMSTORE_NOTIFY_URLS."
    return (
        f"{name} failed at {state.tried_at:%Y-%m-%d %H:%M} UTC: {state.error}. Try `steamstore watch test`."
    )
