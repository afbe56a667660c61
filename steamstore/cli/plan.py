"""`steamstore plan`: how the day's requests are divided, and how fresh each part will be."""

import json
import math
from contextlib import closing
from dataclasses import asdict
from typing import Annotated, NamedTuple

import typer
from rich.console import Console
from rich.table import Column, Table

from steamstore.config import Config, demo_overrides
from steamstore.operations.daily.plan import Plan, plan_for
from steamstore.spiders.demand.agenda import ROUNDS
from steamstore.spiders.sweeps.agenda import Agenda
from steamstore.spiders.sweeps.due_prices import RECHECK_DAYS
from steamstore.spiders.sweeps.walks import BUNDLE_WALK_DAYS
from steamstore.steam.routes.sources import HISTOGRAM, PLAYERS
from steamstore.storage.database import Database
from steamstore.worker.due import POPULAR_DAYS, POPULAR_REVIEWS


class _Line(NamedTuple):
    part: str
    requests: int | None
    """None if there is no limit."""
    freshness: str


def plan(
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Plan for N requests a day.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    demo: Annotated[bool, typer.Option("--demo", help="Plan for the demo's data.")] = False,
) -> None:
    """Show how the day's requests are divided, and how fresh that keeps each part. It asks Steam nothing."""
    config = Config.load(demo_overrides() if demo else None)
    with closing(Database.open(config.database_url)) as database:
        agenda = Agenda(
            database=database,
            config=config,
            day=config.clock.price_day(),
            uses_api=not config.api_obeys_robots,
            countries=config.countries,
        )
        day = plan_for(agenda, limit)
    lines = _lines(day, config.country)
    if as_json:
        heading = {"budget": _whole(day.budget), "countries": config.countries, "uses_api": day.uses_api}
        print(
            json.dumps(
                heading | {"size": asdict(day.size), "parts": [line._asdict() for line in lines]}, indent=2
            )
        )
        return
    console = Console(highlight=False, markup=False)
    budget = "No limit on requests" if day.budget == math.inf else f"{day.budget:,.0f} requests a day"
    console.print(f"{budget}, for {', '.join(config.countries)}", soft_wrap=True)
    source = "the API host" if day.uses_api else "the store's own routes"
    size = "assumed until the catalogue has been walked" if day.size.is_assumed else "in the database"
    console.print(f"Sweeps use {source}. {day.size.apps:,} apps ({size})\n", soft_wrap=True)
    table = Table("part", Column("requests", justify="right"), "freshness", box=None, pad_edge=False)
    for line in lines:
        table.add_row(
            line.part, "no limit" if line.requests is None else f"{line.requests:,}", line.freshness
        )
    console.print(table)


def _lines(day: Plan, first: str) -> list[_Line]:
    full = _every(1 / day.coverage)
    pages = f"all {_every(day.page_round_days)}"
    if 1 < day.page_round_days < math.inf:
        pages = (
            f"new, changed and on sale first; {_every(POPULAR_DAYS)} from {POPULAR_REVIEWS:,} reviews; "
            f"a round takes {day.page_round_days:,} days, and none gets older than {day.stalest_page_days:,}"
        )
    own_subs = "" if day.uses_api else f"; an app's own sub when its app changes, or {_every(RECHECK_DAYS)}"
    rotation = (day.countries - 1) * day.search_cost / max(1, day.coverage * day.rotation_cost)
    lines = [
        _Line("Audit", day.audit, "daily, before anything is stored"),
        _Line("Watched products", day.watched_cost, "daily, before other products"),
        _Line("Sales and top sellers", day.sales_cost, "begun and ended daily, in every country"),
        _Line(
            "Catalogue",
            _whole(day.coverage * (day.catalogue_cost - day.bundle_ids_cost)),
            f"{full}, with the prices in {first}",
        ),
        _Line(
            "Bundle ids",
            _whole(day.coverage * day.bundle_ids_cost),
            f"the newest {full}, and all {_every(BUNDLE_WALK_DAYS - 1 + 1 / day.coverage)}",
        ),
        _Line("Prices", _whole(day.coverage * day.prices_cost), f"{full} in every country{own_subs}"),
        _Line(
            f"Apps not sold in {first}",
            _whole(day.coverage * day.rotation_cost),
            f"looked for {_every(rotation)}",
        ),
        _Line("Demand", _whole(day.demand), _demand_freshness(day)),
        _Line("Browse pages", _whole(day.browse), "to find products that no list has"),
        _Line("Product pages", _whole(day.pages), pages),
    ]
    return [line for line in lines if line.requests != 0 or line.part.startswith(("Watched", "Product"))]


def _demand_freshness(day: Plan) -> str:
    stretch = day.demand_cost / day.demand
    histories, players = (_every(ROUNDS[source].days * stretch) for source in (HISTOGRAM, PLAYERS))
    from_api = f" and players {players}" if day.uses_api else "; player counts are off"
    return f"charts and watched apps first; popular apps' review histories {histories}{from_api}"


def _every(days: float) -> str:
    return "never" if days == math.inf else "daily" if days <= 1 else f"every {math.ceil(days):,} days"


def _whole(requests: float) -> int | None:
    return None if requests == math.inf else round(requests)
