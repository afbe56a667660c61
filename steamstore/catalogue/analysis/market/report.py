"""Puts the report together, and works out its plainer figures: releases, prices, ratings and leaders."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice, pairwise

from sqlalchemy import Connection

from steamstore.catalogue.analysis.copies import CopiesEstimate, copies_sold
from steamstore.catalogue.analysis.market.earnings import Earnings, Estimator, RevenueEstimate
from steamstore.catalogue.analysis.market.languages import LanguageShare, language_shares
from steamstore.catalogue.analysis.market.niche import Member, load_members, most_reviewed
from steamstore.catalogue.analysis.market.regions import RegionalPrice, regional_prices
from steamstore.catalogue.analysis.market.rivals import Rivals, Upcoming, announced_rivals, upcoming
from steamstore.catalogue.analysis.market.sale_lift import SALE_LIFT_NOTE, SaleLift, sale_lift
from steamstore.catalogue.analysis.market.spreads import Distribution, ReviewCounts, Spread
from steamstore.catalogue.analysis.market.tags import PairedTag, paired_tags
from steamstore.catalogue.analysis.releases import months_between
from steamstore.catalogue.currencies import Converter
from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.search import Filters, ProductSummary, default_country
from steamstore.catalogue.search.matching import compared_country, usual_currency
from steamstore.config import Config
from steamstore.items import Kind, ProductKey
from steamstore.money import about_a_dollar, format_money
from steamstore.storage.progress import crawled_days

LEADERS = 10
RATING_BANDS = [(0, "0–39%"), *((low, f"{low}–{low + 9}%") for low in range(40, 90, 10)), (90, "90–100%")]
# The limits of the price bands, in units of `about_a_dollar`.
PRICE_LIMITS = (2, 5, 10, 15, 20, 30, 50)


@dataclass(frozen=True, slots=True, kw_only=True)
class MonthCount:
    month: date
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Leader:
    product: ProductSummary
    copies_sold: CopiesEstimate | None
    estimated_revenue: RevenueEstimate | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Market:
    """Down to `reviews` it is of all the matches, and from there of the `games` among them."""

    crawled_on: date | None
    """The day on which the store's catalogue was last swept."""
    total: int
    country: str
    currency: str
    released: int
    """Of those whose day of release is known."""
    releases: list[MonthCount]
    """Every month from the first release to the present one."""
    upcoming: Upcoming
    free: int
    price: Spread
    """The regular prices, in hundredths, of those that are sold in `country` and are not free."""
    rating: Spread
    reviews: Spread
    """Of released apps."""
    games: int
    """The matches that are games, or of the type that the filters name."""
    median_copies_sold: CopiesEstimate | None
    leaders: list[Leader]
    """The most reviewed that are still on the store."""
    rivals: Rivals
    earnings: Earnings | None
    earnings_by_year: list[Earnings]
    revenue_note: str
    tags: list[PairedTag]
    languages: list[LanguageShare]
    regions: list[RegionalPrice]
    sale_lift: list[SaleLift]
    sale_lift_note: str = SALE_LIFT_NOTE

    @property
    def prices_note(self) -> str:
        """Empty unless a lack of prices is what leaves figures out."""
        is_unpriced = self.reviews.count and not (self.price.count or self.free)
        return (
            f"None of these has a stored price in {self.country}, so none has an estimated revenue."
            if is_unpriced
            else ""
        )

    @property
    def rivals_note(self) -> str:
        day = self.rivals.ranked_on
        ranks = (
            f"Ranks are among the 500 most wishlisted on {day}."
            if day
            else "No recent wishlist chart is stored."
        )
        return f"{ranks} A slip is a release put off since this copy of the store first saw the game."

    @property
    def languages_note(self) -> str:
        listing = self.languages[0].games_with_languages if self.languages else 0
        return (
            "Steam counts reviews by language only for much reviewed games, and omits the small languages. "
            f"Support is the share of the {listing:,} games whose page is read and lists its languages."
        )

    @property
    def regions_note(self) -> str:
        day = max(filter(None, (each.rates_date for each in self.regions)), default=None)
        rates = f" ≈ is at the exchange rates of {day}." if day else ""
        return f"Regular prices. The difference is the median of the games' own differences.{rates}"


def describe_market(connection: Connection, config: Config, filters: Filters) -> Market:
    """Of apps, unless `filters` names another kind, which has only prices."""
    today, country = config.clock.today(), compared_country(connection, config, filters)
    currency = usual_currency(connection, country)
    members = load_members(connection, config, filters, country)
    announced = [each for each in members if each.is_coming and each.is_active]
    release_days = Counter(each.release_date for each in members if each.release_date and not each.is_coming)
    paid = Distribution(each.price for each in members if each.price)

    games = [each for each in members if each.is_game]
    leading = most_reviewed(games)
    estimator = Estimator(config, games, currency)
    earnings, earnings_by_year = estimator.earnings()
    return Market(
        crawled_on=max(crawled_days(connection, "catalog"), default=None),
        total=len(members),
        country=country,
        currency=currency,
        released=release_days.total(),
        releases=_by_month(release_days, today),
        upcoming=upcoming(connection, config, announced, country),
        free=sum(each.price == 0 for each in members),
        price=paid.spread(_price_bands(currency)),
        rating=Distribution(each.rating for each in members).spread(RATING_BANDS),
        reviews=ReviewCounts(members).spread(),
        games=len(games),
        median_copies_sold=estimator.median_copies(),
        leaders=_leaders(connection, config, leading, country, estimator),
        rivals=announced_rivals(connection, config, [each for each in announced if each.is_game], country),
        earnings=earnings,
        earnings_by_year=earnings_by_year,
        revenue_note=estimator.label,
        tags=paired_tags(connection, filters, games),
        languages=language_shares(connection, games, leading),
        regions=regional_prices(connection, games, country, Converter(connection, currency, today)),
        # Discounts are the same everywhere, and the first country's history is the fullest.
        sale_lift=sale_lift(connection, leading, default_country(connection, config) or country, today),
    )


def _leaders(
    connection: Connection, config: Config, leading: Sequence[Member], country: str, estimator: Estimator
) -> list[Leader]:
    on_the_store = (each for each in leading if each.is_active)
    games = {ProductKey(Kind.APP, each.id): each for each in islice(on_the_store, LEADERS)}
    products = load_summaries(connection, config, games, country)
    leaders = []
    for key, game in games.items():
        copies = copies_sold(connection, config, products[key])
        revenue = estimator.revenue_of(game) if copies else None
        leaders.append(Leader(product=products[key], copies_sold=copies, estimated_revenue=revenue))
    return leaders


def _price_bands(currency: str) -> list[tuple[int, str]]:
    limits = [each * about_a_dollar(currency) for each in PRICE_LIMITS]
    bands = [
        (low + 1, f"{format_money(low, currency)}–{format_money(high, currency)}")
        for low, high in pairwise([0, *limits])
    ]
    return [*bands, (limits[-1] + 1, f"Over {format_money(limits[-1], currency)}")]


def _by_month(days: Counter[date], today: date) -> list[MonthCount]:
    counts: Counter[date] = Counter()
    for day, count in days.items():
        counts[day.replace(day=1)] += count
    months = months_between(min(days), today) if days else []
    return [MonthCount(month=month, count=counts[month]) for month in months]
