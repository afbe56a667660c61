"""The guard of a crawl. Its state is in SQL, so that all workers and runs judge together."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, select, true

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.guard.checks import CheckState
from steamstore.guard.guard import HELD_BACK, Guard, HeldValue
from steamstore.items import (
    PAGE,
    Check,
    Comparison,
    Evidence,
    Failure,
    Findings,
    Kind,
    ProductKey,
    Scan,
    Sweep,
)
from steamstore.steam.consistency import STATUS
from steamstore.storage.bulk import Row, delete_rows, insert_dicts, replace_rows, update_rows
from steamstore.storage.progress import crawl_began_at, note_crawl
from steamstore.storage.schema.columns import REASON_LENGTH, fit
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.operating import checks, held_values, troubles
from steamstore.storage.writes import RetryPolicy, Saved, save
from steamstore.watching.alerts import queue_alerts
from steamstore.watching.troubles import Trouble, clear_troubles, report_trouble

AUDIT = "audit"
# A failing check that nothing has tested for this long is of a source or a country no longer in use.
UNTESTED_DAYS = 14
_TROUBLE = "check/"


class FieldReport(NamedTuple):
    source: str
    field: str
    agreed: int
    differed: int
    is_failing: bool
    example: str | None


def save_screened(connection: Connection, batch: Sequence[Findings], config: Config, command: str) -> Saved:
    """Store what the guard lets through. `command` is the run at whose end what is held gets stored."""
    now = config.clock.now()
    sources = {sweep.source for findings in batch for sweep in findings.sweeps}
    sources |= {PAGE for findings in batch if findings.scans or findings.failures}
    if config.guard_share >= 1 or not sources:
        return _save(connection, batch, config)
    guard, before = _load(connection, config, sources)
    screened = guard.screen(connection, batch, config.clock.price_day())
    decided = _take_decided(connection, guard, sources, config)
    held = [each for group in screened.held for each in group]
    replace_rows(connection, held_values, _held_rows(held, command))
    _store(connection, guard, before, now)
    saved = _save(connection, [*decided, *screened.findings], config)
    return replace(saved, held=len(held), alarm=screened.alarm)


def release_held(connection: Connection, config: Config, command: str) -> Saved:
    """At the end of a run, a difference that has not made its check fail is real."""
    now = config.clock.now()
    rows = _rows(connection, select(held_values).filter_by(command=command))
    delete_rows(connection, held_values, rows)
    # With the guard off, nothing fails.
    tested_since = date.max if config.guard_share >= 1 else now.date() - timedelta(UNTESTED_DAYS)
    is_untested = checks.c.is_failing == true(), checks.c.judged_on < tested_since
    if connection.execute(checks.delete().where(*is_untested)).rowcount:
        _report(connection, now)
    failing = {(each["source"], each["field"]) for each in failing_fields(connection)} if rows else set()
    real = [_held_of(row).findings() for row in rows if (row["source"], row["field"]) not in failing]
    return replace(_save(connection, real, config), held=len(real))


def record_routes(connection: Connection, comparisons: list[Comparison], config: Config) -> None:
    guard, before = _load(connection, config, {each.check.source for each in comparisons})
    guard.judge(None, [Findings(comparisons=comparisons)], config.clock.price_day())
    _store(connection, guard, before, config.clock.now())


def record_audit(connection: Connection, batch: Sequence[Findings], config: Config) -> None:
    """Reach the verdicts that the audit's replies allow, and store none of their products."""
    now, day = config.clock.now(), config.clock.price_day()
    note_crawl(connection, AUDIT, day, now)
    if config.guard_share >= 1:
        return
    guard, before = _load(connection, config)
    for state in guard.states.values():
        if state.is_failing or state.check.evidence is Evidence.SOURCES:
            # It is tested afresh, by the audit or else by the next sweep.
            state.window = []
    # The sweeps judge the routes, as they try again before they give one up.
    batch = [
        replace(each, comparisons=[found for found in each.comparisons if found.check.field != "route"])
        for each in batch
    ]
    guard.judge(connection, batch, day)
    _store(connection, guard, before, now)


