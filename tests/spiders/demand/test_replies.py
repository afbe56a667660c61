import json
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.errors import ShapeError
from steamstore.items import ReviewDay, ReviewMonth
from steamstore.steam.interpreter import interpret
from steamstore.steam.response import Page
from steamstore.steam.routes.demand import without_authors
from tests.support.findings import app, at

NAMES = (
    *("results", "rollups", "date", "recommendations_up", "response", "result", "player_count", "reviews"),
    *("cursor", "recommendationid", "timestamp_created", "author", "review", "voted_up"),
)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=4),
)


def read(source, body, fetched_at=None):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    days = dict.fromkeys(("day", "price_day"), at(0).date())
    page = Page(
        url="",
        status=200,
        body=body,
        fetched_at=fetched_at or at(0),
        purpose=source,
        country="US",
        asked=[app(1)],
        **days,
    )
    return interpret(page).findings.demand


def stamp(day):
    return int(datetime.combine(day, time(), UTC).timestamp())


def counts(first, step, ups):
    days = (first + timedelta(step * place) for place in range(len(ups)))
    return [
        {"date": stamp(day), "recommendations_up": up, "recommendations_down": up // 10}
        for day, up in zip(days, ups, strict=True)
    ]


def months_of(today, first_week, weeks, daily=(), **more):
    """`daily` ends today."""
    recent = counts(today - timedelta(len(daily) - 1), 1, daily)
    results = {"rollup_type": "week", "rollups": counts(first_week, 7, weeks), "recent": recent, **more}
    return read("histogram", {"results": results}, datetime.combine(today, time(18)))[0].months


@pytest.mark.parametrize(
    ("today", "weeks", "daily", "released", "expected"),
    [
        (date(2026, 6, 1), [700, 50], [], None, {1: (300, 30), 2: (450, 45)}),
        (date(2026, 2, 4), [700], [400, 100, 100, 40, 30, 20, 10], None, {1: (600, 60), 2: (100, 10)}),
        (date(2026, 2, 4), [700], [40, 30, 20, 10, 0], None, {1: (640, 64), 2: (60, 6)}),
        (date(2026, 2, 4), [100], [100, 100, 100, 100, 0, 0, 0], None, {1: (75, 8), 2: (25, 2)}),
        (date(2026, 1, 31), [700], [], None, {1: (700, 70)}),
        (date(2026, 2, 1), [400], [], None, {1: (300, 30), 2: (100, 10)}),
        (date(2026, 6, 1), [700], [], date(2026, 2, 2), {2: (700, 70)}),
        (date(2026, 2, 4), [700], [400, 200, 100], None, {2: (700, 70)}),
    ],
    ids=[
        *("by days", "by daily counts", "partly by each", "daily counts above the week's"),
        *("next month not begun", "week still running", "before the start date", "before the first count"),
    ],
)
def test_a_week_that_spans_two_months_is_split(today, weeks, daily, released, expected):
    months = months_of(today, date(2026, 1, 29), weeks, daily, start_date=released and stamp(released))
    assert {each.month.month: (each.up, each.down) for each in months} == expected


@given(
    st.dates(date(2024, 1, 1), date(2026, 1, 1)),
    st.integers(0, 6),
    st.lists(st.integers(1, 5000), min_size=1, max_size=70),
)
def test_split_weeks_keep_their_total_and_are_exact_where_days_are_known(released, lead, daily):
    today, padded = released + timedelta(len(daily) - 1), [0] * lead + daily
    weeks = [sum(padded[start : start + 7]) for start in range(0, len(padded), 7)]
    months = months_of(today, released - timedelta(lead), weeks, daily[-30:], start_date=stamp(released))
    assert sum(each.up for each in months) == sum(weeks)
    assert sum(each.down for each in months) == sum(up // 10 for up in weeks)
    assert (months[0].month, months[-1].month) == (released.replace(day=1), today.replace(day=1))
    assert all(each.up >= 0 and each.down >= 0 for each in months)
    if today.day <= 30:
        assert months[-1].up == sum(daily[-today.day :])


def test_counts_under_other_names_are_not_read_as_zeros():
    with pytest.raises(ShapeError, match="no counts"):
        read("histogram", {"results": {"rollups": [{"date": 1, "up": 5}]}})


def test_recorded_replies(shared):
    replies = shared / "steam-pages" / "replies"
    [history] = read("histogram", (replies / "appreviewhistogram-620-tail.json").read_bytes())
    assert history.months[-1] == ReviewMonth(date(2026, 11, 1), 730, 12)
    assert history.days == [ReviewDay(date(2026, 11, 14), 58, 0), ReviewDay(date(2026, 11, 15), 20, 0)]
    assert read("players", (replies / "currentplayers-570.json").read_bytes())[0].players == 820_992
    [page] = read("reviews", (replies / "getappreviews-620.json").read_bytes())
    assert (bool(page.next_cursor), page.total) == (True, 392_860)


@pytest.mark.parametrize(
    "wrap", [lambda reply: {"success": 1} | reply, lambda reply: {"response": reply}], ids=["store", "API"]
)
def test_only_known_fields_of_a_review_are_kept(wrap):
    author = {"steamid": "7656", "personaname": "someone", "playtime_at_review": 90}
    review = {"recommendationid": "5", "timestamp_created": 1, "author": author, "new_field": "someone"}
    body = json.dumps(wrap({"reviews": [review], "viewer": "7656"})).encode()
    kept = without_authors(body)
    assert b"7656" not in kept
    assert b"someone" not in kept
    assert read("reviews", kept) == read("reviews", body)
    assert [each.id for each in read("reviews", body)[0].reviews] == [5]
    assert without_authors(body[:-5]) == b""


def test_an_archived_reply_about_an_unknown_app_finds_nothing():
    assert read("histogram", {"success": 2}) == []
    assert read("reviews", without_authors(b'{"success": 2}')) == []
    assert read("reviews", {"response": {}}) == []


@given(st.sampled_from(["histogram", "players", "reviews"]), any_json)
def test_any_reply_is_read_or_refused_for_its_shape(source, value):
    body = json.dumps({"results": {"rollups": [value]}, "response": {"reviews": [value], "result": value}})
    with suppress(ShapeError):
        assert len(read(source, value)) <= 1
    with suppress(ShapeError):
        assert len(read(source, body.encode())) <= 1
    with suppress(ShapeError):
        assert len(read(source, without_authors(body.encode()))) <= 1
