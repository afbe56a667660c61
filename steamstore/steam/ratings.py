"""Counts and percentages in the store's sentences, whatever the language."""

import re

from steamstore.steam.document import Node

_PERCENT = re.compile(r"(?<![0-9])([0-9]{1,3})\s?%|%\s?([0-9]{1,3})(?![0-9])")
_COUNT = re.compile(r"[0-9]{1,3}(?:[.,\s][0-9]{3}){1,2}(?![0-9])|[0-9]{1,9}")
_SEPARATOR = re.compile("[^0-9]")
_RECENT_DAYS = 30
_TOOLTIPS = ("data-tooltip-html", "data-tooltip-text", "data-store-tooltip")


def tooltip(node: Node) -> str:
    """The sentence that explains a score. Its attribute had other names until 2018."""
    return next(filter(None, map(node.attrs.sget, _TOOLTIPS)), "")


def read_count(text: str) -> int | None:
    match = _COUNT.search(text)
    return _whole(match[0]) if match else None


def read_percent(text: str) -> int | None:
    match = _PERCENT.search(text)
    return percent if match and (percent := int(match[1] or match[2])) <= 100 else None


def read_rating(text: str) -> tuple[int | None, int | None]:
    """The percentage and the count in `93% of the 10,095 user reviews are positive`."""
    percent = read_percent(text)
    return (None, None) if percent is None else (percent, read_count(_PERCENT.sub("/", text)))


def read_recent_rating(text: str) -> tuple[int | None, int | None]:
    """The same, if the sentence is about the last 30 days. Languages put the numbers in any order."""
    percent = read_percent(text)
    counts = list(map(_whole, _COUNT.findall(_PERCENT.sub("/", text.partition("<br")[0]))))
    if percent is None or len(counts) != 2 or _RECENT_DAYS not in counts:
        return None, None
    counts.remove(_RECENT_DAYS)
    return percent, counts[0]


def _whole(digits: str) -> int:
    return int(_SEPARATOR.sub("", digits))
