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
from steamstore.spiders.demand.agenda import ROUNDS
from steamstore.spiders.sweeps.agenda import Agenda
from steamstore.spiders.sweeps.due_prices import RECHECK_DAYS
from steamstore.spiders.sweeps.plan import Plan, plan_for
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
        day = plan_for(agenda, limit).on_an_ordinary_day()
    days = (day, day.as_a_seasonal_sale_begins(), day.in_a_seasonal_sale())
    rows = [
        row
        for row in zip(*(_lines(each, config.country) for each in days), strict=True)
        if any(line.requests != 0 for line in row) or row[0].part.startswith(("Watched", "Product"))
    ]
    if as_json:
        heading = {"budget": _whole(day.budget), "countries": config.countries, "uses_api": day.uses_api}
        ordinary, first, later = ([line._asdict() for line in lines] for lines in zip(*rows, strict=True))
        seasonal = {"first_day": first, "later_days": later, "price_round_days": day.seasonal_round_days}
        body = {"size": asdict(day.size), "parts": ordinary, "price_round_days": day.price_round_days}
        print(json.dumps(heading | body | {"seasonal_sale": seasonal}, indent=2))
        return
    console = Console(highlight=False, markup=False)
    budget = "No limit on requests" if day.budget == math.inf else f"{day.budget:,.0f} requests a day"
    console.print(f"{budget}, for {', '.join(config.countries)}", soft_wrap=True)
    source = "the API host" if day.uses_api else "the store's own routes"
    size = "assumed until the catalogue has been walked" if day.size.is_assumed else "in the database"
    console.print(f"Sweeps use {source}. {day.size.apps:,} apps ({size})\n", soft_wrap=True)
    titles = ("ordinary\nday", "seasonal\nsale: day 1", "later\ndays")
    columns = (Column(title, justify="right", no_wrap=True) for title in titles)
    table = Table("part", *columns, "freshness on an ordinary day", box=None, pad_edge=False)
    for row in rows:
        requests = ("no limit" if line.requests is None else f"{line.requests:,}" for line in row)
        table.add_row(row[0].part, *requests, row[0].freshness)
    console.print(table)
    if day.countries > 1 and day.seasonal_round_days > 1:
        console.print(
            f"\nA change in one country alone is found within {_days(day.price_round_days)}, "
            f"or {_days(day.seasonal_round_days)} across a seasonal sale.",
            soft_wrap=True,
        )


def _lines(day: Plan, first: str) -> list[_Line]:
    full = _every(1 / day.first_coverage)
    pages = f"all {_every(day.page_round_days)}"
    if 1 < day.page_round_days < math.inf:
        pages = (
            f"new, changed and on sale first; {_every(POPULAR_DAYS)} from {POPULAR_REVIEWS:,} reviews; "
            f"a round takes {day.page_round_days:,} days, and none gets older than {day.stalest_page_days:,}"
        )
    own_subs = "" if day.uses_api else f"; an app's own sub when its app changes, or {_every(RECHECK_DAYS)}"
    prices = f"{full} in every country{own_subs}"
    if day.follows_first:
        prices = f"{_every(day.price_round_days)} in every country, and {full} in {first}"
    abroad = day.coverage * (day.prices_cost - day.first_prices_cost)
    sales = "in every country" if day.walks_sales_abroad else f"in {first}"
    rotation = (day.countries - 1) * day.search_cost / max(1, day.coverage * day.rotation_cost)
    return [
        _Line("Audit", day.audit, "daily, before anything is stored"),
        _Line("Watched products", day.watched_cost, "daily, before other products"),
        _Line("Sales and top sellers", day.sales_cost - day.changes_cost, f"begun and ended daily, {sales}"),
        _Line("Changes abroad", day.changes_cost, f"daily in every country, for what changed in {first}"),
        _Line(
            "Catalogue",
            _whole(day.first_coverage * (day.catalogue_cost - day.bundle_ids_cost)),
            f"{full}, with the prices in {first}",
        ),
        _Line(
            "Bundle ids",
            _whole(day.first_coverage * day.bundle_ids_cost),
            f"the newest {full}, and all {_every(BUNDLE_WALK_DAYS - 1 + 1 / day.first_coverage)}",
        ),
        _Line("Prices", _whole(day.first_coverage * day.first_prices_cost + abroad), prices),
        _Line(
            f"Apps not sold in {first}",
            _whole(day.coverage * day.rotation_cost),
            f"looked for {_every(rotation)}",
        ),
        _Line("Demand", _whole(day.demand), _demand_freshness(day)),
        _Line("Browse pages", _whole(day.browse), "to find products that no list has"),
        _Line("Product pages", _whole(day.pages), pages),
    ]


def _demand_freshness(day: Plan) -> str:
    stretch = day.demand_cost / day.demand
    histories, players = (_every(ROUNDS[source].days * stretch) for source in (HISTOGRAM, PLAYERS))
    from_api = f" and players {players}" if day.uses_api else "; player counts are off"
    return f"charts and watched apps first; popular apps' review histories {histories}{from_api}"


def _every(days: float) -> str:
    return "never" if days == math.inf else "daily" if days <= 1 else f"every {math.ceil(days):,} days"


def _days(days: int) -> str:
    return "a day" if days == 1 else f"{days:,} days"


def _whole(requests: float) -> int | None:
    return None if requests == math.inf else round(requests)
