"""What a niche's paid games have earned: their reviews, and copies and revenue estimated from those."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from steamstore.catalogue.analysis.copies import CopiesEstimate, estimate_label, multipliers, rounded
from steamstore.catalogue.analysis.market.niche import NO_UPPER_LIMIT, Member
from steamstore.catalogue.analysis.market.spreads import (
    FEWEST_GAMES,
    Bound,
    Distribution,
    ReviewCounts,
    format_share,
    with_bound,
)
from steamstore.config import Config
from steamstore.money import about_a_dollar, format_large_amount

# The share of the regular price that an average copy is taken to bring in. It is our own assumption.
ALLOWANCE = 0.65
LEVELS = {"median": 50, "top_quarter": 75, "top_tenth": 90}
REVIEW_THRESHOLDS = (10, 100, 1000, 10_000)
# In units of `about_a_dollar`.
REVENUE_THRESHOLDS = (10_000, 50_000, 250_000, 1_000_000)


@dataclass(frozen=True, slots=True, kw_only=True)
class RevenueEstimate:
    low: int
    high: int
    currency: str
    is_lower_bound: bool
    """It rests on one language's reviews, so the revenue may be far above `high`."""
    label: str
    """What the range rests on. Show it wherever the range is shown."""

    def __str__(self) -> str:
        low, high = (format_large_amount(each, self.currency) for each in (self.low, self.high))
        return f"{low}–{high}" + ("+" if self.is_lower_bound else "")


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewShare:
    at_least: int
    share: float

    @property
    def heading(self) -> str:
        return f"{self.at_least:,}+"

    def __str__(self) -> str:
        return format_share(self.share)


@dataclass(frozen=True, slots=True, kw_only=True)
class RevenueShare:
    at_least: int
    currency: str
    low: float
    high: float
    """The shares of games that reach it by their low estimates, and by their high ones."""
    is_lower_bound: bool
    label: str

    @property
    def heading(self) -> str:
        return f"{format_large_amount(self.at_least, self.currency)}+"

    def __str__(self) -> str:
        low, high = format_share(self.low), format_share(self.high)
        text = f"≈{high}" if low == high else f"{low.removesuffix('%')}–{high}"
        return text + ("+" if self.is_lower_bound else "")


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewLevels:
    """`top_tenth` is the least that nine tenths of the games do not exceed, and so on."""

    median: int
    top_quarter: int
    top_tenth: int
    bounds: dict[str, Bound]
    shares: list[ReviewShare]
    partial_count: int
    """How many games have only one language's reviews counted, which makes the shares lower bounds."""

    def written(self) -> list[str]:
        return [with_bound(getattr(self, name), self.bounds.get(name)) for name in LEVELS]


@dataclass(frozen=True, slots=True, kw_only=True)
class RevenueLevels:
    median: RevenueEstimate
    top_quarter: RevenueEstimate
    top_tenth: RevenueEstimate
    shares: list[RevenueShare]

    def written(self) -> list[str]:
        return [str(getattr(self, name)) for name in LEVELS]


@dataclass(frozen=True, slots=True, kw_only=True)
class Earnings:
    """Of released games that are sold for money, from their release until now."""

    year: int | None
    """Of release. None for all the games, those of no known year included."""
    games: int
    reviews: ReviewLevels
    estimated_revenue: RevenueLevels


class _Ranges(NamedTuple):
    """An estimate for each of some games. `most` is huge where only one language's reviews are known."""

    low: list[int]
    high: list[int]
    most: list[int]


