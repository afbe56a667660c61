from datetime import date

import pytest

import steamstore
from steamstore.items import (
    Findings,
    PlayerCount,
    Ranking,
    Review,
    ReviewDay,
    ReviewHistory,
    ReviewMonth,
    ReviewPage,
    StoreChart,
)
from steamstore.storage.writes.demand import save_demand
from tests.support.findings import app, at


def ranking(day, country, *ids):
    keys = list(map(app, ids))
    return Ranking(chart=StoreChart.TOP_SELLERS, country=country, day=at(day).date(), first_rank=1, keys=keys)


def review(review_id, written_at, text):
    flags = dict.fromkeys(("is_positive", "is_steam_purchase", "is_free_copy", "is_early_access"), True)
    counts = {"votes_up": 2**32, "votes_funny": 0, "minutes_played": None}
    moments = {"written_at": written_at, "edited_at": at(2)}
    return Review(id=review_id, language="english", text=text, **flags, **counts, **moments)


@pytest.fixture
def catalogue(small_catalogue):
    months = [ReviewMonth(date(2026, month, 1), month, 0) for month in (1, 2, 3)]
    texts = [review(1, at(-9), "Old"), review(2, at(1), "New 🎮")]
    demand = [
        *(ranking(0, "US", 20, 10), ranking(1, "US", 10), ranking(1, "DE", 20)),
        *(PlayerCount(app_id=10, seen_at=at(day), players=100 + day) for day in (0, 1)),
        ReviewHistory(
            app_id=10,
            seen_at=at(2),
            months=months,
            days=[ReviewDay(date(2026, 3, day), day, 0) for day in (1, 2, 3)],
        ),
        ReviewPage(app_id=10, seen_at=at(2), reviews=texts, next_cursor=None),
    ]
    small_catalogue.write(save_demand, [Findings(demand=demand)])
    with steamstore.open() as opened:
        yield opened


def test_each_table_of_demand_is_cut_by_its_own_time(catalogue):
    for table, column, keywords, expected in [
        ("ranks", "rank", {}, [2, 1, 1, 1]),
        ("ranks", "app_id", {"country": "de"}, [20]),
        ("ranks", "rank", {"tag": "Puzzle", "as_of": "2026-03-01"}, [2]),
        ("ranks", "day", {"ids": 10, "since": at(1)}, [date(2026, 3, 2)]),
        ("player_counts", "players", {}, [100, 101]),
        ("player_counts", "players", {"as_of": at(1, -1)}, [100]),
        ("player_counts", "players", {"genre": "RPG"}, []),
        ("review_texts", "text", {}, ["Old", "New 🎮"]),
        ("review_texts", "votes_up", {"as_of": at(0)}, [2**32]),
        ("review_days", "up", {"since": at(1)}, [2, 3]),
        ("review_days", "up", {"as_of": "2026-03-02"}, [1, 2]),
        ("review_days", "up", {"as_of": at(1)}, [1]),
        ("review_days", "up", {"as_of": at(2)}, [1, 2, 3]),
        ("review_months", "up", {"since": "2026-02-15"}, [2, 3]),
        ("review_months", "up", {"as_of": "2026-02-27"}, [1]),
        ("review_months", "up", {"as_of": "2026-02"}, [1, 2]),
        ("review_months", "up", {"as_of": at(1)}, [1, 2]),
        ("review_months", "up", {"as_of": at(2)}, [1, 2, 3]),
        ("review_months", "up", {"as_of": date.max}, [1, 2, 3]),
    ]:
        assert getattr(catalogue, table)(**keywords)[column].to_pylist() == expected, (table, keywords)
