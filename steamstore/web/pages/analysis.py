"""Comparisons, and the games similar to one."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from sqlalchemy import Connection

from steamstore.catalogue import search as queries
from steamstore.catalogue.analysis.compare import MAX_COMPARED, compare_products
from steamstore.catalogue.analysis.copies import CopiesEstimate, copies_sold, estimate_label
from steamstore.catalogue.analysis.lookup import stored_product
from steamstore.catalogue.analysis.similar import similar_games
from steamstore.catalogue.currencies import convert, shown_currency
from steamstore.catalogue.search import Filters, ProductDetails
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.web.additions import NavigationEntry, Panel
from steamstore.web.api.analysis import Choice, SimilarSearch, unknown_as_not_found
from steamstore.web.charts import SPAN_MONTHS, Span, line_chart
from steamstore.web.context import ProductId, TheConfig, TheDatabase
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


@router.get("/similar/{id}")
def similar(
    request: Request,
    config: TheConfig,
    database: TheDatabase,
    id: ProductId,
    asked: Annotated[SimilarSearch, Query()],
) -> Response:
    countries, asked.country = database.read(country_choices, config, asked.country)
    with unknown_as_not_found():
        product = database.read(stored_product, config, ProductKey(Kind.APP, id))
    found, error = None, None
    try:
        found = database.read(
            similar_games, config, product.key, asked.filters(config, Kind.APP), asked.limit
        )
        currency = database.read(shown_currency, config, asked.currency)
        database.read(convert, config, [each.product for each in found.items], currency)
    except InputError as refusal:
        error = str(refusal)
    values = {"asked": asked, "countries": countries, "product": product, "found": found, "error": error}
    return render(
        request,
        "analysis/similar.html",
        422 if error else 200,
        estimate_label=estimate_label(config),
        **values,
    )


@router.get("/compare")
def compare(
    request: Request, config: TheConfig, database: TheDatabase, asked: Annotated[CompareView, Query()]
) -> Response:
    countries, country = database.read(country_choices, config, asked.country)
    currency = database.read(shown_currency, config, asked.currency)
    with unknown_as_not_found():
        found = database.read(compare_products, config, asked.keys(), country, currency)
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
        asked=asked,
        countries=countries,
        found=found,
        chosen=[str(each.product.key) for each in found.items],
        currency=currency,
        most=MAX_COMPARED,
        matches=matches,
        chart=line_chart(series, is_logarithmic=asked.scale == "log"),
        estimate_label=estimate_label(config),
    )
