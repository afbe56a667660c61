"""Reads what is stored about demand."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import cast

from sqlalchemy import Connection, func, select

from steamstore.items import ReviewDay, ReviewMonth, StoreChart
from steamstore.steam.routes.demand import REVIEWS_A_PAGE
from steamstore.storage.bulk import select_in
from steamstore.storage.schema.demand import player_counts, ranks, review_days, review_months, review_texts
from steamstore.storage.writes.demand import count_review_texts

CHART_NAMES = {StoreChart.TOP_SELLERS: "Top sellers", StoreChart.MOST_WISHLISTED: "Most wishlisted"}
# Valve's terms want a link to this wherever the API host's data is shown.
POWERED_BY_STEAM = "https://steampowered.com"


@dataclass(frozen=True, slots=True)
class Rank:
    chart: StoreChart
    country: str
    day: date
    rank: int


@dataclass(frozen=True, slots=True)
class PlayerPoint:
    seen_at: datetime
    players: int


@dataclass(frozen=True, slots=True)
class StoredReviews:
    history_fetched_at: datetime | None
    texts_fetched_at: datetime | None
    text_count: int


@dataclass(frozen=True, slots=True)
class AppDemand:
    """Each list is oldest first."""

    app_id: int
    review_months: list[ReviewMonth]
    ranks: list[Rank]
    """Only of the days on which the app was in a chart."""
    players: list[PlayerPoint]
    review_text_count: int
    review_days: list[ReviewDay]
    """Only the days that were among the last 30 at some fetch."""
    history_fetched_at: datetime | None
    texts_fetched_at: datetime | None

    @property
    def is_empty(self) -> bool:
        return not (self.review_months or self.ranks or self.players or self.review_text_count)


def reviews_by_month(connection: Connection, app_ids: Iterable[int]) -> dict[int, list[ReviewMonth]]:
    """Oldest first. An app without a history is left out."""
    query = select(review_months).order_by(review_months.c.app_id, review_months.c.month)
    found = defaultdict(list)
    for row in select_in(connection, query, review_months.c.app_id, set(app_ids)):
        found[row["app_id"]].append(ReviewMonth(row["month"], row["up"], row["down"]))
    return dict(found)


def demand_of(connection: Connection, app_id: int) -> AppDemand:
    # A chart that moves while it is read can show an app on two of its pages.
    day = (ranks.c.day, ranks.c.chart, ranks.c.country)
    ranked = select(*day, func.min(ranks.c.rank)).filter_by(app_id=app_id).group_by(*day).order_by(*day)
    players = select(*player_counts.c["seen_at", "players"]).filter_by(app_id=app_id).order_by("seen_at")
    days = select(*review_days.c["day", "up", "down"]).filter_by(app_id=app_id).order_by("day")
    stored = stored_reviews(connection, app_id)
    return AppDemand(
        app_id,
        reviews_by_month(connection, [app_id]).get(app_id, []),
        [
            Rank(StoreChart(chart), country, on, rank)
            for on, chart, country, rank in connection.execute(ranked)
        ],
        [PlayerPoint(*row) for row in connection.execute(players)],
        stored.text_count,
        [ReviewDay(*row) for row in connection.execute(days)],
        stored.history_fetched_at,
        stored.texts_fetched_at,
    )


def chart_days(connection: Connection, chart: StoreChart, country: str, since: date) -> list[date]:
    """The days on which the chart was read."""
    days = select(ranks.c.day).filter_by(chart=chart.value, country=country).where(ranks.c.day >= since)
    return sorted(connection.scalars(days.distinct()))


def history_fetched_at(connection: Connection, app_id: int) -> datetime | None:
    latest = select(func.max(review_months.c.seen_at)).filter_by(app_id=app_id)
    return cast(datetime | None, connection.scalar(latest))


def stored_reviews(connection: Connection, app_id: int) -> StoredReviews:
    # Every fetch begins with the newest reviews, so the others need not be read.
    newest = (
        select(review_texts.c.seen_at).filter_by(app_id=app_id).order_by(review_texts.c.written_at.desc())
    )
    return StoredReviews(
        history_fetched_at(connection, app_id),
        max(connection.scalars(newest.limit(REVIEWS_A_PAGE)), default=None),
        count_review_texts(connection, app_id),
    )
