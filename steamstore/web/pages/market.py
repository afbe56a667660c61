"""The report on a niche."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from steamstore.catalogue.analysis.market import describe_market
from steamstore.catalogue.search import known_tags, unknown_names
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.web.additions import NavigationEntry
from steamstore.web.charts import Span
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.market_report import file_name, report_file, report_values
from steamstore.web.parameters import FilterFields, country_choices
from steamstore.web.rendering import render

router = APIRouter()

NAVIGATION = [NavigationEntry("/market", "Market", order=40)]
STYLESHEET = "market.css"
TAGS_TO_PICK_FROM = 60
# An empty parameter counts as none, which here means games.
ANY_TYPE = "any"


class MarketView(FilterFields):
    type: str | None = "game"
    span: Span = "10y"
    download: bool = False


@router.get("/market")
def market(
    request: Request, config: TheConfig, database: TheDatabase, asked: Annotated[MarketView, Query()]
) -> Response:
    countries, asked.country = database.read(country_choices, config, asked.country)
    asked.type = None if asked.type == ANY_TYPE else asked.type
    page = {"asked": asked, "countries": countries, "no_filter": {"type": ANY_TYPE}}
    if request.query_params.keys() <= {"country", "currency"}:
        tags = database.read(known_tags)[:TAGS_TO_PICK_FROM]
        return render(request, "market/page.html", **page, tags=tags)
    try:
        filters = asked.filters(config, Kind.APP)
        found = database.read(describe_market, config, filters)
    except InputError as refusal:
        return render(request, "market/page.html", 422, **page, error=str(refusal))
    if asked.download:
        today = config.clock.today()
        return HTMLResponse(
            report_file(found, filters, today, is_demo=request.app.state.is_demo, span=asked.span),
            headers={"Content-Disposition": f'attachment; filename="{file_name(filters, today)}"'},
        )
    unknown = [] if found.total else database.read(unknown_names, filters)
    return render(
        request, "market/page.html", **page, **report_values(found, filters, asked.span), unknown=unknown
    )
