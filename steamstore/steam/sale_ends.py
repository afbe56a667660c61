"""When a sale ends, from the sentence or the countdown in its purchase block."""

import re
from datetime import UTC, datetime, time, timedelta

from steamstore.steam.dates import STORE_ZONE, read_date, read_day_of_year, read_timestamp
from steamstore.steam.document import Node, text_of

_COUNTDOWN = re.compile(r"InitDailyDealTimer\([^,]{0,80},\s*([0-9]{1,12})")
_SALE_SENTENCE = ".game_purchase_discount_countdown"
_GIVEAWAY_SENTENCE = f"{_SALE_SENTENCE}, .game_purchase_discount_quantity"
_CLOCK = re.compile(r"(?i)@\s*([01]?[0-9]|2[0-3])[:.h]([0-5][0-9])\s*([ap]m)?")
_USUAL_END = time(10)
# A page can show a sale for a while after its end. That does not put the end in the next year.
_GRACE = timedelta(days=2)
_LONGEST_SALE = timedelta(days=182)


def read_sale_end(block: Node, fetched_at: datetime | None, *, is_giveaway: bool) -> datetime | None:
    if countdown := _COUNTDOWN.search(text_of(block, "script")):
        return read_timestamp(int(countdown[1]))
    sentence = text_of(block, _GIVEAWAY_SENTENCE if is_giveaway else _SALE_SENTENCE)
    return read_end_sentence(sentence, fetched_at) if fetched_at else None


def read_end_sentence(text: str, fetched_at: datetime) -> datetime | None:
    """`Offer ends 5 July` is 10:00 in Los Angeles on the first such day after the fetch, here as UTC.

    A day more than half a year ahead is one that has passed, and then the end is unknown.
    """
    clock = _CLOCK.search(text)
    words = text[: clock.start()] if clock else text
    if not (found := read_day_of_year(words)):
        return None
    dated = read_date(words)
    for year in [dated.year] if dated else range(fetched_at.year - 1, fetched_at.year + 2):
        try:
            local = datetime.combine(datetime(year, *found), _time(clock), STORE_ZONE)
            end = local.astimezone(UTC).replace(tzinfo=None)
        except (OverflowError, ValueError):
            continue
        if fetched_at - end <= _GRACE:
            return end if dated or end - fetched_at <= _LONGEST_SALE else None
    return None


def _time(clock: re.Match[str] | None) -> time:
    """Only a giveaway states its hour."""
    if not clock:
        return _USUAL_END
    hour, half = int(clock[1]), (clock[3] or "").lower()
    return time(hour % 12 + 12 * (half == "pm") if half else hour, int(clock[2]))
