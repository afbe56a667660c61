"""The sandbox's demand data: reviews, charts, player counts and wishlists."""

from base64 import b64decode, b64encode
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from typing import Any
from zlib import crc32

from steamstore.sandbox import history
from steamstore.sandbox.messages import Reply, Request
from steamstore.sandbox.models import Reviews, SandboxProduct
from steamstore.sandbox.store import Store
from steamstore.steam.addresses import read_id

Json = dict[str, Any]

_RECENT_DAYS = 30
_MAX_PAGE = 100
_UNKNOWN_APP = {"success": 2}
# Its "+" breaks a cursor that is sent without being encoded.
_CURSOR_PREFIX = "AoJ+"
_AFTER_EMPTY_PAGE = "Ao/"
_LANGUAGES = ("english", "english", "german", "english", "schinese")
_PRAISE = (
    "Lost a weekend to it.",
    "Short, and just right.",
    'My cat says "buy it". 🐈',
    "Better\nwith friends.",
)
_COMPLAINTS = ("Crashes at the <b>second</b> level.", "Wait for a sale.", "太短了。")

CHARTS = frozenset({"topsellers", "globaltopsellers", "popularwishlist"})


class InventedReviews:
    """The reviews that one product has had up to the store's present day."""

    def __init__(self, store: Store, product: SandboxProduct) -> None:
        self._product, self._today = product, store.today
        self.released = store.release_date(product.key) or date.max
        self.total = self._written_before(self._today + timedelta(1))

    def between(self, first: date, end: date) -> tuple[int, int]:
        """The positive and the negative reviews written from `first` to the day before `end`."""
        start, stop = self._written_before(first), self._written_before(end)
        positive = self._positive_among(stop) - self._positive_among(start)
        return positive, stop - start - positive

    def recent(self) -> Reviews | None:
        """Like the store, it has nothing to say about fewer than ten."""
        up, down = self.between(self._today - timedelta(_RECENT_DAYS - 1), self._today + timedelta(1))
        return Reviews(up + down, 100 * up // (up + down)) if up + down >= 10 else None

    def review(self, number: int) -> Json:
        ages = range((self._today - self.released).days + 1)
        day = self.released + timedelta(bisect_right(ages, number, key=self._written_by_age))
        written_at = _midnight(day) + number - self._written_before(day)
        is_positive = self._positive_among(number + 1) > self._positive_among(number)
        dice, texts = crc32(f"{self._product.key} {number}".encode()), _PRAISE if is_positive else _COMPLAINTS
        return {
            "recommendationid": str(self._product.key.id * 10_000_000 + number),
            "author": {"steamid": str(76561202200000000 + dice % 10**7), "playtime_at_review": dice % 3000},
            "language": _LANGUAGES[number % len(_LANGUAGES)],
            "review": texts[dice % len(texts)],
            "timestamp_created": written_at,
            "timestamp_updated": written_at,
            "voted_up": is_positive,
            "votes_up": dice % 7,
            "votes_funny": dice % 3,
            "steam_purchase": number % 7 != 3,
            "received_for_free": number % 49 == 3,
            "written_during_early_access": False,
        }

    def _written_before(self, day: date) -> int:
        age = (min(day - timedelta(1), self._today) - self.released).days
        return self._written_by_age(age) if age >= 0 else 0

    def _written_by_age(self, age: int) -> int:
        return history.review_total(self._product, self.released, age)

    def _positive_among(self, count: int) -> int:
        return count * self._product.review_percent // 100


def histogram(store: Store, app_id: int) -> Json:
    """By week for an app's first year, and by month after that."""
    if not (app := store.app(app_id)):
        return _UNKNOWN_APP
    results: Json = {"rollups": [], "rollup_type": "month", "recent": []}
    if (reviews := InventedReviews(store, app)).total:
        results["start_date"] = _midnight(reviews.released)
        tomorrow = store.today + timedelta(1)
        days = [reviews.released + timedelta(age) for age in range((tomorrow - reviews.released).days)]
        if len(days) <= 365:
            results["rollup_type"], starts = "week", days[::7]
        else:
            starts = [days[0].replace(day=1), *(day for day in days[1:] if day.day == 1)]
        for name, edges in (("rollups", starts), ("recent", days[-_RECENT_DAYS:])):
            for first, end in pairwise([*edges, tomorrow]):
                up, down = reviews.between(first, end)
                results[name].append(
                    {"date": _midnight(first), "recommendations_up": up, "recommendations_down": down}
                )
    return {"success": 1, "results": results, "count_all_reviews": False, "expand_graph": False}


def review_page(store: Store, app_id: int, asked: Mapping[str, str]) -> Reply:
    """Newest first. A cursor counts the reviews that are left, so new ones do not shift it."""
    product = store.app(app_id)
    if product is None:
        return Reply.json(_UNKNOWN_APP)
    reviews, cursor = InventedReviews(store, product), asked.get("cursor", "*")
    try:
        start = reviews.total if cursor == "*" else min(_read_cursor(cursor), reviews.total)
        size = max(min(int(asked.get("num_per_page", 20)), _MAX_PAGE), 1)
    except ValueError:
        return Reply(400)
    dice = crc32(cursor.encode())
    if cursor != "*" and start and dice % 4 == 0 and not cursor.startswith(_AFTER_EMPTY_PAGE):
        # As if hidden reviews had filled this page.
        onward = _AFTER_EMPTY_PAGE + cursor
        return Reply.json(
            {"success": 1, "query_summary": {"num_reviews": 0}, "reviews": [], "cursor": onward}
        )
    if cursor != "*" and dice % 3 == 0:
        size -= size // 3
    left = max(start - size, 0)
    page = [reviews.review(number) for number in reversed(range(left, start))]
    page = [review for review in page if _is_wanted(review, asked, store.today)]
    summary: Json = {"num_reviews": len(page)}
    if cursor == "*":
        up, down = reviews.between(reviews.released, date.max)
        summary |= {"total_positive": up, "total_negative": down, "total_reviews": reviews.total}
    # Some lists never end: the last page gives the cursor that leads to it again.
    repeats = left == 0 and product.key.id % 20 == 0
    onward = _CURSOR_PREFIX + b64encode(b"%d" % (start if repeats else left)).decode()
    return Reply.json({"success": 1, "query_summary": summary, "reviews": page, "cursor": onward})


def ranked(store: Store, products: list[SandboxProduct], chart: str, country: str) -> list[SandboxProduct]:
    """Those of the products that the chart holds, from first place down."""
    if chart == "popularwishlist":
        entrants = [product for product in products if store.is_coming_soon(product.key)]
    else:
        entrants = [product for product in products if store.price(product.key, country)]
    market = country if chart == "topsellers" else "US"
    return sorted(entrants, key=lambda product: -_interest(store, product, market))


def player_count(store: Store, app_id: int) -> int | None:
    """None for what nobody can play."""
    app = store.app(app_id)
    if app is None or app.type not in {"game", "software"} or store.is_coming_soon(app.key):
        return None
    return round(_interest(store, app, "US") * 400)


def current_players(store: Store, request: Request) -> Reply:
    count = player_count(store, read_id(request.query.get("appid")) or 0)
    if count is None:
        return replace(Reply.json({"response": {"result": 42}}), status=404)
    return Reply.json({"response": {"player_count": count, "result": 1}})


def wishlist(store: Store, request: Request) -> Reply:
    """An unknown, a private and an empty list look the same."""
    keys = store.wishlists.get(request.query.get("steamid", ""), [])
    items = [
        {"appid": key.id, "priority": place, "date_added": 1_700_000_000 + place * 86_400}
        for place, key in enumerate(keys, start=1)
    ]
    return Reply.json({"response": {"items": items} if items else {}})


def _read_cursor(cursor: str) -> int:
    return int(b64decode(cursor.removeprefix(_AFTER_EMPTY_PAGE).removeprefix(_CURSOR_PREFIX), validate=True))


def _is_wanted(review: Json, asked: Mapping[str, str], today: date) -> bool:
    """The defaults are English, bought on Steam, and written in the last 30 days."""
    return (
        asked.get("language", "english") in ("all", review["language"])
        and (asked.get("purchase_type") == "all" or review["steam_purchase"])
        and (
            asked.get("filter") in ("recent", "updated")
            or review["timestamp_created"] >= _midnight(today - timedelta(30))
        )
    )


def _midnight(day: date) -> int:
    return int(datetime.combine(day, time(), UTC).timestamp())


def _interest(store: Store, product: SandboxProduct, country: str) -> float:
    """Follows the pace of reviews, rises in a sale, and varies by the day and the country."""
    price = store.price(product.key, country)
    boost = 3 if price and price.is_discounted else 1
    luck = 0.6 + crc32(f"{product.key} {store.today} {country}".encode()) % 800 / 1000
    return product.rhythm.reviews_per_day * boost * luck + product.review_count / 1000
