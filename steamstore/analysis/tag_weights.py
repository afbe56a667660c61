"""How much each tag says about an app, and how alike two apps' tags are."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from sqlalchemy import Connection, func, select

from steamstore.items import Kind
from steamstore.storage.bulk import is_among_ids, select_in
from steamstore.storage.fields import load_fields
from steamstore.storage.schema.products import app_tags, apps

if TYPE_CHECKING:
    from steamstore.storage.queries.cache.matches import CachedMatches

# Search rows list tags in order of votes, without the counts. Each then counts this share of the one before.
DECAY = 0.9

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
    """The tags of the app that others are compared with, the weightiest first."""

    strengths: Strengths
    tags: Mapping[str, TagWeight]

    @classmethod
    def load(cls, connection: Connection, app_id: int, cached: "CachedMatches | None" = None) -> Self:
        strengths = load_strengths(connection, [app_id])[app_id]
        own = connection.execute(select(_tag.search_name, _tag.name).where(_tag.app_id == app_id)).all()
        uses = _uses(connection, strengths.keys(), cached)
        rows = [(key, name, uses[key] or 1) for key, name in own if key in strengths]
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


def _uses(connection: Connection, keys: Collection[str], cached: "CachedMatches | None") -> Counter[str]:
    """How many apps have each tag."""
    uses = Counter({key: cached.unfiltered().count_with_tag(key) for key in keys} if cached else {})
    if cached and not cached.changed_ids:
        return uses
    in_sql = is_among_ids(_tag.app_id, cached.changed_ids) if cached else _tag.search_name.in_(list(keys))
    for key, count in connection.execute(
        select(_tag.search_name, func.count()).where(in_sql).group_by(_tag.search_name)
    ):
        uses[key] += count
    return uses


def load_strengths(connection: Connection, app_ids: Collection[int]) -> dict[int, Strengths]:
    names: dict[int, dict[str, str]] = {app_id: {} for app_id in app_ids}
    query = select(_tag.app_id, _tag.search_name, _tag.name).order_by(_tag.app_id, _tag.position)
    for row in select_in(connection, query, _tag.app_id, app_ids):
        names[row["app_id"]].setdefault(row["search_name"], row["name"])
    details = load_fields(connection, Kind.APP, app_ids, ["tag_votes"])
    return {app_id: _strengths(names[app_id], details[app_id]["tag_votes"]) for app_id in app_ids}


def _strengths(names: Mapping[str, str], votes: Mapping[str, int]) -> Strengths:
    if not votes or not all(votes.get(name) for name in names.values()):
        return {key: DECAY**place for place, key in enumerate(names)}
    most = max(votes.values())
    return {key: votes[name] / most for key, name in names.items()}
