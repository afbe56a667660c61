"""The apps worth scoring as similar to one. Scoring all that share a tag would read millions of rows."""

from collections.abc import Collection, Iterator, Mapping
from itertools import accumulate

from sqlalchemy import Connection, Integer, case, func, literal_column, or_, select

from steamstore.analysis.tag_weights import TagWeight
from steamstore.items import Kind
from steamstore.storage.bulk import is_among_ids
from steamstore.storage.queries import ProductRecord
from steamstore.storage.queries.loading import Query
from steamstore.storage.queries.matching import Matcher
from steamstore.storage.queries.parts import ZERO
from steamstore.storage.schema.products import app_tags, apps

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
        self._selection = matcher.selections[Kind.APP]
        self._conditions = [apps.c.id != app.id]
        if not matcher.filters.type:
            # A game's own soundtrack and DLC have its tags. A search row does not state a type.
            self._conditions.append(or_(apps.c.type.is_(None), apps.c.type.in_(["game", app.type or "game"])))

    def among(self, ids: Collection[int]) -> dict[int, int]:
        if not ids:
            return {}
        known = apps.alias().c.id
        wanted = self._selection.starting_from(select(known).where(is_among_ids(known)))
        query = wanted.select(apps.c.id, apps.c.review_count).where(*self._conditions)
        return {app_id: count or 0 for app_id, count in self._connection.execute(query, {"ids": list(ids)})}

    def shortlist(self, tags: Tags, size: int) -> dict[int, int]:
        """Up to `size` of those that share the most weight of `tags`."""
        found: dict[int, int] = {}
        for ranking in self._rankings(tags) if tags else ():
            found = self.among(self._connection.scalars(ranking.limit(SPARE * size)).all())
            if len(found) >= size // 2:
                break
        if len(found) <= size:
            return found
        by_all_tags = _ranked(tags).where(is_among_ids(_tag.app_id)).limit(size)
        return {each: found[each] for each in self._connection.scalars(by_all_tags, {"ids": list(found)})}

    def _rankings(self, tags: Tags) -> Iterator[Query]:
        """Each suits narrower filters than the one before, and the last leaves out no app."""
        telling = _most_telling(tags)
        by_telling = _ranked(telling).where(_tag.search_name.in_(list(telling)))
        yield by_telling
        allowed = self._selection.select(apps.c.id).where(*self._conditions)
        # Adding nought stops the database from looking up each tag of each allowed app.
        yield by_telling.where((_tag.app_id + ZERO).in_(allowed))
        yield _ranked(tags).where(_tag.app_id.in_(allowed))


def _most_telling(tags: Tags) -> Tags:
    """The tags with the most weight for the rows that they cost."""
    keys = sorted(tags, key=lambda key: -tags[key].weight / tags[key].app_count)
    fitting = sum(rows <= ROW_BUDGET for rows in accumulate(tags[key].app_count for key in keys))
    return {key: tags[key] for key in keys[: max(fitting, FEWEST_TAGS)]}


def _ranked(tags: Tags) -> Query:
    """The ids of the apps that have any of the tags, the best first."""
    weights = {key: literal_column(str(round(1_000_000 * tag.weight)), Integer) for key, tag in tags.items()}
    weight = case(*((_tag.search_name == key, each) for key, each in weights.items()))
    shared = func.sum(weight // (_tag.position + literal_column(str(HALF_WEIGHT_PLACE), Integer)))
    return (
        select(_tag.app_id)
        .group_by(_tag.app_id)
        .having(shared.is_not(None))
        .order_by(shared.desc(), _tag.app_id)
    )
