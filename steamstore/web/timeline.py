"""What has changed about a product, prices aside, in the words of its page."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

from sqlalchemy import Connection

from steamstore.catalogue.product import removals_and_returns
from steamstore.catalogue.search import ProductDetails
from steamstore.config import Config
from steamstore.storage.field_history import FieldChange, known_since
from steamstore.web.wording import label, release

_FIELD_LABELS = {
    "release": "Release date",
    "deck_status": "Steam Deck",
    "drm_notice": "DRM",
    "app_ids": "Apps",
    "sub_ids": "Subs",
}
# What it means that the field became true, and false.
_SWITCHES = {
    "is_early_access": ("Entered early access", "Left early access"),
    "is_coming_soon": ("Listed as coming soon", "No longer coming soon"),
}
_PRESENCE = {True: ("Back on the store", "good"), False: ("Removed from the store", "bad")}
_TONES = {"released": "good", "delayed": "warn"}


@dataclass(frozen=True)
class TimelineEntry:
    happened_at: datetime
    title: str
    tone: str = "accent"
    before: str | None = None
    after: str | None = None
    added: Sequence[str] = ()
    removed: Sequence[str] = ()


@dataclass(frozen=True)
class ProductTimeline:
    entries: list[TimelineEntry]
    """Newest first."""
    known_since: datetime | None


def read_timeline(connection: Connection, config: Config, details: ProductDetails) -> ProductTimeline | None:
    key = details.product.key
    entries = [_entry(change) for change in details.timeline]
    # A return is seen twice if a sweep notices it before the page is read.
    for is_back, moments in groupby(removals_and_returns(connection, key).items(), itemgetter(1)):
        entries.append(TimelineEntry(next(moments)[0], *_PRESENCE[is_back]))
    entries.sort(key=attrgetter("happened_at"), reverse=True)
    first = min(known_since(connection, key.kind, key.id).values(), default=None)
    return ProductTimeline(entries, first) if entries or first else None


def _entry(change: FieldChange) -> TimelineEntry:
    field = change.field
    title = _FIELD_LABELS.get(field, label(field)) if change.change == "changed" else label(change.change)
    heading = change.happened_at, title, _TONES.get(change.change, "accent")
    if field in _SWITCHES:
        meaning = _SWITCHES[field][not change.after]
        return (
            TimelineEntry(change.happened_at, meaning)
            if change.change == "changed"
            else TimelineEntry(*heading)
        )
    if isinstance(change.after, list):
        before, after = ([_text(field, each) for each in values] for values in (change.before, change.after))
        added = [each for each in after if each not in before]
        return TimelineEntry(*heading, added=added, removed=[each for each in before if each not in after])
    return TimelineEntry(*heading, before=_text(field, change.before), after=_text(field, change.after))


def _text(field: str, value: Any) -> str:
    if field == "languages":
        forms = [form for form in ("interface", "audio", "subtitles") if getattr(value, form)]
        return f"{value.name} ({', '.join(forms)})" if forms else str(value.name)
    if field in {"app_ids", "sub_ids"}:
        return f"{field.removesuffix('_ids')}/{value}"
    if value is None:
        return "none"
    if field == "release":
        return release(value)
    return label(value) if field in {"platforms", "deck_status"} else str(value)