def judge_audit(
    connection: Connection | None, batch: Sequence[Findings], config: Config
) -> list[FieldReport]:
    """The verdicts of these replies alone. Nothing is written."""
    stored = map(_state_of, _rows(connection, select(checks))) if connection else ()
    guard = Guard(
        config.guard_share, (CheckState(each.check, accepted_at=each.accepted_at) for each in stored)
    )
    outcomes: dict[tuple[str, str], Counter[bool]] = defaultdict(Counter)
    examples = {}
    for check, key, mismatch in guard.judge(connection, batch, config.clock.price_day()):
        outcomes[check.source, check.field][mismatch is None] += 1
        if mismatch and guard.states[check].is_failing:
            examples[check.source, check.field] = f"{key}: {mismatch}" if key else mismatch
    return [
        FieldReport(*subject, counts[True], counts[False], subject in examples, examples.get(subject))
        for subject, counts in sorted(outcomes.items())
    ]


def is_audit_due(connection: Connection, day: date) -> bool:
    """Once a price day, and at each run while a field fails, so that a mended one is soon stored again."""
    is_failing = any(each["field"] != "route" for each in failing_fields(connection))
    return is_failing or crawl_began_at(connection, AUDIT, day) is None


def accept(connection: Connection, source: str, field: str, now: datetime) -> None:
    failing = [f"{each['source']}.{each['field']}" for each in failing_fields(connection)]
    if f"{source}.{field}" not in failing:
        choices = f"only {', '.join(failing)}" if failing else "and neither is any other field"
        raise InputError(f"{source}.{field} is not failing, {choices}")
    its_checks = checks.update().filter_by(source=source, field=field, is_failing=True)
    connection.execute(its_checks.values(is_failing=False, latest="", accepted_at=now))
    _report(connection, now)


def failing_fields(connection: Connection) -> list[dict[str, str]]:
    """The `source`, `field` and an `example` of each, as JSON."""
    query = select(*checks.c["source", "field", "example"]).filter_by(is_failing=True)
    rows = _rows(connection, query.order_by(*checks.primary_key))
    return list({(row["source"], row["field"]): row for row in rows}.values())


def judge_pages_afresh(connection: Connection) -> None:
    """For a worker that starts after an alarm.

    The bad pages come back to it mixed with healthy ones, so a publisher that really withdraws a run of
    neighbouring ids stops only one crawl.
    """
    its_row = checks.update().filter_by(source=STATUS.source, field=STATUS.field, name=STATUS.name)
    connection.execute(its_row.filter_by(evidence=STATUS.evidence.value, is_failing=True).values(latest=""))


def distrusted_fields(connection: Connection) -> dict[str, list[str]]:
    """By source, the fields that fail between sources."""
    query = select(checks.c.source, checks.c.field).filter_by(
        is_failing=True, evidence=Evidence.SOURCES.value
    )
    fields = defaultdict(list)
    for source, field in connection.execute(query.distinct()):
        fields[source].append(field)
    return dict(fields)


def failed_prices(connection: Connection, day: date) -> set[tuple[str, str]]:
    """The sources and countries whose prices have failed today, so that asking would be in vain.

    An empty country stands for all.
    """
    query = select(*checks.c["source", "country", "latest"]).filter_by(field="price", is_failing=True)
    return {
        (row.source, row.country) for row in connection.execute(query.filter_by(judged_on=day)) if row.latest
    }


def _load(
    connection: Connection, config: Config, sources: Collection[str] | None = None
) -> tuple[Guard, dict[Check, Row]]:
    """The guard, and its rows as they are stored. Other workers wait for the end of this transaction."""
    is_wanted = true() if sources is None else checks.c.source.in_(sorted(sources))
    if connection.dialect.name != "sqlite":
        connection.execute(checks.update().where(is_wanted).values(is_failing=checks.c.is_failing))
    rows = _rows(connection, select(checks).where(is_wanted))
    states = list(map(_state_of, rows))
    guard = Guard(config.guard_share, states)
    return guard, dict(zip(guard.states, rows, strict=True))


def _store(connection: Connection, guard: Guard, before: dict[Check, Row], now: datetime) -> None:
    after = {check: _row_of(state) for check, state in guard.states.items()}
    insert_dicts(connection, checks, [row for check, row in after.items() if check not in before])
    update_rows(connection, checks, [after[check] for check, row in before.items() if after[check] != row])
    were_failing = {check for check, row in before.items() if row["is_failing"]}
    if were_failing != {check for check, row in after.items() if row["is_failing"]}:
        _report(connection, now)


