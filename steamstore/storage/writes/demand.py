"""Stores demand. Writing a reply again, or after a newer one, does no harm, so `reparse` uses this too."""

from collections.abc import Iterable
from dataclasses import asdict

from sqlalchemy import Connection, func, select

from steamstore.items import Findings, Kind, PlayerCount, Ranking, ReviewHistory, ReviewPage
from steamstore.storage.bulk import insert_dicts, insert_rows, replace_rows, select_in
from steamstore.storage.schema.columns import fit
from steamstore.storage.schema.demand import (
    LANGUAGE_LENGTH,
    player_counts,
    ranks,
    review_days,
    review_months,
    review_texts,
)

# Steam's own limit is 8,000.
MAX_REVIEW_LENGTH = 100_000


def save_demand(connection: Connection, batch: Iterable[Findings]) -> None:
    for found in (each for findings in batch for each in findings.demand):
        match found:
            case Ranking():
                _save_ranking(connection, found)
            case ReviewHistory():
                _save_months(connection, found)
                _save_days(connection, found)
            case PlayerCount():
                replace_rows(connection, player_counts, [asdict(found)])
            case ReviewPage():
                _save_reviews(connection, found)


def _save_ranking(connection: Connection, ranking: Ranking) -> None:
    chart = {"chart": ranking.chart.value, "country": ranking.country, "day": ranking.day}
    is_on_page = ranks.c.rank.between(ranking.first_rank, ranking.first_rank + len(ranking.keys) - 1)
    connection.execute(ranks.delete().filter_by(**chart).where(is_on_page))
    ranked = enumerate(ranking.keys, ranking.first_rank)
    rows = [chart | {"rank": rank, "app_id": key.id} for rank, key in ranked if key.kind is Kind.APP]
    insert_dicts(connection, ranks, rows)


def _save_months(connection: Connection, history: ReviewHistory) -> None:
    """Steam revises past months, so a reply replaces them all. An empty one is likelier a fault."""
    app_id, seen_at = history.app_id, history.seen_at
    stored_at = connection.scalar(select(func.max(review_months.c.seen_at)).filter_by(app_id=app_id))
    if history.months and seen_at >= (stored_at or seen_at):
        connection.execute(review_months.delete().filter_by(app_id=app_id))
        rows = [(app_id, each.month, each.up, each.down, seen_at) for each in history.months]
        insert_rows(connection, review_months, rows)


def _save_days(connection: Connection, history: ReviewHistory) -> None:
    """Replies overlap, and each day keeps the latest one's counts. Nothing but zeros is likelier a fault."""
    if not (history.months or any(each.up or each.down for each in history.days)):
        return
    stamp = {"app_id": history.app_id, "seen_at": history.seen_at}
    days = select(review_days.c.day).filter_by(app_id=history.app_id)
    newer = set(connection.scalars(days.where(review_days.c.seen_at > history.seen_at)))
    rows = [asdict(each) | stamp for each in history.days if each.day not in newer]
    replace_rows(connection, review_days, rows)


def _save_reviews(connection: Connection, page: ReviewPage) -> None:
    reviews = {review.id: review for review in page.reviews}
    newer = (
        select(review_texts.c.id).filter_by(app_id=page.app_id).where(review_texts.c.seen_at > page.seen_at)
    )
    for row in select_in(connection, newer, review_texts.c.id, reviews):
        del reviews[row["id"]]
    rows = [
        asdict(review)
        | {"language": fit(review.language, LANGUAGE_LENGTH), "text": fit(review.text, MAX_REVIEW_LENGTH)}
        | {"app_id": page.app_id, "seen_at": page.seen_at}
        for review in reviews.values()
    ]
    replace_rows(connection, review_texts, rows)
