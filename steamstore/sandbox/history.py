"""A product's price, reviews and availability on a date. They repeat in cycles."""

from datetime import date, datetime, time, timedelta
from zlib import crc32
from zoneinfo import ZoneInfo

from steamstore.sandbox.models import Reviews, Rhythm, Sale, SandboxProduct

# A limited run is announced, released and withdrawn, then stays away long enough to be new again.
LIMITED_RUN_CYCLE, _RUN_RELEASE_DAY, _RUN_LAST_DAY = 72, 9, 40
BREAK_CYCLE, _BREAK_DAYS = 42, 6
GIVEAWAY_CYCLE, _GIVEAWAY_DAYS = 63, 5
PRICE_CUT_CYCLE = 96
# A delayed app is put off by one cycle whenever its release is this near.
_DELAY_CYCLE, _DELAY_NOTICE_DAYS = 28, 20

_SHORTEST_SALE = 7
_DEPTHS = (10, 15, 20, 25, 30, 33, 40, 40, 50, 50, 60, 66, 70, 75, 80, 85, 90)
# Month, day and length of the store-wide sales.
_SEASONS = ((3, 14, 7), (6, 26, 14), (10, 1, 7), (12, 19, 14))


def turnover_time(day: date) -> int:
    """The Unix time on that day at which the store's prices change."""
    return int(datetime.combine(day, time(10), ZoneInfo("America/Los_Angeles")).timestamp())


def is_away(product: SandboxProduct, day: date) -> bool:
    run, pause = product.rhythm.limited_run_offset, product.rhythm.break_offset
    if run is not None and _day_in(LIMITED_RUN_CYCLE, run, day) > _RUN_LAST_DAY:
        return True
    return pause is not None and _day_in(BREAK_CYCLE, pause, day) < _BREAK_DAYS


def release_date(product: SandboxProduct, day: date) -> date | None:
    if (offset := product.rhythm.delay_offset) is not None:
        return day + timedelta(_DELAY_NOTICE_DAYS + _DELAY_CYCLE - _day_in(_DELAY_CYCLE, offset, day))
    if (offset := product.rhythm.limited_run_offset) is None:
        return product.released
    return day + timedelta(_RUN_RELEASE_DAY - _day_in(LIMITED_RUN_CYCLE, offset, day))


def is_coming_soon(product: SandboxProduct, day: date) -> bool:
    released = release_date(product, day)
    return product.is_app and (released is None or released > day)


def us_price(product: SandboxProduct, day: date) -> int | None:
    offset = None if product.rhythm.is_price_fixed else product.rhythm.price_cut_offset
    if (
        product.price
        and offset is not None
        and _day_in(PRICE_CUT_CYCLE, offset, day) < PRICE_CUT_CYCLE * 2 // 3
    ):
        return max(product.price * 3 // 400, 1) * 100 - 1
    return product.price


def sale_on(product: SandboxProduct, day: date) -> Sale | None:
    if product.sale and (product.sale.ends is None or day < product.sale.ends):
        return product.sale
    rhythm = product.rhythm
    if rhythm.is_price_fixed:
        return None
    if rhythm.giveaway_offset is not None:
        left = _GIVEAWAY_DAYS - _day_in(GIVEAWAY_CYCLE, rhythm.giveaway_offset, day)
        if left > 0:
            return Sale(100, day + timedelta(left))
    starts = []
    if rhythm.joins_seasonal_sales:
        starts = [(date(day.year - back, m, d), days) for m, d, days in _SEASONS for back in (0, 1)]
    if rhythm.sale_offset is not None:
        start = day - timedelta(_day_in(rhythm.sale_period, rhythm.sale_offset, day))
        starts.append((start, _SHORTEST_SALE + _dice(product, start) % 2 * 3))
    for start, days in starts:
        if start <= day < (ends := start + timedelta(days)):
            return Sale(usual_depths(product)[_dice(product, start) % 5], ends)
    return None


def usual_depths(product: SandboxProduct) -> tuple[int, ...]:
    """Each product keeps near a depth of its own, as publishers do."""
    first = crc32(f"{product.key} {product.price}".encode()) % (len(_DEPTHS) - 4)
    return _DEPTHS[first : first + 5]


def review_total(product: SandboxProduct, released: date, age: int) -> int:
    """How many reviews it has that many days after its release."""
    rhythm = product.rhythm
    on_sale = _days_on_sale(rhythm, released + timedelta(age)) - _days_on_sale(rhythm, released)
    days = age + 30 * age**0.5 + rhythm.sale_boost * on_sale
    return product.review_count + int(rhythm.reviews_per_day * days)


def _days_on_sale(rhythm: Rhythm, day: date) -> int:
    """From the year 1 to the end of that day. Of its own sales, only the first week counts."""
    days = 0
    if rhythm.sale_offset is not None:
        sales, day_in_cycle = divmod(day.toordinal() + rhythm.sale_offset, rhythm.sale_period)
        days += sales * _SHORTEST_SALE + min(day_in_cycle + 1, _SHORTEST_SALE)
    for month, first, length in _SEASONS if rhythm.joins_seasonal_sales else ():
        year = day.year - (day < date(day.year, month, first))
        days += year * length + min((day - date(year, month, first)).days + 1, length)
    return days


def reviews_on(product: SandboxProduct, day: date) -> Reviews | None:
    released = release_date(product, day)
    if released is None or released > day:
        return None
    age, pace = (day - released).days, product.rhythm.reviews_per_day
    drift = abs((age + product.key.id // 10) // 11 % 6 - 3) - 2 if pace else 0
    total = review_total(product, released, age)
    if not total:
        return None
    # A few reviews cannot make up every percentage.
    positive = Reviews(total, min(max(product.review_percent + drift, 0), 100)).positive
    return Reviews(total, 100 * positive // total)


def review_summary(reviews: Reviews) -> str:
    total, percent = reviews
    if total < 10:
        return f"{total} user reviews"
    if 20 <= percent < 80:
        return "Mostly Positive" if percent >= 70 else "Mixed" if percent >= 40 else "Mostly Negative"
    mood = "Positive" if percent >= 80 else "Negative"
    if total >= 500 and not 20 <= percent < 95:
        return f"Overwhelmingly {mood}"
    return f"Very {mood}" if total >= 50 else mood


def _day_in(cycle: int, offset: int, day: date) -> int:
    return (day.toordinal() + offset) % cycle


def _dice(product: SandboxProduct, start: date) -> int:
    return crc32(f"{product.key} {start}".encode()) >> 8