class Estimator:
    """Copies and revenue of paid games, by each one's reviews, year of release and regular price."""

    def __init__(self, config: Config, games: Iterable[Member], currency: str) -> None:
        self._config, self._currency = config, currency
        self._thresholds = [each * about_a_dollar(currency) for each in REVENUE_THRESHOLDS]
        self._by_year: dict[int | None, list[Member]] = defaultdict(list)
        for each in games:
            if each.price and each.reviews is not None:
                self._by_year[each.release_date.year if each.release_date else None].append(each)
        self._paid = [each for members in self._by_year.values() for each in members]
        self._reviews = ReviewCounts(self._paid)
        self._copies = {year: self._copies_of(members, year) for year, members in self._by_year.items()}
        self.label = revenue_label(config)

    def median_copies(self) -> CopiesEstimate | None:
        """From the median of the games' low estimates to that of their high ones."""
        reviews, _ = self._reviews.quantile(50)
        if len(self._paid) < FEWEST_GAMES or not reviews:
            return None
        low, high, most = (Distribution(each).quantile(50) for each in _together(self._copies.values()))
        copies_per_review = multipliers(self._config, list(self._by_year))
        return CopiesEstimate(
            low=rounded(low),
            high=rounded(high),
            review_count=reviews,
            copies_per_review=copies_per_review,
            label=estimate_label(self._config, copies_per_review),
            is_lower_bound=rounded(high) < rounded(most),
        )

    def earnings(self) -> tuple[Earnings | None, list[Earnings]]:
        """Of all the games, and of each year that has enough, the latest first."""
        if len(self._paid) < FEWEST_GAMES:
            return None, []
        revenue = {year: _revenue(self._copies[year], games) for year, games in self._by_year.items()}
        by_year = [
            self._earnings(year, ReviewCounts(games), revenue[year])
            for year in sorted(filter(None, self._by_year), reverse=True)
            if len(games := self._by_year[year]) >= FEWEST_GAMES
        ]
        return self._earnings(None, self._reviews, _together(revenue.values())), by_year

    def revenue_of(self, game: Member) -> RevenueEstimate | None:
        if not (game.price and game.reviews):
            return None
        copies = self._copies_of([game], game.release_date.year if game.release_date else None)
        return self._estimate(*(each[0] for each in _revenue(copies, [game])))

    def _copies_of(self, games: Sequence[Member], year: int | None) -> _Ranges:
        low, high = multipliers(self._config, [year])
        # A game without a review may still have sold as many copies as one review stands for.
        counts = [(each.reviews or 0, each.most_reviews or 1) for each in games]
        return _Ranges(
            [int(least * low) for least, _ in counts],
            [int((most if most < NO_UPPER_LIMIT else least) * high) for least, most in counts],
            [int(most * high) for _, most in counts],
        )

    def _earnings(self, year: int | None, reviews: ReviewCounts, revenue: _Ranges) -> Earnings:
        low, high, most = map(Distribution, revenue)
        levels, bounds = reviews.quantiles(LEVELS)
        ranges = {
            name: self._estimate(low.quantile(percent), high.quantile(percent), most.quantile(percent))
            for name, percent in LEVELS.items()
        }
        return Earnings(
            year=year,
            games=reviews.count,
            reviews=ReviewLevels(
                **levels,
                bounds=bounds,
                shares=[
                    ReviewShare(at_least=each, share=reviews.least.share_from(each))
                    for each in REVIEW_THRESHOLDS
                ],
                partial_count=reviews.partial_count,
            ),
            estimated_revenue=RevenueLevels(
                **ranges,
                shares=[self._share(each, low, high, most) for each in self._thresholds],
            ),
        )

    def _share(
        self, at_least: int, low: Distribution, high: Distribution, most: Distribution
    ) -> RevenueShare:
        return RevenueShare(
            at_least=at_least,
            currency=self._currency,
            low=low.share_from(at_least),
            high=high.share_from(at_least),
            is_lower_bound=high.between(at_least) < most.between(at_least),
            label=self.label,
        )

    def _estimate(self, low: int, high: int, most: int) -> RevenueEstimate:
        return RevenueEstimate(
            low=rounded(low),
            high=rounded(high),
            currency=self._currency,
            is_lower_bound=rounded(high) < rounded(most),
            label=self.label,
        )


def revenue_label(config: Config) -> str:
    return (
        f"Gross revenue is estimated: copies sold times {ALLOWANCE:.0%} of today's regular price, which "
        "is our allowance for discounts and cheaper regions. It is before Steam's share, tax and refunds. "
        "Games that are now free or off the store are left out. "
        f"Copies sold: {estimate_label(config)}"
    )


def _revenue(copies: _Ranges, games: Sequence[Member]) -> _Ranges:
    takings = [ALLOWANCE * (each.price or 0) for each in games]
    return _Ranges(*([int(sold * each) for sold, each in zip(part, takings, strict=True)] for part in copies))


def _together(parts: Iterable[_Ranges]) -> _Ranges:
    whole = _Ranges([], [], [])
    for part in parts:
        for values, more in zip(whole, part, strict=True):
            values.extend(more)
    return whole
