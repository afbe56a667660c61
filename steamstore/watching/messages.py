"""When held notifications go out, and the wording of those about several products."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from steamstore.catalogue.search import ProductSummary
from steamstore.config import Config
from steamstore.storage.runs import live_runs
from steamstore.storage.schema.columns import DESCRIPTION_LENGTH, fit
from steamstore.text import printable
from steamstore.watching.alerts import price_in_words, store_address

LISTED_PRODUCTS = 10
LISTED_IN_SUMMARY = 3

_TITLE_LENGTH = 80
_LINE_LENGTH = 200
_ROOM_FOR_LAST_LINE = 40

QUIET = timedelta(minutes=5)
QUIET_BEFORE_DIGEST = timedelta(hours=1)
LONGEST_WAIT = timedelta(hours=3)
DIGEST_OVERDUE = timedelta(days=1)


class Message(NamedTuple):
    title: str
    body: str


def matches_message(name: str, listed: list[ProductSummary], count: int) -> Message:
    """The notification for a followed search that has `count` new matches."""
    title = f"{name}: {_headline(listed[0]) if count == 1 else f'{count:,} new matches'}"
    lines = [f"{_headline(product)} {store_address(product.key)}" for product in listed]
    return Message(title, _as_many_as_fit(lines, count))


def summary_message(searches: list[Message], prices: list[Message], *, is_digest: bool) -> Message:
    """One message in place of these notifications. Those of prices keep their order."""
    said = []
    if prices:
        said.append(f"{len(prices):,} watched {'price' if len(prices) == 1 else 'prices'} dropped")
    if searches:
        said.append(
            f"{len(searches):,} followed {'search has' if len(searches) == 1 else 'searches have'} news"
        )
    entries = [_search_entry(each) for each in sorted(searches)] + list(map(_price_entry, prices))
    return Message(
        ("Daily digest: " if is_digest else "") + ", and ".join(said), _as_many_as_fit(entries, len(entries))
    )


def crawling_since(connection: Connection, config: Config) -> datetime | None:
    """When the oldest crawl that is running began. A jobs worker never ends, and does not count."""
    return min(
        (run.started_at for run in live_runs(connection, config) if run.command != "jobs"), default=None
    )


def is_time_to_send(
    config: Config, oldest: datetime, newest: datetime, crawl_began: datetime | None, *, at_once: bool
) -> bool:
    """`oldest` and `newest` are the times of the held notifications."""
    now = config.clock.now()
    if crawl_began:
        if config.digest:
            # A crawl that goes on into a new price day sweeps again, and the digest waits for that.
            crawl_began = max(crawl_began, config.clock.price_day_began())
        is_quiet = now - max(newest, crawl_began) >= (QUIET_BEFORE_DIGEST if config.digest else QUIET)
        return is_quiet or now - max(oldest, crawl_began) >= LONGEST_WAIT
    if not config.digest or at_once:
        return True
    # When the price day turns, `up` is about to crawl: yesterday's leftovers must not use up the digest.
    return newest >= config.clock.price_day_began() or now - oldest >= DIGEST_OVERDUE


def _headline(product: ProductSummary) -> str:
    """Its title, and its price if it has one."""
    title = _shortened(printable(product.title), _TITLE_LENGTH)
    if product.price_now is None:
        return title
    return f"{title} is {price_in_words(product.price_now, product.currency, product.discount_now)}"


def _search_entry(search: Message) -> str:
    lines = search.body.split("\n")
    if len(lines) == 1:
        return f"{search.title} {lines[0].rpartition(' ')[2]}"
    return "\n  ".join([search.title, *lines[:LISTED_IN_SUMMARY]])


def _price_entry(alert: Message) -> str:
    """An alert's first line has the price and the country, and its last is the address."""
    lines = alert.body.split("\n")
    return f"{_shortened(lines[0], _LINE_LENGTH)} {lines[-1]}"


def _as_many_as_fit(entries: list[str], count: int) -> str:
    """The last line says how many of `count` are left out."""
    kept: list[str] = []
    for entry in entries:
        text = "\n".join([*kept, entry])
        if fit(text, DESCRIPTION_LENGTH - _ROOM_FOR_LAST_LINE) != text:
            break
        kept.append(entry)
    return "\n".join([*kept, f"and {count - len(kept):,} more"] if count > len(kept) else kept)


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
