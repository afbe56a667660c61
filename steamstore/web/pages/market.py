"""The report on a niche."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from steamstore.catalogue.analysis.market import describe_market
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.web.additions import NavigationEntry
from steamstore.web.charts import SPAN_MONTHS, Span, monthly_bars
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.parameters import FilterFields, country_choices
from steamstore.web.rendering import render

router = APIRouter()

NAVIGATION = [NavigationEntry("/market", "Market", order=40)]


class MarketView(FilterFields):
    span: Span = "10y"


@router.get("/market")
def market(
    request: Request, config: TheConfig, database: TheDatabase, asked: Annotated[MarketView, Query()]
) -> Response:
    countries, asked.country = database.read(country_choices, config, asked.country)
    found, chart, error = None, None, None
    try:
        found = database.read(describe_market, config, asked.filters(config, Kind.APP))
        shown = found.releases[-(SPAN_MONTHS[asked.span] or 0) :]
        chart = monthly_bars([(each.month, each.count) for each in shown], "release")
    except InputError as refusal:
        error = str(refusal)
    values = {"asked": asked, "countries": countries, "found": found, "chart": chart, "error": error}
    return render(request, "analysis/market.html", 422 if error else 200, **values)
