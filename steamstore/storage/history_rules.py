"""The rules of `field_history`: which observations are kept, which are shown, and which are changes.

An observation is the value that one source gave for one field. Sources word the same fact differently, so a
value is compared only with the same source's previous one. A page's value is always shown. A sweep's replaces
it only when that sweep's own value changes, so the shown value never flaps between the two. The result does
not depend on the order in which observations are written.
"""

import json
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from steamstore.items import PAGE, Kind
from steamstore.steam.periods import read_period
from steamstore.storage.bulk import Row
from steamstore.storage.fields import FIELDS, to_json
from steamstore.storage.provenance import SEARCH
from steamstore.storage.schema.products import Trait

RELEASE = "release"
CONTENTS = ("app_ids", "sub_ids")
# One observation holds both, so that a release put off to "Coming soon" loses its date.
_RELEASE_FIELDS = ("release_text", "release_date")


class ChangeKind(StrEnum):
    RENAMED = "renamed"
    RELEASED = "released"
    DELAYED = "delayed"
    CHANGED = "changed"


class FieldObservation(NamedTuple):
    """A row of `field_history`, without its product and field."""

    valid_from: datetime
    source: str
    value: str
    language: str | None
    country: str | None
    is_shown: bool = False
    change: str | None = None
    earlier_value: str | None = None


def history_name(field: str) -> str:
    return RELEASE if field in _RELEASE_FIELDS else field


HISTORIES = {
    kind: {
        history_name(name): Trait.TRANSLATED in each.traits
        for name, each in fields.items()
        if each.has_history
    }
    for kind, fields in FIELDS.items()
}
"""The names under which each kind's history is kept, and whether the values depend on the language."""


def encode(kind: Kind, values: Row) -> dict[str, str]:
    """The values that have a history, as `field_history` holds them."""
    encoded = {name: to_json(values[name]) for name in HISTORIES[kind] if name in values}
    release = [values.get(name) for name in _RELEASE_FIELDS]
    return encoded | {RELEASE: to_json(release)} if any(release) else encoded


def decode(kind: Kind, name: str, value: str | None) -> Row:
    """The reverse of `encode`, for one name. Without a value, its fields are empty."""
    if name == RELEASE:
        text, day = json.loads(value) if value else (None, None)
        return {"release_text": text, "release_date": day and date.fromisoformat(day)}
    return {name: json.loads(value) if value else FIELDS[kind][name].empty}


def in_order(observations: Iterable[FieldObservation]) -> list[FieldObservation]:
    """By time. Within one second, a page comes last, so that its value is shown."""
    return sorted(observations, key=lambda each: (each.valid_from, each.source == PAGE, each.source))


def shown_value(observations: list[FieldObservation]) -> str | None:
    return next((each.value for each in reversed(observations) if each.is_shown), None)


def is_same(name: str, one: str, other: str) -> bool:
    """Whether two values mean the same: a list's order and a date's wording do not count."""
    return one == other or _meaning(name, one) == _meaning(name, other)


def _meaning(name: str, value: str) -> Any:
    decoded = json.loads(value)
    if name == RELEASE:
        return decoded[1] or decoded[0]
    return sorted(decoded) if isinstance(decoded, list) else decoded


def merge_history(
    name: str, observations: Iterable[FieldObservation], first_seen: Mapping[str, datetime]
) -> list[FieldObservation]:
    """One field's history without repeats, and with each observation marked as shown or as a change.

    `first_seen` is when each source first described the product, perhaps without this field.
    """
    settled = []
    latest: dict[str, FieldObservation] = {}
    shown: FieldObservation | None = None
    changed_to = None
    for new in in_order(observations):
        own = latest.get(new.source)
        if _is_ignored(name, new, own, shown):
            continue
        is_news = not own or not is_same(name, own.value, new.value)
        is_first = not own and new.valid_from <= first_seen.get(new.source, new.valid_from)
        is_shown = _replaces(name, new, shown, is_news=is_news, is_first=is_first)
        is_repeat = own and not is_news and own.language == new.language
        if is_repeat and shown and (not is_shown or new.value == shown.value):
            continue
        change = _change(name, own, new) if own and is_news else None
        if change and changed_to and is_same(name, changed_to, new.value):
            # Another source has already recorded this change.
            change = None
        changed_to = new.value if change else changed_to
        kept = FieldObservation(*new[:5], is_shown, change, own.value if own and change else None)
        shown = kept if is_shown else shown
        latest[new.source] = kept
        settled.append(kept)
    return settled


def _is_ignored(
    name: str, new: FieldObservation, own: FieldObservation | None, shown: FieldObservation | None
) -> bool:
    if new.source == PAGE or shown is None:
        return False
    if name == "tags":
        # A search row has only the first few of a page's tags.
        return shown.source == PAGE
    if name == "type":
        # A search gives only the type that it asked for.
        return new.source == SEARCH
    # Another country may lack some of a bundle's contents.
    return name in CONTENTS and own is not None and own.country not in (None, new.country)


def _replaces(
    name: str, new: FieldObservation, shown: FieldObservation | None, *, is_news: bool, is_first: bool
) -> bool:
    if shown is None or new.source == PAGE:
        return True
    if not is_news or (is_first and shown.source == PAGE):
        return False
    # The API host gives a release's date without its text.
    adds_text = name == RELEASE and json.loads(new.value)[0] and not json.loads(shown.value)[0]
    return bool(adds_text) or not is_same(name, shown.value, new.value)


def _change(name: str, own: FieldObservation, new: FieldObservation) -> str | None:
    """The kind of change between a source's previous value and its new one, or None if it is no change."""
    if own.language != new.language or (name in CONTENTS and own.country not in (None, new.country)):
        return None
    before, after = json.loads(own.value), json.loads(new.value)
    if name == "tags" and new.source != PAGE and set(before) < set(after):
        # Only our list of tag names has grown: a search row gives ids.
        return None
    if name == "is_coming_soon" and before:
        return ChangeKind.RELEASED.value
    if name == RELEASE and _is_delay(_period(*before), _period(*after), new.valid_from.date()):
        return ChangeKind.DELAYED.value
    return (ChangeKind.RENAMED if name == "title" else ChangeKind.CHANGED).value


def _period(text: str | None, day: str | None) -> tuple[date, date] | None:
    return (date.fromisoformat(day),) * 2 if day else read_period(text or "")


def _is_delay(before: tuple[date, date] | None, after: tuple[date, date] | None, today: date) -> bool:
    """Whether a release has moved to a later period that is not over, or has lost its date."""
    if before is None:
        return False
    return after is None or (after[0] > before[0] and after[1] > max(before[1], today))
