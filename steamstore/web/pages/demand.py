"""The panels of demand on an app's page, and the page of its review texts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from sqlalchemy import Connection

from steamstore.catalogue.demand import (
    CHART_NAMES,
    POWERED_BY_STEAM,
    PlayerPoint,
    chart_days,
    demand_of,
)
from steamstore.catalogue.review_texts import MAX_SEARCH_LENGTH, find_reviews, review_languages
from steamstore.catalogue.search import ProductDetails, ResultPage, product_record
from steamstore.config import Config
from steamstore.items import Kind, ProductKey, Review, ReviewMonth, StoreChart
from steamstore.web import wording
from steamstore.web.additions import Panel
from steamstore.web.api.demand import ReviewSearch
from steamstore.web.charts import Chart, Point, Tick, monthly_bars, step_chart
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.fetching import Fetching, read_fetching
from steamstore.web.parameters import MAX_PER_PAGE
from steamstore.web.problems import unknown_product
from steamstore.web.rendering import render

router = APIRouter()

# A step for each day is too many after a year.
MAX_STEPS = 366


REVIEWS_IN_PANEL = 3
REVIEWS_A_PAGE = 25
STYLESHEET = "demand.css"


def review_bars(months: Sequence[ReviewMonth]) -> Chart | None:
    """A month that Steam leaves out had no reviews."""
    if not months:
        return None
    known = {each.month: each for each in months}
    first, last = (12 * each.month.year + each.month.month - 1 for each in (months[0], months[-1]))
    starts = (date(number // 12, number % 12 + 1, 1) for number in range(first, last + 1))
    filled = [known.get(start, ReviewMonth(start, 0, 0)) for start in starts]
    chart = monthly_bars([(each.month, each.up + each.down) for each in filled], "review")
    assert chart
    steps = [
        replace(step, label=f"{step.label}, {100 * each.up // total}% positive") if total else step
        for step, each in zip(chart.steps, filled, strict=True)
        for total in [each.up + each.down]
    ]
    return replace(chart, steps=steps)


def _rank_chart(ranks: Mapping[date, int], days_read: Sequence[date]) -> Chart | None:
    """First place is at the top. A day on which the chart was read without the app is a gap."""
    points = [
        Point(datetime.combine(day, time()), rank, f"#{rank}" if rank else "Not in the chart")
        for day in days_read[-MAX_STEPS:]
        for rank in [ranks.get(day)]
    ]
    chart = step_chart(points, points[-1].start, lambda rank: f"#{rank}" if rank else "", from_zero=False)
    return chart and replace(
        chart,
        steps=[step if step.y is None else replace(step, y=round(100 - step.y, 3)) for step in chart.steps],
        value_ticks=[Tick(round(100 - tick.position, 3), tick.label) for tick in chart.value_ticks],
    )


def player_chart(counts: Sequence[PlayerPoint]) -> Chart | None:
    points = [
        Point(each.seen_at, each.players, wording.counted(each.players, "player"))
        for each in counts[-MAX_STEPS:]
    ]
    return step_chart(points, points[-1].start, wording.number) if points else None


@dataclass(frozen=True)
class DemandPanel:
    review_bars: Chart | None
    rank_charts: dict[str, tuple[Chart, date]]
    """By title, each with the last day on which the store's chart was read."""
    player_chart: Chart | None
    players_fetched_at: datetime | None
    reviews: ResultPage[Review]
    fetching: Fetching
    is_api_off: bool
    steam_url: str = POWERED_BY_STEAM


class ReviewView(ReviewSearch):
    per_page: int = Field(REVIEWS_A_PAGE, ge=1, le=MAX_PER_PAGE)


@router.get("/reviews/{id}")
def reviews_page(
    request: Request,
    config: TheConfig,
    database: TheDatabase,
    id: ProductId,
    asked: Annotated[ReviewView, Query()],
) -> Response:
    key = ProductKey(Kind.APP, id)
    if (product := database.read(product_record, config, key)) is None:
        raise unknown_product(key)
    return render(
        request,
        "reviews.html",
        product=product,
        asked=asked,
        found=database.read(asked.find, id),
        languages={each.name: each.count for each in database.read(review_languages, id)},
        fetching=database.read(read_fetching, config, [id]),
        longest_search=MAX_SEARCH_LENGTH,
        steam_url=POWERED_BY_STEAM,
    )


def _read_demand(connection: Connection, config: Config, details: ProductDetails) -> DemandPanel | None:
    kind, app_id = details.product.key
    if kind is not Kind.APP:
        return None
    found = demand_of(connection, app_id)
    ranks: dict[tuple[StoreChart, str], dict[date, int]] = defaultdict(dict)
    for each in found.ranks:
        ranks[each.chart, each.country][each.day] = each.rank
    rank_charts = {
        f"{CHART_NAMES[chart]} in {country}": (drawn, days[-1])
        for (chart, country), by_day in ranks.items()
        for days in [chart_days(connection, chart, country, min(by_day))]
        if (drawn := _rank_chart(by_day, days))
    }
    return DemandPanel(
        review_bars=review_bars(found.review_months),
        rank_charts=rank_charts,
        player_chart=player_chart(found.players),
        players_fetched_at=found.players[-1].seen_at if found.players else None,
        fetching=read_fetching(connection, config, [app_id]),
        reviews=find_reviews(connection, app_id, per_page=REVIEWS_IN_PANEL),
        is_api_off=config.api_obeys_robots,
    )


PANELS = [Panel("main", "product/demand.html", _read_demand, order=20)]
