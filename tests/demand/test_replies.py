import json
from contextlib import suppress
from datetime import UTC, date, datetime

from hypothesis import given
from hypothesis import strategies as st

from steamstore.errors import ShapeError
from steamstore.items import ReviewMonth
from steamstore.steam.demand import without_authors
from steamstore.steam.interpreter import interpret
from steamstore.steam.response import Page
from tests.support.findings import app, at

NAMES = (
    *("results", "rollups", "date", "recommendations_up", "response", "result", "player_count", "reviews"),
    *("cursor", "recommendationid", "timestamp_created", "author", "review", "voted_up"),
)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=4),
)


def read(source, body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    days = dict.fromkeys(("day", "price_day"), at(0).date())
    page = Page(
        url="", status=200, body=body, fetched_at=at(0), purpose=source, country="US", asked=[app(1)], **days
    )
    return interpret(page).findings.demand


def test_weeks_are_summed_into_the_months_in_which_they_begin():
    weeks = [
        {"date": int(datetime(2026, *day, tzinfo=UTC).timestamp()), "recommendations_up": 5, **down}
        for day, down in [((1, 22), {}), ((1, 29), {"recommendations_down": 2}), ((2, 5), {})]
    ]
    [history] = read("histogram", {"results": {"rollups": weeks, "rollup_type": "week"}})
    assert history.months == [ReviewMonth(date(2026, 1, 1), 10, 2), ReviewMonth(date(2026, 2, 1), 5, 0)]


def test_recorded_replies(shared):
    replies = shared / "steam-pages" / "replies"
    [history] = read("histogram", (replies / "appreviewhistogram-620-tail.json").read_bytes())
    assert history.months[-1] == ReviewMonth(date(2026, 11, 1), 730, 12)
    assert read("players", (replies / "currentplayers-570.json").read_bytes())[0].players == 820_992
    assert read("reviews", (replies / "getappreviews-620.json").read_bytes())[0].next_cursor


def test_only_known_fields_of_a_review_are_kept():
    author = {"steamid": "7656", "personaname": "someone", "playtime_at_review": 90}
    review = {"recommendationid": "5", "timestamp_created": 1, "author": author, "new_field": "someone"}
    body = json.dumps({"response": {"reviews": [review], "viewer": "7656"}}).encode()
    kept = without_authors(body)
    assert b"7656" not in kept
    assert b"someone" not in kept
    assert read("reviews", kept) == read("reviews", body)
    assert without_authors(body[:-5]) == b""


@given(st.sampled_from(["histogram", "players", "reviews"]), any_json)
def test_any_reply_is_read_or_refused_for_its_shape(source, value):
    body = json.dumps({"results": {"rollups": [value]}, "response": {"reviews": [value], "result": value}})
    with suppress(ShapeError):
        assert len(read(source, body.encode())) <= 1
    with suppress(ShapeError):
        assert len(read(source, without_authors(body.encode()))) <= 1
