"""A product's prices and reviews as charts."""

from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import takewhile

from steamstore.money import format_money
from steamstore.steam.countries import country_name
from steamstore.storage.queries import PricePoint, ProductDetails, ProductRecord, ReviewPoint
from steamstore.web import wording
from steamstore.web.chart import Chart, Point, step_chart

MAX_REVIEW_STEPS = 120


def price_points(details: ProductDetails, presence: dict[datetime, bool]) -> tuple[list[Point], datetime]:
    """The price over time, with gaps where it could not be bought, and when it was last checked."""
    product = details.product
    # Amounts in a currency that the country no longer uses do not fit on the same axis.
    comparable = takewhile(
        lambda row: not row.regular or row.currency == product.currency, details.history[::-1]
    )
    prices = {row.valid_from: _price_point(row) for row in comparable}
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
    reviews, product = details.reviews, details.product
    if len(reviews) < 2:
        return None
    # A popular game has a new count every day, for years.
    stride = -(-len(reviews) // MAX_REVIEW_STEPS)
    points = [_review_point(row) for row in [*reviews[:-1:stride], reviews[-1]]]
    listed_at = datetime.combine(product.listed_on, time()) if product.listed_on else None
    end = max(filter(None, [points[-1].start, product.read_at, listed_at]))
    return step_chart(points, end, wording.number, from_zero=False)


def _price_point(row: PricePoint) -> Point:
    discount = f" (−{row.discount_percent}%)" if row.discount_percent else ""
    return Point(row.valid_from, row.final, wording.price(row.final, row.currency) + discount)


def _review_point(row: ReviewPoint) -> Point:
    rating = "" if row.review_percent is None else f", {row.review_percent}% positive"
    return Point(row.valid_from, row.review_count, wording.counted(row.review_count, "review") + rating)
