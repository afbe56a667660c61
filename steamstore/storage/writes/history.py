"""Adds observations to `field_history`, in any order, and says which stored values change with them."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from steamstore.items import PAGE, Kind
from steamstore.storage.bulk import Row, delete_rows, insert_rows, select_in
from steamstore.storage.field_history import last_confirmed
from steamstore.storage.fields import fields_with, load_fields
from steamstore.storage.history_rules import (
    CONTENTS,
    HISTORIES,
    FieldObservation,
    decode,
    encode,
    history_name,
    in_order,
    is_same,
    merge_history,
    shown_value,
)
from steamstore.storage.provenance import BATCH
from steamstore.storage.schema.history import field_history
from steamstore.storage.schema.products import Trait

_COLUMNS = ("kind", "product_id", "field", *FieldObservation._fields)
Histories = dict[str, list[FieldObservation]]


class FieldHistoryWriter:
    """The history of some locked products, changed in memory and then written."""

    def __init__(self, connection: Connection, kind: Kind, rows: Collection[Row]) -> None:
        self._connection = connection
        self._kind = kind
        # Only a product that was described before can have a history.
        described = [row["id"] for row in rows if row["read_at"] or row["listed_on"]]
        query = select(*field_history.c[_COLUMNS[1:]]).where(field_history.c.kind == kind.value)
        self._stored: dict[int, Histories] = defaultdict(dict)
        for found in select_in(connection, query, field_history.c.product_id, described):
            product_id, name, *observation = found.values()
            self._stored[product_id].setdefault(name, []).append(FieldObservation(*observation))
        # These were stored by a release that kept no history.
        without_history = [each for each in described if each not in self._stored]
        names = [field.name for field in fields_with(kind, Trait.HISTORY)] if without_history else []
        self._unrecorded = load_fields(connection, kind, without_history, names)
        self._deleted: list[Row] = []
        self._added: list[tuple[object, ...]] = []
        self.changed: set[int] = set()
        """The products whose history was altered."""
        self.news: set[int] = set()
        """Those that gained a change, other than of their tags."""
        self.regrouped: set[int] = set()
        """The bundles and subs whose changes of contents were altered."""

    def read(
        self,
        row: Row,
        values: Row,
        origin: FieldObservation,
        last_seen: datetime | None,
        *,
        is_correction: bool,
    ) -> Row:
        """Take the `values` of one page or listing, and return the fields to store.

        `origin` gives its time, source, language and country. `last_seen` is when the same source last
        described the product. A correction also deletes values that it no longer parses to.
        """
        product_id, (at, source, _, language, country, *_) = row["id"], origin
        stated, stored = encode(self._kind, values), self._stored.get(product_id, {})
        first = self._first_observations(row, language) if product_id in self._unrecorded else {}
        if not (stored or first):
            return self._begin(product_id, values, stated, origin)
        last_seen_by = {PAGE: row["read_at"], source: last_seen}
        # Every source states the title.
        first_seen = {each.source: each.valid_from for each in reversed(in_order(stored.get("title", ())))}
        fields: Row = {}
        for name, is_translated in HISTORIES[self._kind].items():
            old, value = in_order(stored.get(name) or first.get(name, [])), stated.get(name)
            new = old
            if is_correction and source == BATCH and any(_is_estimate_of(each, at) for each in old):
                new = merge_history(name, [each for each in old if not _is_estimate_of(each, at)], first_seen)
            if value or (new and is_correction):
                observation = FieldObservation(
                    at, source, value or "", language if is_translated else None, country
                )
                new = _with_observation(name, new, observation, first_seen, last_seen_by)
            if new is not old or name in first:
                self._replace(product_id, name, stored.get(name, []), new)
            if new is not old and (shown := shown_value(new)) != shown_value(old):
                fields |= decode(self._kind, name, shown)
        return fields

    def write(self) -> None:
        delete_rows(self._connection, field_history, self._deleted)
        insert_rows(self._connection, field_history, self._added, _COLUMNS)

    def _begin(self, product_id: int, values: Row, stated: dict[str, str], origin: FieldObservation) -> Row:
        """A product's first values are all shown, and none is a change."""
        (at, source, _, language, country, *_), kind = origin, self._kind.value
        is_translated = HISTORIES[self._kind]
        for name, value in stated.items():
            asked = (language if is_translated[name] else None, country)
            self._added.append((kind, product_id, name, at, source, value, *asked, True, None, None))
        self.changed.add(product_id)
        return {name: value for name, value in values.items() if history_name(name) in stated}

    def _first_observations(self, row: Row, language: str | None) -> Histories:
        """For a product stored without a history: its values, dated when they were last confirmed."""
        if not (at := last_confirmed(row)):
            return {}
        source = PAGE if row["read_at"] else BATCH
        known = {name: value for name, value in self._unrecorded[row["id"]].items() if value or value == 0}
        is_translated = HISTORIES[self._kind]
        return {
            name: [FieldObservation(at, source, value, language if is_translated[name] else None, None, True)]
            for name, value in encode(self._kind, known).items()
        }

    def _replace(
        self, product_id: int, name: str, old: list[FieldObservation], new: list[FieldObservation]
    ) -> None:
        key = (self._kind.value, product_id, name)
        deleted, added = set(old).difference(new), set(new).difference(old)
        self._deleted += [dict(zip(_COLUMNS, key + each, strict=True)) for each in deleted]
        self._added += [key + each for each in new if each in added]
        self.changed.add(product_id)
        if name != "tags" and any(each.change for each in added):
            self.news.add(product_id)
        if name in CONTENTS and any(each.change for each in added | deleted):
            self.regrouped.add(product_id)


def _is_estimate_of(observation: FieldObservation, at: datetime) -> bool:
    """Whether `_first_observations` dated it at the start of the price day of the reply fetched `at`."""
    is_estimate = observation.source == BATCH and observation.country is None
    return is_estimate and timedelta() <= at - observation.valid_from < timedelta(days=2)


def _with_observation(
    name: str,
    old: list[FieldObservation],
    new: FieldObservation,
    first_seen: dict[str, datetime],
    last_seen: dict[str, datetime | None],
) -> list[FieldObservation]:
    """The history with `new` in place of what its source said at that moment; `old` itself if the same."""
    if not old:
        return [FieldObservation(*new[:5], True)]
    last = old[-1]
    if (
        last.valid_from < new.valid_from
        and (last.source, last.value, last.language) == new[1:4]
        and last.is_shown
    ):
        # The commonest case by far: the latest source repeats its value.
        return old
    own = next((each for each in old if each[:2] == new[:2]), None)
    if own and new.value and new.source != PAGE and is_same(name, own.value, new.value):
        # Several countries can reply within one second.
        return old
    observations = [each for each in old if each is not own] + ([new] if new.value else [])
    if merge_history(name, observations, first_seen) == old:
        return old
    # Repeats are not stored. A source that described the product later repeated its last value then.
    for source, moment in last_seen.items():
        said = [each for each in old if each.source == source]
        if said and moment and moment > max(new.valid_from, said[-1].valid_from):
            observations.append(said[-1]._replace(valid_from=moment))
    return merge_history(name, observations, first_seen)
