"""`steamstore status`: the state of the day's work."""

import json
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import timedelta
from itertools import islice
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from steamstore.config import Config, demo_overrides
from steamstore.operations.status import read_status
from steamstore.storage.database import Database
from steamstore.text import printable

IGNORED_SHOWN = 8
RUNS_SHOWN = 5
_KIND_COLUMNS = ("total", "due", "reserved", "done", "failed", "inactive")
_QUEUE_COLUMNS = ("queued", "leased", "seen", "set_aside")
_WORKER_COLUMNS = ("spider", "state", "requests", "rate")


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    demo: Annotated[bool, typer.Option("--demo", help="Show the demo's data.")] = False,
) -> None:
    """Show what is due and done, how fresh the prices are, the workers and the last runs."""
    config = Config.load(demo_overrides() if demo else None)
    with closing(Database.open(config.database_url)) as database:
        state = read_status(config, database)
    if as_json:
        print(json.dumps(state, indent=2))
        return
    console = Console(highlight=False, markup=False, emoji=False)
    console.print(f"Day {state['day']} (UTC), price day {state['price_day']}\n")
    _table(console, "kind", state["kinds"].items(), _KIND_COLUMNS)
    countries = ((code, _freshness(prices)) for code, prices in state["countries"].items())
    _table(console, "country", countries, ("prices", "from_today", "oldest"))
    _table(console, "queue", state["queues"].items(), _QUEUE_COLUMNS)
    _table(console, "worker", ((worker["id"], worker) for worker in state["workers"]), _WORKER_COLUMNS)
    for line in _remarks(state):
        console.print(printable(line), soft_wrap=True)
    if state["runs"]:
        console.print("\nLast runs (UTC)")
    for run in state["runs"][:RUNS_SHOWN]:
        began = run["started_at"][:16].replace("T", " ")
        line = f"  {began}  {run['command']:<8} {run['outcome']:<12}{run['requests']:>7,} requests"
        line += f"  {run['reason'] or ''}"
        console.print(printable(line.rstrip()), soft_wrap=True)


def _freshness(prices: dict[str, Any]) -> dict[str, Any]:
    if not prices["prices"]:
        return {"prices": 0, "from_today": "-", "oldest": "-"}
    # Rounded down, so that 100% means all of them.
    share = f"{100 * prices['today'] // prices['prices']}%"
    return {
        "prices": prices["prices"],
        "from_today": share,
        "oldest": _duration(prices["oldest_age_seconds"]),
    }


def _table(
    console: Console, title: str, rows: Iterable[tuple[str, dict[str, Any]]], names: Sequence[str]
) -> None:
    columns = (Column(name.replace("_", " "), justify="right") for name in names)
    table = Table(Column(title, overflow="fold"), *columns, box=None, pad_edge=False)
    for label, values in rows:
        table.add_row(Text(printable(label)), *(Text(_cell(values[name])) for name in names))
    if table.row_count:
        console.print(table, "")


def _cell(value: object) -> str:
    return "?" if value is None else f"{value:,}" if isinstance(value, int | float) else printable(str(value))


def _remarks(state: dict[str, Any]) -> Iterable[str]:
    budget = state["budget"]
    yield from state["target_problems"]
    for trouble in state["troubles"]:
        yield f"Trouble: {trouble['summary']}"
    for failing in state["failing_fields"]:
        yield "  {source}.{field}: {example}".format(**failing)
    if state["redis"]["error"]:
        yield f"Queues and workers are unknown: {state['redis']['error']}"
    elif not state["workers"]:
        yield "No worker is running."
    pace = (
        f"{budget['current_rate']:g} of {budget['rate']:g} requests a second"
        if budget["rate"]
        else "no limit"
    )
    pause = f", paused for {_duration(budget['paused_seconds'])} more" if budget["paused_seconds"] else ""
    yield f"Budget of egress {budget['egress']!r}: {pace}{pause}"
    if state["seconds_to_finish"]:
        yield f"Time to finish: {_duration(state['seconds_to_finish'])}"
    if ignored := list(islice(state["ignored_links"].items(), IGNORED_SHOWN)):
        yield "Most ignored links: " + ", ".join(f"{prefix} {count:,}" for prefix, count in ignored)


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
