"""The languages that a niche's reviews are written in, beside those that its games support."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from sqlalchemy import Connection, select

from steamstore.catalogue.analysis.market.niche import Member, even_sample, list_entries
from steamstore.catalogue.analysis.market.spreads import FEWEST_GAMES
from steamstore.steam.languages import language_code, language_name
from steamstore.storage.bulk import select_in
from steamstore.storage.schema.products import app_details, app_languages

# Steam counts by language only for much reviewed games, and nearly all of a niche's reviews are theirs.
MOST_GAMES = 2000
# In a larger niche, support rests on so many of its games, which gives it to about two points.
SAMPLE_SIZE = 2500


@dataclass(frozen=True, slots=True, kw_only=True)
class LanguageShare:
    language: str
    """Steam's code, such as `schinese`."""
    name: str
    share: float
    """Of all the reviews of the `games` whose reviews Steam counts by language."""
    games: int
    supported_share: float | None
    """Of the `games_with_languages`: those whose page has been read, and lists its languages."""
    games_with_languages: int


def language_shares(
    connection: Connection, games: Sequence[Member], leading: Sequence[Member]
) -> list[LanguageShare]:
    """The largest first. `leading` are those of `games` that have reviews, the most first."""
    totals = {each.id: each.reviews or 0 for each in leading[:MOST_GAMES]}
    query = select(*app_details.c["app_id", "review_languages"])
    reviews: Counter[str] = Counter()
    listed_for: Counter[str] = Counter()
    counted = all_reviews = 0
    for row in select_in(connection, query, app_details.c.app_id, totals):
        if counts := json.loads(row["review_languages"] or "{}"):
            reviews.update(counts)
            listed_for.update(counts.keys())
            counted += 1
            # Steam leaves the small languages out, so the whole is more than their sum.
            all_reviews += max(totals[row["app_id"]], sum(counts.values()))
    if counted < FEWEST_GAMES:
        return []
    supporting, listing = _supporting(connection, even_sample(games, SAMPLE_SIZE))
    return [
        LanguageShare(
            language=code,
            name=language_name(code),
            share=round(count / all_reviews, 4),
            games=counted,
            supported_share=round(supporting[code] / listing, 4) if listing >= FEWEST_GAMES else None,
            games_with_languages=listing,
        )
        for code, count in sorted(reviews.items(), key=lambda each: (-each[1], each[0]))
        if listed_for[code] >= FEWEST_GAMES
    ]


def _supporting(connection: Connection, games: Sequence[Member]) -> tuple[Counter[str | None], int]:
    """How many games support each language, and how many list any."""
    code_of = cache(language_code)
    codes: dict[str, set[str | None]] = defaultdict(set)
    for ids, names in list_entries(connection, games, app_languages.c.name):
        for app_id, name in zip(ids, names, strict=True):
            codes[app_id].add(code_of(name))
    # A page that was read in another language names the languages in that one, and tells us nothing.
    understood = [each for each in codes.values() if each != {None}]
    if 2 * len(understood) < len(codes):
        return Counter(), 0
    return Counter(chain.from_iterable(understood)), len(understood)