def _report(connection: Connection, now: datetime) -> None:
    """One trouble for each failing field, shared by the sources that fail together."""
    examples = {(each["source"], each["field"]): each["example"] for each in failing_fields(connection)}
    untold = set(examples)
    for name in connection.scalars(select(troubles.c.name).where(troubles.c.name.startswith(_TROUBLE))).all():
        _, field, *sources = name.split("/")
        told = {(source, field) for source in sources}
        untold -= told
        if told.isdisjoint(examples):
            clear_troubles(connection, now, troubles.c.name == name)
    for field in sorted({field for _, field in untold}):
        sources = sorted(source for source, each in untold if each == field)
        report_trouble(connection, _trouble(field, sources, examples[sources[0], field]), now)


def _trouble(field: str, sources: list[str], example: str) -> Trouble:
    name, subjects = _TROUBLE + "/".join((field, *sources)), " and ".join(f"`{each}`" for each in sources)
    if field == "route":
        detail = f"{subjects}: {example}. What is stored stays, and other sources go on."
        return Trouble(name, f"Steam's route for {subjects} fails", detail)
    detail = (
        f"For example, {example}. What is stored of that field stays, and other fields and sources go on. "
        "`steamstore audit --save FILE` writes the replies for a bug report. If the change is real, run "
        f"`steamstore audit --accept {sources[0]}.{field}`."
    )
    return Trouble(name, f"The field `{field}` of {subjects} fails its check", detail)


def _take_decided(
    connection: Connection, guard: Guard, sources: Collection[str], config: Config
) -> list[Findings]:
    """Ends the holds that need not go on, and returns what is to be stored for them."""
    decided, findings = [], []
    for row in _rows(connection, select(held_values).where(held_values.c.source.in_(sorted(sources)))):
        check, key = _check_of(row), ProductKey(Kind(row["kind"]), row["product_id"])
        if not guard.is_decided(check, key):
            continue
        if not guard.has_failed(check):
            findings.append(_held_of(row).findings())
        elif check == STATUS:
            # The page is tried again today, with all its attempts.
            connection.execute(failures.delete().filter_by(kind=key.kind.value, product_id=key.id))
            retry = Failure(key=key, day=config.clock.today(), seen_at=config.clock.now(), reason=HELD_BACK)
            findings.append(Findings(failures=[retry]))
        decided.append(row)
    delete_rows(connection, held_values, decided)
    return findings


def _state_of(row: Row) -> CheckState:
    check = Check(row["source"], row["field"], Evidence(row["evidence"]), row["name"], row["country"])
    verdict = {name: row[name] for name in ("judged_on", "is_failing", "example", "accepted_at")}
    return CheckState(check, row["latest"].split(), **verdict)


def _row_of(state: CheckState) -> Row:
    return state.check._asdict() | {
        "evidence": state.check.evidence.value,
        "latest": " ".join(state.window),
        "judged_on": state.judged_on,
        "is_failing": state.is_failing,
        "example": state.example and fit(state.example, REASON_LENGTH),
        "accepted_at": state.accepted_at,
    }


def _held_rows(held: list[HeldValue], command: str) -> list[Row]:
    rows = {
        (check.source, check.field, key, seen.country): {
            "source": check.source,
            "field": check.field,
            "kind": key.kind.value,
            "product_id": key.id,
            "country": seen.country,
            "name": check.name,
            "command": command,
            "observation": json.dumps(_codec(check.source == PAGE).dump_python(seen), default=_plain),
        }
        for check, key, seen in held
    }
    return list(rows.values())


def _check_of(row: Row) -> Check:
    country = row["country"] if row["source"] != PAGE and row["field"] == "price" else ""
    return Check(row["source"], row["field"], Evidence.TIME, row["name"], country)


def _held_of(row: Row) -> HeldValue:
    seen = _codec(row["source"] == PAGE).validate_python(json.loads(row["observation"]))
    return HeldValue(_check_of(row), ProductKey(Kind(row["kind"]), row["product_id"]), seen)


def _plain(value: frozenset[str] | date) -> object:
    return sorted(value) if isinstance(value, frozenset) else value.isoformat()


@cache
def _codec(is_scan: bool) -> TypeAdapter[Any]:
    return TypeAdapter(Scan if is_scan else Sweep)


def _rows(connection: Connection, query: Any) -> list[Row]:
    return [dict(row) for row in connection.execute(query).mappings()]


def _save(connection: Connection, batch: Sequence[Findings], config: Config) -> Saved:
    policy = RetryPolicy(config.max_attempts, config.retry_seconds)
    saved = save(connection, batch, config.clock.now(), policy)
    queue_alerts(connection, saved.price_changes)
    return saved
