"""The games nearest to an app, or to a list of tags, by tags and by Steam's own suggestions."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from itertools import accumulate
from typing import Any, Self

from sqlalchemy import Connection, Integer, case, func, literal_column, or_, select

from steamstore.catalogue.analysis.copies import CopiesEstimate, copies_sold
from steamstore.catalogue.analysis.lookup import stored_product, stored_tags
from steamstore.catalogue.analysis.releases import is_coming
from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.search import Filters, ProductRecord, ProductSummary, with_default_country
from steamstore.catalogue.search.conditions import has_id
from steamstore.catalogue.search.matching import matching_conditions, select_where
from steamstore.catalogue.search.sql import ZERO, Condition, Query
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.periods import read_period
from steamstore.storage.bulk import is_among_ids, select_in
from steamstore.storage.fields import load_fields
from steamstore.storage.schema.products import app_tags, apps
from steamstore.text import fold, title_key

# Search rows list tags in order of votes, without the counts. Each then counts this share of the one before.
DECAY = 0.9
# The store shows 20. Each is a bound parameter, of which SQL Server takes 2,100.
MOST_TAGS = 100
# For a game that is described by its tags alone.
MAX_LIKED_TAGS = 20

Strengths = Mapping[str, float]
"""For each of an app's tags, by its `search_name`: its votes as a share of those of the app's top tag."""

_tag = app_tags.c


@dataclass(frozen=True, slots=True, kw_only=True)
class TagWeight:
    name: str
    app_count: int
    """How many apps have the tag."""
    weight: float
    """Votes times rarity, as a share of that of all the app's tags."""


@dataclass(frozen=True, slots=True)
class TagProfile:
    """The tags of the game that others are compared with, the weightiest first."""

    strengths: Strengths
    tags: Mapping[str, TagWeight]

    @classmethod
    def load(cls, connection: Connection, app_id: int) -> Self:
        strengths = load_strengths(connection, [app_id])[app_id]
        own = connection.execute(select(_tag.search_name, _tag.name).where(_tag.app_id == app_id)).all()
        return cls.weigh(connection, strengths, {key: name for key, name in own if key in strengths})

    @classmethod
    def weigh(cls, connection: Connection, strengths: Strengths, names: Mapping[str, str]) -> Self:
        """`names` has each tag's spelling, by its `search_name`."""
        counts = select(_tag.search_name, func.count().label("uses")).where(
            _tag.search_name.in_(list(strengths))
        )
        uses = {row.search_name: row.uses for row in connection.execute(counts.group_by(_tag.search_name))}
        rows = [(key, name, uses.get(key, 1)) for key, name in names.items()]
        total = connection.scalar(select(func.count()).select_from(apps)) or 1
        weights = {key: strengths[key] * math.log(1 + total / count) for key, _, count in rows}
        whole = sum(weights.values())
        tags = {
            key: TagWeight(name=name, app_count=count, weight=weights[key] / whole)
            for key, name, count in sorted(rows, key=lambda row: (-weights[row[0]], row[0]))
        }
        return cls(strengths, tags)

    def match(self, other: Strengths) -> tuple[float, list[str]]:
        """From 0 to 1 for the same tags and votes; and the shared tags, those that count most first.

        It is the geometric mean of the shared part of this app's weights and that of the other's votes.
        """
        shared = {key: min(mine, other[key]) for key, mine in self.strengths.items() if key in other}
        if not shared:
            return 0, []
        covered = {key: self.tags[key].weight * both / self.strengths[key] for key, both in shared.items()}
        likeness = math.sqrt(sum(covered.values()) * sum(shared.values()) / sum(other.values()))
        return likeness, [self.tags[key].name for key in sorted(covered, key=lambda key: -covered[key])]


def load_strengths(connection: Connection, app_ids: Collection[int]) -> dict[int, Strengths]:
    names: dict[int, dict[str, str]] = {app_id: {} for app_id in app_ids}
    query = select(_tag.app_id, _tag.search_name, _tag.name).order_by(_tag.app_id, _tag.position)
    query = query.where(_tag.position <= MOST_TAGS)
    for row in select_in(connection, query, _tag.app_id, app_ids):
        names[row["app_id"]].setdefault(row["search_name"], row["name"])
    details = load_fields(connection, Kind.APP, app_ids, ["tag_votes"])
    return {app_id: _strengths(names[app_id], details[app_id]["tag_votes"]) for app_id in app_ids}


def _strengths(names: Mapping[str, str], votes: Mapping[str, int]) -> Strengths:
    if not votes or not all(votes.get(name) for name in names.values()):
        return {key: DECAY**place for place, key in enumerate(names)}
    most = max(votes.values())
    return {key: votes[name] / most for key, name in names.items()}


# The first pass reads about this many rows of the tags' index, but always those of a few tags.
ROW_BUDGET = 50_000
FEWEST_TAGS = 2
# How many times the shortlist's size is ranked, so that enough are left after the filters.
SPARE = 8
# A tag counts for less the lower it stands on a candidate's page, and for half at this place.
HALF_WEIGHT_PLACE = 10

