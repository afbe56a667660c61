"""How often and how deeply a product has been discounted, as far as it was observed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median_low

from steamstore.storage.queries import PricePoint

# A shorter time says too little about a year.
FEWEST_DAYS_FOR_A_RATE = 90
_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Discounts:
    days_observed: int
    """For which it is known to have had a price above nothing."""
    days_on_sale: int
    sales: int
    sales_a_year: float | None
    usual_percent: int | None
    """The median of the sales' deepest discounts."""
    deepest_percent: int | None
    last_sale_at: datetime | None
    """When the latest sale was first seen."""


def discounts(history: Sequence[PricePoint], last_seen_at: datetime | None) -> Discounts | None:
    """Of one country's history, oldest first. None if it never cost anything."""
    if not any(point.regular for point in history):
        return None
    observed = on_sale = timedelta()
    depths: dict[datetime, int] = {}
    sale_start = None
    changes = [point.valid_from for point in history]
    for point, until in zip(
        history, [*changes[1:], max(changes[-1], last_seen_at or changes[-1])], strict=True
    ):
        if point.regular:
            observed += until - point.valid_from
        if not point.discount_percent:
            sale_start = None
            continue
        sale_start = sale_start or point.valid_from
        depths[sale_start] = max(depths.get(sale_start, 0), point.discount_percent)
        ends_at = min(until, point.sale_ends_at or until)
        on_sale += max(ends_at - point.valid_from, timedelta())
        if until - ends_at > _DAY:
            # It ended unseen, so the next discount is another sale.
            sale_start = None
    days = round(observed / _DAY)
    return Discounts(
        days_observed=days,
        days_on_sale=round(on_sale / _DAY),
        sales=len(depths),
        sales_a_year=round(365 * len(depths) / days, 1) if days >= FEWEST_DAYS_FOR_A_RATE else None,
        usual_percent=median_low(depths.values()) if depths else None,
        deepest_percent=max(depths.values(), default=None),
        last_sale_at=max(depths, default=None),
    )
