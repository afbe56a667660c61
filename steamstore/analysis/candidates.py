"""The apps worth scoring as similar to one. Scoring all that share a tag would read millions of rows."""

from collections.abc import Collection, Iterator, Mapping
from itertools import accumulate
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Integer, case, func, literal_column, or_, select

from steamstore.analysis.tag_weights import TagWeight
from steamstore.items import Kind
from steamstore.storage.bulk import is_among_ids
from steamstore.storage.queries import ProductRecord
from steamstore.storage.queries.id_ranges import Query
from steamstore.storage.queries.matching import Matcher
from steamstore.storage.queries.parts import ZERO, Condition
from steamstore.storage.schema.products import app_tags, apps

if TYPE_CHECKING:
    from steamstore.storage.queries.cache.matches import CachedMatches

# The first pass reads about this many rows of the tags' index, but always those of a few tags.
ROW_BUDGET = 50_000
FEWEST_TAGS = 2
# How many times the shortlist's size is ranked, so that enough are left after the filters.
SPARE = 8
# A tag counts for less the lower it stands on a candidate's page, and for half at this place.
HALF_WEIGHT_PLACE = 10

Tags = Mapping[str, TagWeight]

_tag = app_tags.c


class CandidateFinder:
    """Other apps that match the filters. Each result maps their ids to their review counts."""

    def __init__(self, connection: Connection, matcher: Matcher, app: ProductRecord) -> None:
        self._connection = connection
        self._matcher, self._cached = matcher, matcher.cached.get(Kind.APP)
        self._conditions = [apps.c.id != app.id]
        if not matcher.filters.type:
            # A game's own soundtrack and DLC have its tags. A search row does not state a type.
            self._conditions.append(or_(apps.c.type.is_(None), apps.c.type.in_(["game", app.type or "game"])))

    def among(self, ids: Collection[int]) -> dict[int, int]:
        if not ids:
            return {}
        wanted = self._matcher.selections[Kind.APP].among(list(ids))
        query = wanted.select(apps.c.id, apps.c.review_count).where(*self._conditions)
        return {app_id: count or 0 for app_id, count in self._connection.execute(query)}

    def shortlist(self, tags: Tags, size: int) -> dict[int, int]:
        """Up to `size` of those that share the most weight of `tags`."""
        found: dict[int, int] = {}
        for ranking in self._rankings(tags, SPARE * size) if tags else ():
            if len(found := self.among(ranking)) >= size // 2:
                break
        if len(found) <= size:
            return found
        cached = self._cached and self._cached.among(list(found))
        uncached = found.keys() & cached.changed_ids if cached else found.keys()
        return {each: found[each] for each in self._best(tags, size, cached, _is_one_of(uncached))}

    def _rankings(self, tags: Tags, count: int) -> Iterator[list[int]]:
        """Each suits narrower filters than the one before, and the last leaves out no app."""
        telling, cached = _most_telling(tags), self._cached
        has_telling = _tag.search_name.in_(list(telling))
        if cached:
            yield self._best(telling, count, cached.unfiltered(), _is_one_of(cached.changed_ids))
            cached = cached.meeting(self._conditions)
        else:
            yield self._best(telling, count, None, has_telling)
        selection = self._matcher.uncached(Kind.APP)
        allowed = selection.select(apps.c.id).where(*self._conditions) if selection else None
        is_allowed = None if allowed is None else _tag.app_id.in_(allowed)
        if cached or allowed is None:
            yield self._best(telling, count, cached, is_allowed)
        else:
            # Adding nought stops the database from looking up each tag of each allowed app.
            yield self._best(telling, count, None, has_telling & (_tag.app_id + ZERO).in_(allowed))
        yield self._best(tags, count, cached, is_allowed)

    def _best(
        self, tags: Tags, count: int, cached: "CachedMatches | None", in_sql: Condition | None
    ) -> list[int]:
        """The apps with most weight of `tags`: of the `cached`, and of any rows `in_sql` picks."""
        points = {key: round(1_000_000 * tag.weight) for key, tag in tags.items()}
        scores = cached.best_by_tags(points, HALF_WEIGHT_PLACE, count) if cached else []
        if in_sql is not None:
            rows = self._connection.execute(_ranked(points).where(in_sql).limit(count))
            scores += [(app_id, score) for app_id, score in rows]
        return [app_id for app_id, _ in sorted(scores, key=lambda each: (-each[1], each[0]))[:count]]


def _most_telling(tags: Tags) -> Tags:
    """The tags with the most weight for the rows that they cost."""
    keys = sorted(tags, key=lambda key: -tags[key].weight / tags[key].app_count)
    fitting = sum(rows <= ROW_BUDGET for rows in accumulate(tags[key].app_count for key in keys))
    return {key: tags[key] for key in keys[: max(fitting, FEWEST_TAGS)]}


def _is_one_of(ids: Collection[int]) -> Condition | None:
    return is_among_ids(_tag.app_id, list(ids)) if ids else None


def _ranked(points: Mapping[str, int]) -> Query:
    """The ids and scores of the apps that have any of the tags, the best first."""
    whole = case(
        *((_tag.search_name == key, literal_column(str(each), Integer)) for key, each in points.items())
    )
    score = func.sum(whole // (_tag.position + literal_column(str(HALF_WEIGHT_PLACE), Integer)))
    query = select(_tag.app_id, score).group_by(_tag.app_id).having(score.is_not(None))
    return query.order_by(score.desc(), _tag.app_id)