Tags = Mapping[str, TagWeight]


class CandidateFinder:
    """Other apps that match the filters. Each result maps their ids to their review counts."""

    def __init__(
        self, connection: Connection, config: Config, filters: Filters, app: ProductRecord | None
    ) -> None:
        self._connection = connection
        self._conditions = list(matching_conditions(connection, config, filters)[Kind.APP])
        if app:
            self._conditions.append(apps.c.id != app.id)
        if not filters.type:
            # A game's own soundtrack and DLC have its tags. A search row does not state a type.
            types = ["game", (app and app.type) or "game"]
            self._conditions.append(or_(apps.c.type.is_(None), apps.c.type.in_(types)))

    def among(self, ids: Collection[int]) -> dict[int, int]:
        if not ids:
            return {}
        query = select_where(
            Kind.APP, [has_id(ids, Kind.APP), *self._conditions], apps.c.id, apps.c.review_count
        )
        return {app_id: count or 0 for app_id, count in self._connection.execute(query)}

    def shortlist(self, tags: Tags, size: int) -> dict[int, int]:
        """Up to `size` of those that share the most weight of `tags`."""
        found: dict[int, int] = {}
        for ranking in self._rankings(tags, SPARE * size) if tags else ():
            if len(found := self.among(ranking)) >= size // 2:
                break
        if len(found) <= size:
            return found
        return {each: found[each] for each in self._best(tags, size, is_among_ids(_tag.app_id, list(found)))}

    def _rankings(self, tags: Tags, count: int) -> Iterator[list[int]]:
        """Ever costlier: by the distinctive tags, the same among the matches only, and by all tags."""
        distinctive = _most_distinctive(tags)
        has_distinctive = _tag.search_name.in_(list(distinctive))
        yield self._best(distinctive, count, has_distinctive)
        allowed = select_where(Kind.APP, self._conditions, apps.c.id)
        # `+ 0` disables the app_id index, so that the planner uses the tag index.
        yield self._best(distinctive, count, has_distinctive & (_tag.app_id + ZERO).in_(allowed))
        yield self._best(tags, count, _tag.app_id.in_(allowed))

    def _best(self, tags: Tags, count: int, rows: Condition) -> list[int]:
        """The apps with most weight of `tags` in these rows of `app_tags`."""
        points = {key: round(1_000_000 * tag.weight) for key, tag in tags.items()}
        return list(self._connection.scalars(_ranked(points).where(rows).limit(count)))


def _most_distinctive(tags: Tags) -> Tags:
    """The tags with the most weight per row of the index, as many as `ROW_BUDGET` allows."""
    keys = sorted(tags, key=lambda key: -tags[key].weight / tags[key].app_count)
    fitting = sum(rows <= ROW_BUDGET for rows in accumulate(tags[key].app_count for key in keys))
    return {key: tags[key] for key in keys[: max(fitting, FEWEST_TAGS)]}


