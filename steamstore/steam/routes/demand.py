"""The replies that say how much an app is wanted: its review history, its players and its reviews."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import dropwhile
from urllib.parse import quote

from steamstore.errors import ShapeError
from steamstore.items import Findings, PlayerCount, Review, ReviewDay, ReviewHistory, ReviewMonth, ReviewPage
from steamstore.steam.dates import LAST_TIMESTAMP
from steamstore.steam.document import json_object
from steamstore.steam.fields import Fields, flag, number, objects, read_entries, typed
from steamstore.steam.pages.verdict import REDIRECTS
from steamstore.steam.response import Page

FIRST_CURSOR = "*"
REVIEWS_A_PAGE = 100
MAX_CURSOR_LENGTH = 1000
_UNKNOWN_APP = 2
_NO_DATA = 42
_MAX_BIG_NUMBER = 2**63 - 1
_EPOCH = datetime(1970, 1, 1)
# All that the archive keeps of a review. A field that Steam adds later might name a person.
_ANONYMOUS_FIELDS = (
    *("recommendationid", "language", "review", "timestamp_created", "timestamp_updated", "voted_up"),
    *("votes_up", "votes_funny", "steam_purchase", "received_for_free", "written_during_early_access"),
)


def is_about_unknown_app(status: int, body: bytes) -> bool:
    """How a route says that it does not know an app. A route that is gone says so of every app."""
    if status == 200:
        return (json_object(body) or {}).get("success") == _UNKNOWN_APP
    return status in (404, 410, *REDIRECTS)


def read_review_history(page: Page) -> Findings:
    """A young app's history comes by the week, and is turned into months."""
    if is_about_unknown_app(page.status, page.body):
        return Findings()
    results = _part(page.body, "results")
    rollups, days = _review_counts(results, "rollups"), _review_counts(results, "recent")
    if results.get("rollup_type") == "week":
        released = _moment(results, "start_date").date() if results.get("start_date") else date.min
        parts = _split_weeks(rollups, days, released, page.fetched_at.date())
        rollups = list(dropwhile(lambda part: not (part.up or part.down), parts))
    up, down = Counter[date](), Counter[date]()
    for rollup in rollups:
        up[rollup.day.replace(day=1)] += rollup.up
        down[rollup.day.replace(day=1)] += rollup.down
    months = [ReviewMonth(month, up[month], down[month]) for month in sorted(up)]
    history = ReviewHistory(app_id=page.asked[0].id, seen_at=page.fetched_at, months=months, days=days)
    return Findings(demand=[history])


def read_player_count(page: Page) -> Findings:
    response = _part(page.body, "response")
    if response.get("result") == _NO_DATA:
        return Findings()
    if response.get("result") != 1:
        raise ShapeError("the reply has no player count")
    players = number(response, "player_count")
    return Findings(demand=[PlayerCount(app_id=page.asked[0].id, seen_at=page.fetched_at, players=players)])


def has_no_player_count(body: bytes) -> bool:
    """Whether a 404 is about an app that nobody can play, and not about the route."""
    response = (json_object(body) or {}).get("response")
    return isinstance(response, dict) and response.get("result") == _NO_DATA


def reviews_path(app_id: int, cursor: str) -> str:
    # The defaults are English, bought on Steam, and the most helpful first.
    every_review = "filter=updated&language=all&review_type=all&purchase_type=all"
    paging = f"num_per_page={REVIEWS_A_PAGE}&cursor={quote(cursor, safe='*')}"
    return f"/ajaxappreviews/{app_id}?json=1&{every_review}&{paging}"


def read_review_page(page: Page) -> Findings:
    """No findings for an unknown app. An empty page may not be the last: its reviews may all be hidden."""
    reply = _reviews_reply(page.body)
    if not reply:
        return Findings()
    cursor, summary = typed(reply, "cursor", str), typed(reply, "query_summary", dict)
    if len(cursor) > MAX_CURSOR_LENGTH or not cursor.isprintable():
        raise ShapeError("the reply's cursor is not one")
    if "reviews" not in reply and number(summary, "num_reviews"):
        raise ShapeError("the reply counts reviews but lists none")
    found = ReviewPage(
        app_id=page.asked[0].id,
        seen_at=page.fetched_at,
        reviews=read_entries(objects(reply, "reviews"), _read_review),
        next_cursor=cursor or None,
        total=number(summary, "total_reviews") if "total_reviews" in summary else None,
    )
    return Findings(demand=[found])


