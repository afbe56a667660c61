"""The tags that go with a niche, and how the games that have each have fared."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from steamstore.catalogue.analysis.market.niche import SAMPLE_SIZE, Member, even_sample, list_entries
from steamstore.catalogue.analysis.market.spreads import FEWEST_GAMES, Bound, ReviewCounts, with_bound
from steamstore.catalogue.search import Filters
from steamstore.catalogue.search.conditions import IS_MAIN_TAG, folded
from steamstore.storage.schema.products import app_tags

SHOWN_TAGS = 12


@dataclass(frozen=True, slots=True, kw_only=True)
class PairedTag:
    name: str
    games: int
    """Of the niche that have it as a main tag, announced ones included."""
    median_reviews: int | None
    median_bound: Bound | None
    median_of: int
    """How many the median rests on: the released ones, or a sample of them in a very large niche."""

    @property
    def median_text(self) -> str:
        return "" if self.median_reviews is None else with_bound(self.median_reviews, self.median_bound)


def paired_tags(connection: Connection, filters: Filters, games: Sequence[Member]) -> list[PairedTag]:
    """The commonest first, without those that every match must have."""
    spellings: Counter[str] = Counter()
    for _, names in list_entries(connection, games, app_tags.c.name, IS_MAIN_TAG):
        spellings.update(names)
    counts: Counter[str] = Counter()
    usual_names: dict[str, str] = {}
    for name, count in spellings.most_common():
        counts[folded(name)] += count
        usual_names.setdefault(folded(name), name)

    sample = {str(each.id): each for each in even_sample(games, SAMPLE_SIZE)}
    sampled = defaultdict(list)
    for ids, tags in list_entries(connection, sample.values(), app_tags.c.search_name, IS_MAIN_TAG):
        for app_id, key in zip(ids, tags, strict=True):
            sampled[key].append(sample[app_id])

    own = set(map(folded, (*filters.tags, *filters.main_tags)))
    return [
        _paired(usual_names[key], count, ReviewCounts(sampled[key]))
        for key, count in sorted(counts.items(), key=lambda each: (-each[1], each[0]))
        if count >= FEWEST_GAMES and key not in own
    ]


def most_reviewed_tags(tags: Sequence[PairedTag]) -> list[PairedTag]:
    """The few with the highest median, and among equals those with the fewest games.

    Empty if the tags are so few that the commonest are all of them.
    """
    if len(tags) <= SHOWN_TAGS:
        return []
    rated = (each for each in tags if each.median_reviews and each.median_bound != "at_most")
    return sorted(rated, key=lambda each: (-(each.median_reviews or 0), each.games))[:SHOWN_TAGS]


def _paired(name: str, games: int, reviews: ReviewCounts) -> PairedTag:
    median, bound = reviews.quantile(50) if reviews.count >= FEWEST_GAMES else (None, None)
    return PairedTag(
        name=name, games=games, median_reviews=median, median_bound=bound, median_of=reviews.count
    )
