"""The replies that say how much an app is wanted: its review history, its players and its reviews."""

import json
from collections import Counter
from datetime import date, datetime, timedelta
from urllib.parse import quote

from steamstore.errors import ShapeError
from steamstore.items import Findings, PlayerCount, Review, ReviewHistory, ReviewMonth, ReviewPage
from steamstore.steam.document import json_object
from steamstore.steam.fields import Fields, flag, number, objects, read_entries, typed
from steamstore.steam.response import Page

FIRST_CURSOR = "*"
REVIEWS_A_PAGE = 100
MAX_CURSOR_LENGTH = 1000
_LAST_EDITED_FIRST = 2
_ANY_PURCHASE = 1
_NO_DATA = 42
_MAX_BIG_NUMBER = 2**63 - 1
_MAX_TIMESTAMP = 2**32
_EPOCH = datetime(1970, 1, 1)
# All that the archive keeps of a review. A field that Steam adds later might name a person.
_ANONYMOUS_FIELDS = (
    *("recommendationid", "language", "review", "timestamp_created", "timestamp_updated", "voted_up"),
    *("votes_up", "votes_funny", "steam_purchase", "received_for_free", "written_during_early_access"),
)


def read_review_history(page: Page) -> Findings:
    """A young app's history comes by the week. A week counts in the month in which it begins."""
    up, down = Counter[date](), Counter[date]()
    for rollup in objects(_part(page.body, "results"), "rollups"):
        month = _moment(rollup, "date").date().replace(day=1)
        up[month] += number(rollup, "recommendations_up")
        down[month] += number(rollup, "recommendations_down")
    months = [ReviewMonth(month, up[month], down[month]) for month in sorted(up)]
    return Findings(demand=[ReviewHistory(app_id=page.asked[0].id, seen_at=page.fetched_at, months=months)])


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
    # The defaults are English, bought on Steam, and the last 30 days.
    request = {
        "appid": app_id,
        "filter": _LAST_EDITED_FIRST,
        "languages": ["all"],
        "purchase_type": _ANY_PURCHASE,
        "num_per_page": REVIEWS_A_PAGE,
        "cursor": cursor,
    }
    encoded = quote(json.dumps(request, separators=(",", ":")), safe="")
    return f"/IUserReviewsService/GetAppReviews/v1/?input_json={encoded}"


def read_review_page(page: Page) -> Findings:
    """An empty response, as for an unknown app, finds nothing: it is not the end of the list."""
    response = _part(page.body, "response")
    if not response:
        return Findings()
    cursor = typed(response, "cursor", str)
    if len(cursor) > MAX_CURSOR_LENGTH or not cursor.isprintable():
        raise ShapeError("the reply's cursor is not one")
    found = ReviewPage(
        app_id=page.asked[0].id,
        seen_at=page.fetched_at,
        reviews=read_entries(objects(response, "reviews"), _read_review),
        next_cursor=cursor if cursor and "reviews" in response else None,
    )
    return Findings(demand=[found])


def without_authors(body: bytes) -> bytes:
    """A reply of reviews that reads the same, but names nobody. Nothing is kept of one that is unreadable."""
    try:
        response = _part(body, "response")
        kept: Fields = {name: response[name] for name in ("query_summary", "cursor") if name in response}
        if "reviews" in response:
            kept["reviews"] = [_anonymous(review) for review in objects(response, "reviews")]
    except ShapeError:
        return b""
    return json.dumps({"response": kept}).encode()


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
    if not (seconds := number(fields, name, _MAX_TIMESTAMP)):
        raise ShapeError(f"{name} is missing")
    return _EPOCH + timedelta(seconds=seconds)