def _ranked(points: Mapping[str, int]) -> Query:
    """The ids and scores of the apps that have any of the tags, the best first."""
    whole = case(
        *((_tag.search_name == key, literal_column(str(each), Integer)) for key, each in points.items())
    )
    score = func.sum(whole // (_tag.position + literal_column(str(HALF_WEIGHT_PLACE), Integer)))
    query = select(_tag.app_id, score).group_by(_tag.app_id).having(score.is_not(None))
    return query.order_by(score.desc(), _tag.app_id)


DEFAULT_LIMIT = 10
MAX_LIMIT = 200
# A suggestion by Steam closes this share of the gap to a perfect score.
SUGGESTION_BONUS = 0.25
TAGS_IN_A_REASON = 4
SHORTLIST_SIZE = 120
_ONLY_APPS = "only apps have tags, so only apps can be similar"


@dataclass(frozen=True, slots=True, kw_only=True)
class SimilarGame:
    id: int
    title: str
    score: float
    """From 0 to 1."""
    reason: str
    shared_tags: list[str]
    is_suggested_by_steam: bool
    is_coming_soon: bool
    copies_sold: CopiesEstimate | None
    product: ProductSummary


@dataclass(frozen=True, slots=True, kw_only=True)
class SimilarGames:
    id: int | None
    title: str | None
    """These two are None for a game that is described by its tags alone."""
    country: str | None
    tags: list[TagWeight]
    items: list[SimilarGame]
    """The nearest first, unless another order was asked for."""


class SimilarSort(StrEnum):
    """An order for the games that were found nearest. It does not change which they are."""

    MATCH = "match"
    RELEASE = "release"
    REVIEWS = "reviews"
    RATING = "rating"
    PRICE = "price"
    TITLE = "title"

    @property
    def descends(self) -> bool:
        """Whether the greatest comes first unless the order is reversed."""
        return self not in {SimilarSort.PRICE, SimilarSort.TITLE}

    def value_of(self, game: SimilarGame) -> Any:
        return {
            SimilarSort.MATCH: game.score,
            SimilarSort.RELEASE: _release_of(game),
            SimilarSort.REVIEWS: game.product.review_count,
            SimilarSort.RATING: game.product.review_percent,
            SimilarSort.PRICE: game.product.price_now,
            SimilarSort.TITLE: title_key(game.title),
        }[self]


def _release_of(game: SimilarGame) -> date | None:
    """A release such as "Q4 2027" counts as its last day."""
    period = read_period(game.product.release_text or "")
    return game.product.release_date or (period[1] if period else None)


def in_order(found: SimilarGames, sort: SimilarSort, *, reverse: bool = False) -> SimilarGames:
    """Games that lack the value come last in either direction. Of equals, the nearer stays first."""
    known = [game for game in found.items if sort.value_of(game) is not None]
    lacking = [game for game in found.items if sort.value_of(game) is None]
    return replace(found, items=sorted(known, key=sort.value_of, reverse=sort.descends != reverse) + lacking)


def similar_games(
    connection: Connection, config: Config, key: ProductKey, filters: Filters, limit: int = DEFAULT_LIMIT
) -> SimilarGames:
    """Among the apps that match `filters`. Unless those say otherwise, only games that are still sold."""
    if key.kind is not Kind.APP:
        raise InputError(_ONLY_APPS)
    app = stored_product(connection, config, key)
    return _nearest(connection, config, TagProfile.load(connection, app.id), app, filters, limit)


def games_like(
    connection: Connection, config: Config, tags: Sequence[str], filters: Filters, limit: int = DEFAULT_LIMIT
) -> SimilarGames:
    """As `similar_games`, for a game that would have these tags, the most important first."""
    if not (wanted := distinct_tags(tags)):
        raise InputError("name at least one tag that the game would have")
    if len(wanted) > MAX_LIKED_TAGS:
        raise InputError(f"a game can be described by at most {MAX_LIKED_TAGS} tags, not {len(wanted)}")
    names = stored_tags(connection, wanted)
    profile = TagProfile.weigh(connection, _strengths(names, votes={}), names)
    return _nearest(connection, config, profile, None, filters, limit)


def distinct_tags(typed: Sequence[str]) -> list[str]:
    """Each tag where it is first named, whatever its case and accents."""
    first: dict[str, str] = {}
    for name in filter(str.strip, typed):
        first.setdefault(fold(name), name)
    return list(first.values())


def _nearest(
    connection: Connection,
    config: Config,
    profile: TagProfile,
    app: ProductRecord | None,
    filters: Filters,
    limit: int,
) -> SimilarGames:
    if filters.kind not in {None, Kind.APP}:
        raise InputError(_ONLY_APPS)
    filters = with_default_country(connection, config, filters)
    filters = replace(filters, kind=Kind.APP, active=filters.active is not False)
    candidates = CandidateFinder(connection, config, filters, app)
    suggested = candidates.among(app.similar_app_ids if app else ())
    review_counts = candidates.shortlist(profile.tags, SHORTLIST_SIZE + 2 * limit) | suggested
    matches = {each: profile.match(tags) for each, tags in load_strengths(connection, review_counts).items()}
    scores = {
        each: round(likeness + (SUGGESTION_BONUS * (1 - likeness) if each in suggested else 0), 3)
        for each, (likeness, _) in matches.items()
    }
    nearest = sorted(scores, key=lambda each: (-scores[each], -review_counts[each], each))[:limit]
    keys = [ProductKey(Kind.APP, each) for each in nearest]
    products = load_summaries(connection, config, keys, filters.country)
    coming = select(apps.c.id).where(is_coming(config.clock.now().date()))
    unreleased = {row["id"] for row in select_in(connection, coming, apps.c.id, nearest)}
    items = [
        SimilarGame(
            id=found.id,
            title=products[found].title,
            score=scores[found.id],
            reason=_reason(matches[found.id][1], found.id in suggested),
            shared_tags=matches[found.id][1],
            is_suggested_by_steam=found.id in suggested,
            is_coming_soon=found.id in unreleased,
            copies_sold=copies_sold(connection, config, products[found]),
            product=products[found],
        )
        for found in keys
    ]
    return SimilarGames(
        id=app.id if app else None,
        title=app.title if app else None,
        country=filters.country,
        tags=list(profile.tags.values()),
        items=items,
    )


def _reason(shared_tags: list[str], is_suggested: bool) -> str:
    if not shared_tags:
        return "Suggested by Steam"
    more = len(shared_tags[TAGS_IN_A_REASON:])
    named = ", ".join(shared_tags[:TAGS_IN_A_REASON]) + (f" and {more} more" if more else "")
    return f"Shares {named}" + ("; suggested by Steam" if is_suggested else "")
