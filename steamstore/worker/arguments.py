"""The `-a name=value` arguments of spiders, which arrive as text."""

import logging
import math
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from steamstore.config import Config, read_words
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.steam.addresses import read_reference
from steamstore.worker.priority import Classes, read_zone

logger = logging.getLogger(__name__)


def read_count(name: str, value: object) -> int:
    text = str(value).strip()
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    return int(text)


def read_share(name: str, value: object) -> float:
    try:
        share = float(str(value))
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise InputError(f"{name} must be above 0 and at most 1, not {value!r}")
    return share


def read_ids(value: object, kind: Kind) -> list[int]:
    try:
        keys = [read_reference(word, kind) for word in read_words(value)]
    except InputError as error:
        raise InputError(f"ids: {error}") from None
    if not keys:
        raise InputError("ids must name at least one product, as in ids=620,570")
    if other := next((key for key in keys if key.kind is not kind), None):
        raise InputError(f"ids: {other} is for the {other.kind}s spider")
    return list(dict.fromkeys(key.id for key in keys))


class WorkerArguments(NamedTuple):
    """The arguments that every WorkerSpider takes."""

    limit: int | None
    share: float | None
    run_class: tuple[str, str] | None
    """The name of a priority class, and the time zone of its working hours."""


def take_worker_arguments(arguments: dict[str, object]) -> WorkerArguments:
    """Removes them from `arguments`. They are not parameters, as `class` is a keyword in Python."""
    limit, share = arguments.pop("limit", None), arguments.pop("share", None)
    name = arguments.pop("class", arguments.pop("priority_class", None))
    timezone = arguments.pop("timezone", None)
    if timezone and not name:
        raise InputError("timezone is that of a class's working hours: give a class too, as in class=night")
    return WorkerArguments(
        limit=None if limit is None else read_count("limit", limit),
        share=None if share is None else read_share("share", share),
        run_class=(str(name), str(timezone or "UTC")) if name else None,
    )


def refuse_unknown(spider: str, arguments: dict[str, object]) -> None:
    # scrapyd passes these two to every spider.
    if unknown := sorted(arguments.keys() - {"_job", "_version"}):
        raise InputError(f"the {spider} spider has no argument {unknown[0]!r}")


class RunClass:
    """`-a class=NAME -a timezone=ZONE`: the priority class that a whole run keeps to."""

    def __init__(self, config: Config, class_name: str, timezone: str) -> None:
        self.rules = Classes.load(config).named(class_name)
        self.config = replace(
            config, max_attempts=self.rules.max_fetches, lease_seconds=self.rules.unlock_after
        )
        self._zone = read_zone(timezone)
        self._announced: datetime | None = None

    @property
    def rate(self) -> float:
        """Requests a second at most; 0 for no limit."""
        return min(filter(None, (self.config.rate, self.rules.delay and 1 / self.rules.delay)), default=0)

    def closed_until(self) -> datetime | None:
        """None during working hours."""
        now = self.config.clock.now()
        opens_at = self.rules.hours.next_opening(now, self._zone)
        if opens_at == now:
            return None
        if opens_at != self._announced:
            self._announced = opens_at
            logger.info(
                "The class %s works %s in %s, next from %s UTC",
                *(self.rules.name, self.rules.hours, self._zone, f"{opens_at:%Y-%m-%d %H:%M}"),
            )
        return opens_at
