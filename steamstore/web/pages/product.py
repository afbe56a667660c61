"""One app, bundle or sub, at the same path as on the store."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from steamstore.config import Config
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import product_path
from steamstore.storage.queries import ProductDetails, ProductSummary, product_details
from steamstore.storage.queries.absences import removals_and_returns
from steamstore.storage.queries.loading import load_summaries
from steamstore.storage.watches import list_watches
from steamstore.web import histories
from steamstore.web.additions import Panel
from steamstore.web.assets import is_invented
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.pages.countries import country_choices
from steamstore.web.parameters import Country
from steamstore.web.problems import unknown_product
from steamstore.web.rendering import render
from steamstore.web.timeline import read_timeline

router = APIRouter()

SPAN_DAYS = {"1m": 30, "3m": 91, "1y": 365}


def _add_routes(kind: Kind) -> None:
    @router.get(f"/{kind}/{{id}}")
    @router.get(f"/{kind}/{{id}}/{{slug:path}}")
    def product_page(
        request: Request,
        config: TheConfig,
        database: TheDatabase,
        id: ProductId,
        country: Country | None = None,
        span: Literal["1m", "3m", "1y"] | None = None,
    ) -> Response:
        key = ProductKey(kind, id)
        details = database.read(_details, config, key, country)
        points, end = histories.price_points(details, database.read(removals_and_returns, key))
        days_known = (end - points[0].start).days if points else 0
        watches = database.read(list_watches, config, key)
        return render(
            request,
            "product.html",
            details=details,
            product=details.product,
            countries=list(dict.fromkeys([*(each.country for each in details.prices), details.country])),
            price_chart=histories.price_chart(details.product, points, end, SPAN_DAYS.get(span or "")),
            span=span,
            spans=[name for name, days in SPAN_DAYS.items() if days < days_known or name == span],
            review_chart=histories.review_chart(details),
            panels=database.read(_panels, config, details, request.app.state.additions.panels),
            watch=next((each for each in watches if each.country == details.country), None),
            store_url=None if is_invented(details.product) else config.store_url + product_path(key),
        )


def _details(connection: Connection, config: Config, key: ProductKey, chosen: str | None) -> ProductDetails:
    _, country = country_choices(connection, config, chosen)
    details = product_details(connection, config, key, country)
    if details and details.prices and not (chosen or details.product.country):
        # Nothing is known in the usual country, but something is in another.
        details = product_details(connection, config, key)
    if details is None:
        raise unknown_product(key)
    return details


def _panels(
    connection: Connection, config: Config, details: ProductDetails, panels: list[Panel]
) -> list[tuple[Panel, object]]:
    read = ((panel, panel.read(connection, config, details)) for panel in panels)
    return [(panel, content) for panel, content in read if content is not None]


def _suggested(
    connection: Connection, config: Config, details: ProductDetails
) -> list[ProductSummary] | None:
    keys = [ProductKey(Kind.APP, app_id) for app_id in details.product.similar_app_ids or ()]
    known = load_summaries(connection, config, keys, details.country)
    return [known[key] for key in keys if key in known] or None


PANELS = [
    Panel("aside", "product/timeline.html", read_timeline, order=10),
    Panel("main", "product/suggested.html", _suggested, order=90),
]

for _kind in Kind:
    _add_routes(_kind)
