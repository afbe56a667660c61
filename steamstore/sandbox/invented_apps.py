"""Invents one app. Its rank is its place in the catalogue, from 0."""

from datetime import date, timedelta
from random import Random
from typing import Any

from steamstore.items import Kind, ProductKey
from steamstore.sandbox import history
from steamstore.sandbox.models import Rhythm, SandboxProduct

_PRICES = (299, 499, 799, 999, 999, 1299, 1499, 1499, 1799, 1999, 1999, 2499, 2999, 3499, 3999, 5999)
_FEATURES = ("Steam Cloud", "Full controller support", "Steam Trading Cards", "Family Sharing")
_LANGUAGES = ("French", "German", "Spanish - Spain", "Japanese", "Simplified Chinese", "Portuguese - Brazil")
# These ranks are ordinary enough to carry the calendar's events in even a small catalogue.
_GIVEAWAY_RANKS = (4, 8, 14)
_PRICE_CUT_RANKS = (1, 7, 12, 20)
_SPECIAL_RANKS = 30


def plain_app(rank: int) -> SandboxProduct:
    number = 10 * (rank + 1)
    return SandboxProduct(
        key=ProductKey(Kind.APP, number),
        title=f"Game {number}",
        description=f"An ordinary game, number {number}.",
        developers=["Plain Studio"],
        publishers=["Plain Publishing"],
        genres=["Indie"],
        tags=["Indie", "Puzzle"],
        released=date(2000, 1, 1),
        review_count=100 + rank,
        review_percent=70 + rank % 30,
        price=_PRICES[rank % len(_PRICES)],
    )


def varied_app(rank: int, dice: Random, source: dict[str, Any]) -> SandboxProduct:
    rows = source["apps"]
    sequel, place = divmod(rank, len(rows))
    title, tag_list, description = rows[place][:3]
    tags = tag_list.split(", ")
    studio = dice.choice(source["studios"])
    achievements = dice.choice((0, 12, 20, 27, 35, 48, 64))
    percent = round(dice.triangular(42, 99, 93))
    features = ["Single-player", *(["Online Co-op"] * ("Co-op" in tags))]
    features += ["Online PvP"] * ("Multiplayer" in tags) + ["Steam Achievements"] * bool(achievements)
    app = SandboxProduct(
        key=ProductKey(Kind.APP, 1000 + 10 * rank),
        title=f"{title} {sequel + 1}" if sequel else title,
        description=description,
        developers=[studio],
        publishers=[dice.choice([studio, studio, *source["publishers"]])],
        genres=[tag for tag in tags if tag in source["genres"]],
        tags=tags,
        features=features + _some(_FEATURES, dice),
        platforms=["windows", *_some(("mac", "linux"), dice)],
        languages=["English", *_some(_LANGUAGES, dice)],
        released=date(2024, 12, 1) - timedelta(int(dice.triangular(0, 4000, 0))),
        early_access=rank % 13 == 8,
        review_count=dice.randrange(12, 300),
        review_percent=percent,
        metacritic=percent - dice.randrange(4, 14) if dice.random() < 0.35 else None,
        achievements=achievements,
        price=0 if rank % 23 == 22 and rank >= _SPECIAL_RANKS else dice.choice(_PRICES),
        rhythm=_rhythm(rank, dice),
        free_row_is_blank=rank % 46 == 22,
    )
    _add_details(app, rank, dice)
    return app


def _add_details(app: SandboxProduct, rank: int, dice: Random) -> None:
    app.memory_gb = dice.choice((2, 4, 4, 8))
    app.deck_status = dice.choice(("unknown", "unsupported", "playable", "playable", "verified", "verified"))
    app.trailer_count = dice.randrange(3)
    app.pegi_age = dice.choice((None, None, 3, 7, 12))
    if "Full controller support" in app.features:
        app.controller_support = "full"
    elif rank % 3 == 0:
        app.controller_support = "partial"
    if rank % 4 != 3:
        app.website = f"https://game{app.key.id}.sandbox.invalid/"
    if rank % 7 == 5:
        app.drm = "Padlock Anti-Tamper"
    if "Multiplayer" in app.tags:
        app.account, app.anti_cheat = "Make-Believe Account", "Honest Otter"


def _some(choices: tuple[str, ...], dice: Random) -> list[str]:
    return [choice for choice in choices if dice.random() < 0.5]


def _rhythm(rank: int, dice: Random) -> Rhythm:
    rhythm = Rhythm(
        sale_offset=rank * 8,
        joins_seasonal_sales=dice.random() < 0.45,
        reviews_per_day=dice.lognormvariate(0, 1.4),
    )
    if rank in _GIVEAWAY_RANKS:
        rhythm.giveaway_offset = _GIVEAWAY_RANKS.index(rank) * history.GIVEAWAY_CYCLE // len(_GIVEAWAY_RANKS)
    if rank in _PRICE_CUT_RANKS:
        spacing = history.PRICE_CUT_CYCLE // len(_PRICE_CUT_RANKS)
        rhythm.price_cut_offset = _PRICE_CUT_RANKS.index(rank) * spacing
    if rank >= _SPECIAL_RANKS:
        rhythm.sale_period = dice.choice((28, 35, 42, 49))
        rhythm.price_cut_offset = rank * 7 if rank % 11 == 0 else None
    return rhythm
