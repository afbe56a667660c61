"""One app, bundle or sub, at the same path as on the store."""

from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import takewhile
from typing import Literal

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from steamstore.catalogue.currencies import cheapest_first, convert, convert_details, shown_currency
from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.product import removals_and_returns
from steamstore.catalogue.search import (
    PricePoint,
    ProductDetails,
    ProductRecord,
    ProductSummary,
    ReviewPoint,
    product_details,
)
from steamstore.config import Config
from steamstore.items import Kind, ProductKey
from steamstore.money import format_money
from steamstore.steam.addresses import product_path
from steamstore.steam.countries import country_name
from steamstore.storage.provenance import PARTIAL
from steamstore.watching.watches import list_watches
from steamstore.web import wording
from steamstore.web.additions import Panel
from steamstore.web.assets import is_invented
from steamstore.web.charts import Chart, Point, step_chart
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.parameters import Country, country_choices
from steamstore.web.problems import unknown_product
from steamstore.web.rendering import render
from steamstore.web.timeline import read_timeline

router = APIRouter()

MAX_REVIEW_STEPS = 120


SPAN_DAYS = {"1m": 30, "3m": 91, "1y": 365}


def _price_points(
    details: ProductDetails, presence: dict[datetime, bool], now: datetime
) -> tuple[list[Point], datetime]:
    """The price over time, with gaps where it could not be bought, and when it was last checked."""
    product = details.product
    # Amounts in a currency that the country no longer uses do not fit on the same axis.
    comparable = takewhile(
        lambda row: not row.regular or row.currency == product.currency, details.history[::-1]
    )
    prices, replaced_by = {}, now
    for row in comparable:
        prices[row.valid_from] = _price_point(row)
        if row.discount_percent and row.sale_ends_at and row.valid_from < row.sale_ends_at <= replaced_by:
            label = f"{wording.price(row.regular, row.currency)} (sale ended)"
            prices[row.sale_ends_at] = Point(row.sale_ends_at, row.regular, label)
        # A sale's end needs no step of its own if the next day's crawl saw the new price.
        replaced_by = row.valid_from - timedelta(days=1)
    if not prices:
        return [], datetime.min  # noqa: DTZ901
    points, start, is_present = [], min(prices), True
    price = prices[start]
    for moment in sorted({*prices, *presence}):
        price, is_present = prices.get(moment, price), presence.get(moment, is_present)
        if moment >= start:
            points.append(
                replace(price, start=moment) if is_present else Point(moment, None, "Removed from the store")
            )
    checked = [each.checked_at for each in details.prices if each.country == details.country]
    if product.is_available is False and is_present:
        locked_after = max(product.price_seen_at or start, points[-1].start)
        points.append(Point(locked_after, None, f"Not available in {country_name(details.country)}"))
    return points, max(filter(None, [*checked, points[-1].start, None if is_present else product.scanned_at]))


def price_chart(product: ProductRecord, points: list[Point], end: datetime, days: int | None) -> Chart | None:
    """Of the last `days`, or of all time."""
    if days and points and (start := end - timedelta(days)) > points[0].start:
        holding = [point for point in points if point.start <= start][-1]
        points = [replace(holding, start=start), *(point for point in points if point.start > start)]
    lowest = [point for point in points if product.price_lowest and point.value == product.price_lowest]

    def label(amount: int) -> str:
        # Gridlines fall on whole units, so their fractions are always two zeros.
        written = format_money(amount + 1, product.currency)
        return "".join(written.replace(",01", ".01").rsplit(".01", 1))

    return step_chart(points, end, label, mark=next(iter(lowest), None), least_gap=100)


def review_chart(details: ProductDetails) -> Chart | None:
    """None until there are two counts to compare."""
    # One language's count would show as a leap to the next.
    reviews = [row for row in details.reviews if row.source != PARTIAL]
    if len(reviews) < 2:
        return None
    # A popular game has a new count every day, for years.
    stride = -(-len(reviews) // MAX_REVIEW_STEPS)
    points = [_review_point(row) for row in [*reviews[:-1:stride], reviews[-1]]]
    return step_chart(points, _reviews_checked_at(details), wording.number, from_zero=False)


def _reviews_checked_at(details: ProductDetails) -> datetime:
    product = details.product
    listed_at = datetime.combine(product.listed_on, time()) if product.listed_on else None
    return max(filter(None, [details.reviews[-1].valid_from, product.read_at, listed_at]))


def _price_point(row: PricePoint) -> Point:
    discount = f" (−{row.discount_percent}%)" if row.discount_percent else ""
    return Point(row.valid_from, row.final, wording.price(row.final, row.currency) + discount)


def _review_point(row: ReviewPoint) -> Point:
    rating = "" if row.review_percent is None else f", {row.review_percent}% positive"
    return Point(row.valid_from, row.review_count, wording.counted(row.review_count, "review") + rating)


def _add_routes(kind: Kind) -> None:
    @router.get(f"/{kind}/{{id}}")
    @router.get(f"/{kind}/{{id}}/{{slug:path}}")
    def product_page(
        request: Request,
        config: TheConfig,
        database: TheDatabase,
        id: ProductId,
        country: Country | None = None,
        currency: str | None = None,
        span: Literal["1m", "3m", "1y"] | None = None,
    ) -> Response:
        key = ProductKey(kind, id)
        details = database.read(_details, config, key, country)
        database.read(convert_details, config, details, database.read(shown_currency, config, currency))
        points, end = _price_points(details, database.read(removals_and_returns, key), config.clock.now())
        days_known = (end - points[0].start).days if points else 0
        watches = database.read(list_watches, config, key)
        return render(
            request,
            "product.html",
            details=details,
            product=details.product,
            countries=list(dict.fromkeys([*(each.country for each in details.prices), details.country])),
            price_chart=price_chart(details.product, points, end, SPAN_DAYS.get(span or "")),
            regions=cheapest_first(details.prices),
            span=span,
            spans=[name for name, days in SPAN_DAYS.items() if days < days_known or name == span],
            review_chart=review_chart(details),
            price_checked_at=end,
            reviews_checked_at=_reviews_checked_at(details) if details.reviews else None,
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
    convert(connection, config, known.values(), details.product.converted_currency)
    return [known[key] for key in keys if key in known] or None


PANELS = [
    Panel("aside", "product/timeline.html", read_timeline, order=10),
    Panel("main", "product/suggested.html", _suggested, order=90),
]

for _kind in Kind:
    _add_routes(_kind)
