"""The tags that go with a niche, and how the games that have each have fared."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from steamstore.catalogue.analysis.copies import rounded
from steamstore.catalogue.analysis.market.niche import Member, even_sample, list_entries
from steamstore.catalogue.analysis.market.spreads import FEWEST_GAMES, Bound, ReviewCounts, with_bound
from steamstore.catalogue.search import Filters
from steamstore.catalogue.search.conditions import IS_MAIN_TAG, folded
from steamstore.storage.schema.products import app_tags

SHOWN_TAGS = 12
# In a larger niche, the figures rest on so many of its games.
SAMPLE_SIZE = 10_000


@dataclass(frozen=True, slots=True, kw_only=True)
class PairedTag:
    name: str
    games: int
    """Of the niche that have it as a main tag, announced ones included."""
    is_sampled: bool
    """The niche is very large, so `games` is estimated from a sample of it."""
    median_reviews: int | None
    median_bound: Bound | None
    median_of: int
    """How many the median rests on: the released ones, among the sample if there is one."""

    @property
    def games_text(self) -> str:
        return f"≈{rounded(self.games):,}" if self.is_sampled else f"{self.games:,}"

    @property
    def median_text(self) -> str:
        return "" if self.median_reviews is None else with_bound(self.median_reviews, self.median_bound)


def paired_tags(connection: Connection, filters: Filters, games: Sequence[Member]) -> list[PairedTag]:
    """The commonest first, without those that every match must have."""
    sample = {str(each.id): each for each in even_sample(games, SAMPLE_SIZE)}
    by_name = defaultdict(list)
    for ids, names in list_entries(connection, sample.values(), app_tags.c.name, IS_MAIN_TAG):
        for app_id, name in zip(ids, names, strict=True):
            by_name[name].append(sample[app_id])
    # One tag may have several spellings. The commonest names it.
    by_tag: dict[str, tuple[str, list[Member]]] = {}
    for name in sorted(by_name, key=lambda name: -len(by_name[name])):
        by_tag.setdefault(folded(name), (name, []))[1].extend(by_name[name])

    own = set(map(folded, (*filters.tags, *filters.main_tags)))
    paired = [
        _paired(name, tagged, scale=len(games) / len(sample))
        for key, (name, tagged) in by_tag.items()
        if len(tagged) >= FEWEST_GAMES and key not in own
    ]
    return sorted(paired, key=lambda each: (-each.games, each.name))


def most_reviewed_tags(tags: Sequence[PairedTag]) -> list[PairedTag]:
    """The few with the highest median, and among equals those with the fewest games.

    Empty if the tags are so few that the commonest are all of them.
    """
    if len(tags) <= SHOWN_TAGS:
        return []
    rated = (each for each in tags if each.median_reviews and each.median_bound != "at_most")
    return sorted(rated, key=lambda each: (-(each.median_reviews or 0), each.games))[:SHOWN_TAGS]


def _paired(name: str, games: Sequence[Member], scale: float) -> PairedTag:
    reviews = ReviewCounts(games)
    median, bound = reviews.quantile(50) if reviews.count >= FEWEST_GAMES else (None, None)
    return PairedTag(
        name=name,
        games=round(len(games) * scale),
        is_sampled=scale > 1,
        median_reviews=median,
        median_bound=bound,
        median_of=reviews.count,
    )
