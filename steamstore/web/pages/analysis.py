"""Comparisons, and what the analyses add to a product's page."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from sqlalchemy import Connection

from steamstore.catalogue import search as queries
from steamstore.catalogue.analysis.compare import MAX_COMPARED, compare_products
from steamstore.catalogue.analysis.copies import CopiesEstimate, copies_sold, estimate_label
from steamstore.catalogue.currencies import shown_currency
from steamstore.catalogue.search import Filters, ProductDetails
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.web.additions import NavigationEntry, Panel
from steamstore.web.api.analysis import Choice
from steamstore.web.charts import SPAN_MONTHS, Span, line_chart
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.fetching import read_fetching
from steamstore.web.parameters import country_choices
from steamstore.web.rendering import render

router = APIRouter()

MATCHES_TO_ADD = 6

NAVIGATION = [NavigationEntry("/compare", "Compare", order=45)]
STYLESHEET = "analysis.css"


def _estimate(connection: Connection, config: Config, details: ProductDetails) -> CopiesEstimate | None:
    return copies_sold(connection, config, details.product)


PANELS = [Panel("actions", "analysis/actions.html"), Panel("aside", "analysis/estimate.html", read=_estimate)]


class CompareView(Choice):
    add: str = Field("", max_length=200)
    span: Span = "all"
    scale: Literal["linear", "log"] = "log"


@router.get("/compare")
def compare(
    request: Request, config: TheConfig, database: TheDatabase, asked: Annotated[CompareView, Query()]
) -> Response:
    countries, country = database.read(country_choices, config, asked.country)
    currency = database.read(shown_currency, config, asked.currency)
    found = database.read(compare_products, config, asked.keys(), country, currency, skip_unknown=True)
    products = [each.product for each in found.items]
    released = [each for each in products if each.kind is Kind.APP and not each.is_coming_soon]
    series = [
        [month.count for month in each.reviews_by_month[: SPAN_MONTHS[asked.span]]] for each in found.items
    ]
    matches = None
    if asked.add.strip() or not found.items:
        filters = Filters(text=asked.add, country=country).for_display()
        matches = database.read(queries.search, config, filters, per_page=MATCHES_TO_ADD).items
    return render(
        request,
        "analysis/compare.html",
        404 if found.unknown and not found.items and not asked.add else 200,
        asked=asked,
        countries=countries,
        found=found,
        chosen=[str(each.key) for each in products],
        released=released,
        fetching=database.read(read_fetching, config, [each.id for each in released]),
        currency=currency,
        most=MAX_COMPARED,
        matches=matches,
        chart=line_chart(series, is_logarithmic=asked.scale == "log"),
        estimate_label=estimate_label(config),
    )
