"""A rough estimate of copies sold, from the number of reviews."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from steamstore.catalogue.analysis.lookup import stored_product
from steamstore.catalogue.search import ProductSummary
from steamstore.config import Config
from steamstore.items import ProductKey
from steamstore.money import abbreviated
from steamstore.storage.schema.history import current_prices

# Video Game Insights' copies a review, from each year of release on. docs/markets.md cites the sources.
MULTIPLIERS_SINCE = {2020: (20, 55), 2018: (25, 60), 2017: (30, 75), 2014: (35, 90), 0: (40, 100)}
SIGNIFICANT_DIGITS = 2


@dataclass(frozen=True, slots=True, kw_only=True)
class CopiesEstimate:
    low: int
    high: int
    review_count: int
    copies_per_review: tuple[float, float]
    label: str
    """What the range rests on. Show it wherever the range is shown."""
    is_lower_bound: bool = False
    """It rests on one language's reviews, so the copies may be far above `high`."""

    def __str__(self) -> str:
        return f"at least {self.low:,}" if self.is_lower_bound else f"{self.low:,}–{self.high:,}"

    @property
    def brief(self) -> str:
        """For a narrow column: `80K–1.2M`, or `80K+`."""
        return abbreviated(self.low) + ("+" if self.is_lower_bound else f"–{abbreviated(self.high)}")


@dataclass(frozen=True, slots=True, kw_only=True)
class ProductEstimate:
    id: int
    title: str
    copies_sold: CopiesEstimate | None
    note: str
    """The estimate's label, or why there is none."""


def estimate(connection: Connection, config: Config, key: ProductKey) -> ProductEstimate:
    product = stored_product(connection, config, key)
    found = copies_sold(connection, config, product)
    why_not = _why_no_estimate(connection, product)
    note = found.label if found else f"There is no estimate, as {why_not}."
    return ProductEstimate(id=product.id, title=product.title, copies_sold=found, note=note)


def multipliers(config: Config, years: Sequence[int | None]) -> tuple[float, float]:
    """The range of copies a review that covers these years of release. An unknown year may be any."""
    ranges = [
        next(each for since, each in MULTIPLIERS_SINCE.items() if year >= since)
        for year in (filter(None, years) if all(years) else MULTIPLIERS_SINCE)
    ]
    return config.copies_per_review or (min(low for low, _ in ranges), max(high for _, high in ranges))


def estimate_label(config: Config, copies_per_review: tuple[float, float] | None = None) -> str:
    """Without `copies_per_review`, for games of any year."""
    low, high = copies_per_review or multipliers(config, [None])
    source = "Video Game Insights' range by year of release"
    source = "your STEAMSTORE_COPIES_PER_REVIEW" if config.copies_per_review else source
    return f"An estimate of {low:g} to {high:g} copies a review ({source}). We have not validated it."


def copies_sold(connection: Connection, config: Config, product: ProductSummary) -> CopiesEstimate | None:
    """None unless the product has reviews and is known to cost money."""
    if not product.review_count or _why_no_estimate(connection, product):
        return None
    low, high = multipliers(config, [product.release_date.year if product.release_date else None])
    return CopiesEstimate(
        low=rounded(product.review_count * low),
        high=rounded(product.review_count * high),
        review_count=product.review_count,
        copies_per_review=(low, high),
        label=estimate_label(config, (low, high)),
        is_lower_bound=product.is_review_count_partial,
    )


def _why_no_estimate(connection: Connection, product: ProductSummary) -> str | None:
    # Every country counts, as the one that is shown may have no price for a free game.
    query = select(current_prices.c.regular, current_prices.c.lowest)
    prices = connection.execute(query.filter_by(kind=product.kind.value, product_id=product.id)).all()
    if any(each.regular == 0 for each in prices):
        return "it is free"
    if not product.review_count:
        return "no reviews of it are known"
    return None if any(each.regular or each.lowest for each in prices) else "no price of it is known"


def rounded(copies: float) -> int:
    # More digits would claim a precision that the method does not have.
    return round(float(f"{copies:.{SIGNIFICANT_DIGITS}g}"))