def without_authors(body: bytes) -> bytes:
    """The reply without anything that identifies a reviewer. Empty if the reply is unreadable."""
    try:
        reply = _reviews_reply(body)
        kept: Fields = {name: reply[name] for name in ("query_summary", "cursor") if name in reply}
        if "reviews" in reply:
            kept["reviews"] = [_anonymous(review) for review in objects(reply, "reviews")]
    except ShapeError:
        return b""
    return json.dumps({"success": 1 if kept else _UNKNOWN_APP} | kept).encode()


def _review_counts(results: Fields, name: str) -> list[ReviewDay]:
    """Each period under its first day, oldest first."""
    entries, counts = objects(results, name), ("recommendations_up", "recommendations_down")
    if name == "rollups" and entries and all(each.keys().isdisjoint(counts) for each in entries):
        raise ShapeError("the reply's rollups have no counts")
    by_day = {_moment(each, "date").date(): [number(each, count) for count in counts] for each in entries}
    return [ReviewDay(day, *by_day[day]) for day in sorted(by_day)]


def _split_weeks(
    weeks: Sequence[ReviewDay], recent: Sequence[ReviewDay], released: date, today: date
) -> Iterator[ReviewDay]:
    """Each week's part in the month in which it begins, and its part in the next."""
    ups, downs = {each.day: each.up for each in recent}, {each.day: each.down for each in recent}
    for week in weeks:
        days = [week.day + timedelta(n) for n in range(7)]
        days = [day for day in days if released <= day <= today] or days[:1]
        up, down = _in_first_month(week.up, days, ups), _in_first_month(week.down, days, downs)
        yield ReviewDay(days[0], up, down)
        yield ReviewDay(days[-1], week.up - up, week.down - down)


def _in_first_month(total: int, days: Sequence[date], daily: dict[date, int]) -> int:
    """The part of a week's total in its first month. Days not in `daily` share the remainder evenly."""
    rest = max(0, total - sum(daily.get(day, 0) for day in days))
    even_share = rest / max(1, sum(day not in daily for day in days))
    weights = {day: daily.get(day, even_share) for day in days}
    if not any(weights.values()):
        weights = dict.fromkeys(days, 1)
    first = sum(weight for day, weight in weights.items() if day.month == days[0].month)
    return round(total * first / sum(weights.values()))


def _reviews_reply(body: bytes) -> Fields:
    """Empty for an unknown app."""
    reply = json_object(body) or {}
    if "response" in reply:
        # Archives hold the API host's replies, which wrap the same fields.
        return _part(body, "response")
    if reply.get("success") == _UNKNOWN_APP:
        return {}
    if reply.get("success", 1) != 1 or reply.keys().isdisjoint(("reviews", "cursor", "query_summary")):
        raise ShapeError("the reply has no list of reviews")
    return reply


def _anonymous(review: Fields) -> Fields:
    author = {"playtime_at_review": typed(review, "author", dict).get("playtime_at_review")}
    return {name: review[name] for name in _ANONYMOUS_FIELDS if name in review} | {"author": author}


def _read_review(fields: Fields) -> Review:
    if not (review_id := number(fields, "recommendationid", _MAX_BIG_NUMBER)):
        raise ShapeError("a review has no id")
    written_at = _moment(fields, "timestamp_created")
    return Review(
        id=review_id,
        written_at=written_at,
        edited_at=_moment(fields, "timestamp_updated") if fields.get("timestamp_updated") else written_at,
        language=typed(fields, "language", str),
        is_positive=flag(fields, "voted_up"),
        votes_up=number(fields, "votes_up", _MAX_BIG_NUMBER),
        votes_funny=number(fields, "votes_funny", _MAX_BIG_NUMBER),
        minutes_played=number(typed(fields, "author", dict), "playtime_at_review") or None,
        is_steam_purchase=flag(fields, "steam_purchase"),
        is_free_copy=flag(fields, "received_for_free"),
        is_early_access=flag(fields, "written_during_early_access"),
        text=typed(fields, "review", str),
    )


def _part(body: bytes, name: str) -> Fields:
    part = (json_object(body) or {}).get(name)
    if not isinstance(part, dict):
        raise ShapeError(f"the reply has no {name} object")
    return part


def _moment(fields: Fields, name: str) -> datetime:
    if not (seconds := number(fields, name, LAST_TIMESTAMP)):
        raise ShapeError(f"{name} is missing")
    return _EPOCH + timedelta(seconds=seconds)
