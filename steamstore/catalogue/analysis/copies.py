"""A rough estimate of copies sold, from the number of reviews."""

from dataclasses import dataclass

from sqlalchemy import Connection

from steamstore.catalogue.analysis.lookup import stored_product
from steamstore.catalogue.search import ProductSummary
from steamstore.config import Config
from steamstore.items import ProductKey

SOURCE = "Video Game Insights' range for a game released in 2021"
SIGNIFICANT_DIGITS = 2


@dataclass(frozen=True, slots=True, kw_only=True)
class CopiesEstimate:
    low: int
    high: int
    review_count: int
    copies_per_review: tuple[float, float]
    label: str
    """What the range rests on. Show it wherever the range is shown."""

    def __str__(self) -> str:
        return f"{self.low:,}–{self.high:,}"

    @property
    def brief(self) -> str:
        """For a narrow column: `80K–1.2M`."""
        return f"{_abbreviated(self.low)}–{_abbreviated(self.high)}"


@dataclass(frozen=True, slots=True, kw_only=True)
class ProductEstimate:
    id: int
    title: str
    copies_sold: CopiesEstimate | None
    note: str
    """The estimate's label, or why there is none."""


def estimate(connection: Connection, config: Config, key: ProductKey) -> ProductEstimate:
    product = stored_product(connection, config, key)
    found = copies_sold(config, product)
    why_not = "it is free" if product.is_free else "no reviews of it are known"
    note = found.label if found else f"There is no estimate, as {why_not}."
    return ProductEstimate(id=product.id, title=product.title, copies_sold=found, note=note)


def estimate_label(config: Config) -> str:
    low, high = config.copies_per_review
    is_default = config.copies_per_review == Config.copies_per_review
    source = SOURCE if is_default else "your STEAMSTORE_COPIES_PER_REVIEW"
    return f"An estimate of {low:g} to {high:g} copies a review ({source}). We have not validated it."


def copies_for_reviews(config: Config, review_count: int | None) -> CopiesEstimate | None:
    if not review_count:
        return None
    low, high = (_rounded(review_count * each) for each in config.copies_per_review)
    return CopiesEstimate(
        low=low,
        high=high,
        review_count=review_count,
        copies_per_review=config.copies_per_review,
        label=estimate_label(config),
    )


def copies_sold(config: Config, product: ProductSummary) -> CopiesEstimate | None:
    """None for a product that is free or has no reviews."""
    return None if product.is_free else copies_for_reviews(config, product.review_count)


def _abbreviated(copies: int) -> str:
    size, letter = (10**6, "M") if copies >= 10**6 else (1000, "K") if copies >= 1000 else (1, "")
    return f"{copies / size:g}{letter}"


def _rounded(copies: float) -> int:
    # More digits would claim a precision that the method does not have.
    return round(float(f"{copies:.{SIGNIFICANT_DIGITS}g}"))
