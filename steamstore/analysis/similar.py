"""The games nearest to an app, by tags and by Steam's own suggestions."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from steamstore.analysis.candidates import CandidateFinder
from steamstore.analysis.copies import CopiesEstimate, copies_sold
from steamstore.analysis.lookup import stored_product
from steamstore.analysis.tag_weights import TagProfile, TagWeight, load_strengths
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.storage.queries import Filters, ProductSummary, with_default_country
from steamstore.storage.queries.loading import load_summaries
from steamstore.storage.queries.matching import Matcher

DEFAULT_LIMIT = 10
MAX_LIMIT = 200
# A suggestion by Steam closes this share of the gap to a perfect score.
SUGGESTION_BONUS = 0.25
TAGS_IN_A_REASON = 4
SHORTLIST_SIZE = 120


@dataclass(frozen=True, slots=True, kw_only=True)
class SimilarGame:
    id: int
    title: str
    score: float
    """From 0 to 1."""
    reason: str
    shared_tags: list[str]
    is_suggested_by_steam: bool
    copies_sold: CopiesEstimate | None
    product: ProductSummary


@dataclass(frozen=True, slots=True, kw_only=True)
class SimilarGames:
    id: int
    title: str
    country: str | None
    tags: list[TagWeight]
    items: list[SimilarGame]
    """The nearest first."""


def similar_games(
    connection: Connection, config: Config, key: ProductKey, filters: Filters, limit: int = DEFAULT_LIMIT
) -> SimilarGames:
    """Among the apps that match `filters`. Unless those say otherwise, only games that are still sold."""
    if key.kind is not Kind.APP or filters.kind not in {None, Kind.APP}:
        raise InputError("only apps have tags, so only apps can be similar")
    app = stored_product(connection, config, key)
    filters = with_default_country(connection, config, filters)
    filters = replace(filters, kind=Kind.APP, active=filters.active is not False)
    matcher = Matcher(connection, config, filters, may_use_cache=True)
    candidates = CandidateFinder(connection, matcher, app)
    profile = TagProfile.load(connection, app.id, matcher.cached.get(Kind.APP))
    suggested = candidates.among(app.similar_app_ids)
    review_counts = candidates.shortlist(profile.tags, SHORTLIST_SIZE + 2 * limit) | suggested
    matches = {each: profile.match(tags) for each, tags in load_strengths(connection, review_counts).items()}
    scores = {
        each: round(likeness + (SUGGESTION_BONUS * (1 - likeness) if each in suggested else 0), 3)
        for each, (likeness, _) in matches.items()
    }
    nearest = sorted(scores, key=lambda each: (-scores[each], -review_counts[each], each))[:limit]
    keys = [ProductKey(Kind.APP, each) for each in nearest]
    products = load_summaries(connection, config, keys, filters.country)
    items = [
        SimilarGame(
            id=found.id,
            title=products[found].title,
            score=scores[found.id],
            reason=_reason(matches[found.id][1], found.id in suggested),
            shared_tags=matches[found.id][1],
            is_suggested_by_steam=found.id in suggested,
            copies_sold=copies_sold(config, products[found]),
            product=products[found],
        )
        for found in keys
    ]
    tags = list(profile.tags.values())
    return SimilarGames(id=app.id, title=app.title, country=filters.country, tags=tags, items=items)


def _reason(shared_tags: list[str], is_suggested: bool) -> str:
    if not shared_tags:
        return "Suggested by Steam"
    more = len(shared_tags[TAGS_IN_A_REASON:])
    named = ", ".join(shared_tags[:TAGS_IN_A_REASON]) + (f" and {more} more" if more else "")
    return f"Shares {named}" + ("; suggested by Steam" if is_suggested else "")
