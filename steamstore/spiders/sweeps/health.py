"""What the sweeps have learnt about their sources: which have failed, why, and what sizes they refuse."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from steamstore.errors import EndpointError
from steamstore.items import Check, Comparison, Evidence
from steamstore.spiders.sweeps.walks import Batch
from steamstore.steam.routes.sources import SOURCES, Source

REFUSALS_TO_LEARN = 2
# Enough for a batch of a thousand to be halved down to one, twice over.
MAX_FRUITLESS_REPLIES = 24
NOT_FOUND_TO_GIVE_UP = 2


class MissingRouteError(EndpointError):
    """The store no longer serves what a sweep needs. Trying again would not help."""


@dataclass(slots=True)
class _Record:
    reason: str = "its replies leave products out"
    fruitless: int = 0
    not_found: int = 0
    largest_served: int = 0
    refusals: Counter[int] = field(default_factory=Counter)


class SourceHealth:
    def __init__(self, skipped: Iterable[str] = ()) -> None:
        self.unusable = set(skipped)
        """The names of the sources that are asked no more."""
        self.notes: list[str] = []
        """Failures that the sweep has worked around."""
        self.short_lists: set[Source] = set()
        """The sources with a list that stopped short of its own count in the last sweep."""
        self._records: dict[str, _Record] = defaultdict(_Record)
        for name in self.unusable:
            self._records[name].reason = "it is skipped"

    def is_usable(self, source: Source) -> bool:
        return source.name not in self.unusable

    def is_missing(self, source: Source) -> bool:
        record = self._records[source.name]
        return record.not_found > 0 and not record.largest_served

    def is_too_large(self, batch: Batch) -> bool:
        # One refusal may be about one id in the batch, and with no success at all the size is not the cause.
        record = self._records[batch.source_name]
        return 0 < record.largest_served < batch.size and record.refusals[batch.size] >= REFUSALS_TO_LEARN

    def reason(self, source: Source) -> str:
        return self._records[source.name].reason

    def give_up(self, source: Source) -> None:
        """A host whose one route has failed is not trusted with the other."""
        self.unusable.update(
            each.name
            for each in SOURCES.values()
            if each is source or (each.is_on_api_host and source.is_on_api_host)
        )

    def forgive(self) -> None:
        """Give the store's failed sources another try. The API host is not gone back to."""
        for source in SOURCES.values():
            if not (source.is_on_api_host or self.is_missing(source)):
                self.unusable.discard(source.name)
                self._records[source.name].fruitless = 0

    def note_success(self, batch: Batch) -> None:
        record = self._records[batch.source_name]
        record.fruitless, record.largest_served = 0, max(record.largest_served, batch.size)

    def note_refusal(self, batch: Batch, reason: str) -> None:
        self._records[batch.source_name].refusals[batch.size] += 1
        self.note_failure(batch.source, reason)

    def note_missing(self, source: Source) -> None:
        self._records[source.name].not_found += 1

    def note_failure(self, source: Source, reason: str) -> None:
        record = self._records[source.name]
        record.reason, record.fruitless = reason, record.fruitless + 1
        is_gone = self.is_missing(source) and record.not_found >= NOT_FOUND_TO_GIVE_UP
        if is_gone or record.fruitless >= MAX_FRUITLESS_REPLIES:
            self.give_up(source)

    def route_comparisons(self) -> list[Comparison]:
        """For the guard: which routes have answered, and which are gone."""
        return [
            Comparison(
                Check(name, "route", Evidence.ROUTE, "answers"),
                None,
                None if record.largest_served else f"it is gone ({record.reason})",
            )
            for name, record in self._records.items()
            if record.largest_served or record.not_found
        ]

    def error(
        self, spider: str, left: Counter[Source], *, also_missing: Iterable[Source] = ()
    ) -> EndpointError:
        """`also_missing` are sources that answer, but no longer with all that they did."""
        self.short_lists = set(also_missing)
        missing = {source for source in left if self.is_missing(source)} | self.short_lists
        faults = "; ".join(
            f"{source.name}: {self.reason(source)}, {count:,} left" for source, count in left.items()
        )
        kind = MissingRouteError if missing >= left.keys() else EndpointError
        error = kind(f"the {spider} sweep did not finish ({faults}); pages can still be crawled")
        error.sources = frozenset(source.name for source in left)
        return error
