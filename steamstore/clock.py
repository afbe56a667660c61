"""The time as steamstore sees it. Every stored time is UTC, in whole seconds and without a zone."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

_STEAM_ZONE = ZoneInfo("America/Los_Angeles")
_PRICE_TURN = timedelta(hours=10)
# Replies of `appdetails` may be cached for an hour. The rest allows for clocks that differ.
APPDETAILS_LAG = timedelta(minutes=65)


def price_day_of(moment: datetime) -> date:
    """Steam's price day, which turns at 10:00 in Los Angeles."""
    return (moment.replace(tzinfo=UTC).astimezone(_STEAM_ZONE) - _PRICE_TURN).date()


@dataclass(frozen=True, slots=True)
class Clock:
    """The machine's clock, shifted when STEAMSTORE_TODAY asks to act as on another day."""

    offset: timedelta = timedelta()
    whole_days: bool = False
    """A bare date names the price day as well, whatever the hour."""

    @classmethod
    def starting(cls, start: date | datetime) -> "Clock":
        now = datetime.now(UTC).replace(tzinfo=None)
        if isinstance(start, datetime):
            return cls(start - now)
        return cls(start - now.date(), whole_days=True)

    def now(self) -> datetime:
        return (datetime.now(UTC) + self.offset).replace(tzinfo=None, microsecond=0)

    def today(self) -> date:
        return self.now().date()

    def price_day(self, moment: datetime | None = None) -> date:
        moment = moment or self.now()
        return moment.date() if self.whole_days else price_day_of(moment)

    def is_early(self, moment: datetime | None = None) -> bool:
        """Whether prices have turned so lately that `appdetails` may still give the old ones."""
        moment = moment or self.now()
        return not self.whole_days and price_day_of(moment - APPDETAILS_LAG) != price_day_of(moment)

    def price_day_began(self) -> datetime:
        midnight = datetime.combine(self.price_day(), time())
        if self.whole_days:
            return midnight
        return (midnight + _PRICE_TURN).replace(tzinfo=_STEAM_ZONE).astimezone(UTC).replace(tzinfo=None)
