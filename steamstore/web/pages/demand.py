"""The panels of demand on an app's page, and the page of its review texts."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Connection

from steamstore.config import Config
from steamstore.items import Kind, ProductKey, Review, StoreChart
from steamstore.storage.demand import CHART_NAMES, POWERED_BY_STEAM, chart_days, demand_of, find_reviews
from steamstore.storage.queries import Page, ProductDetails, product_record
from steamstore.web import demand_charts
from steamstore.web.additions import Panel
from steamstore.web.chart import Chart
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.problems import unknown_product
from steamstore.web.rendering import render

router = APIRouter()

REVIEWS_IN_PANEL = 3
REVIEWS_A_PAGE = 25


@dataclass(frozen=True)
class DemandPanel:
    review_bars: Chart | None
    rank_charts: dict[str, Chart]
    player_chart: Chart | None
    reviews: Page[Review]
    is_api_off: bool
    steam_url: str = POWERED_BY_STEAM


@router.get("/reviews/{id}")
def reviews_page(
    request: Request,
    config: TheConfig,
    database: TheDatabase,
    id: ProductId,
    positive: bool | None = None,
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    key = ProductKey(Kind.APP, id)
    if (product := database.read(product_record, config, key)) is None:
        raise unknown_product(key)
    found = database.read(find_reviews, id, is_positive=positive, page=page, per_page=REVIEWS_A_PAGE)
    return render(
        request, "reviews.html", product=product, found=found, positive=positive, steam_url=POWERED_BY_STEAM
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
        f"{CHART_NAMES[chart]} in {country}": drawn
        for (chart, country), by_day in ranks.items()
        if (drawn := demand_charts.rank_chart(by_day, chart_days(connection, chart, country, min(by_day))))
    }
    return DemandPanel(
        review_bars=demand_charts.review_bars(found.review_months),
        rank_charts=rank_charts,
        player_chart=demand_charts.player_chart(found.players),
        reviews=find_reviews(connection, app_id, per_page=REVIEWS_IN_PANEL),
        is_api_off=config.api_obeys_robots,
    )


PANELS = [Panel("main", "product/demand.html", _read_demand, order=20)]
STYLESHEET = "demand.css"
