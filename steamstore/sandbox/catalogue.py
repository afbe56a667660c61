"""Builds the invented products from catalogue.toml. A seed varies the details, never the ids or titles."""

import tomllib
from copy import copy
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from importlib.resources import files
from random import Random
from statistics import median
from typing import Any, NamedTuple

from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.sandbox import history
from steamstore.sandbox.models import Rhythm, SandboxProduct

_DAYS_EACH = 28
_SHARED_WITH_OWN_SUB = {"title", "developers", "publishers", "platforms"}

_PRICES = (299, 499, 799, 999, 999, 1299, 1499, 1499, 1799, 1999, 1999, 2499, 2999, 3499, 3999, 5999)
_FEATURES = ("Steam Cloud", "Full controller support", "Steam Trading Cards", "Family Sharing")
_LANGUAGES = ("French", "German", "Spanish - Spain", "Japanese", "Simplified Chinese", "Portuguese - Brazil")
# These ranks are ordinary enough to carry the calendar's events in even a small catalogue.
_GIVEAWAY_RANKS = (4, 8, 14)
_PRICE_CUT_RANKS = (1, 7, 12, 20)
_SPECIAL_RANKS = 30

DEFAULT_APPS = 120
MAX_APPS = 300_000

_RELATED, _SIMILAR = 4, 6


@dataclass(slots=True)
class Alternation:
    """Swaps a field between two values. The product itself is edited, so that it always holds the truth."""

    product: SandboxProduct
    field: str
    other_value: object
    offset: int
    is_swapped: bool = False

    def move_to(self, day: date) -> None:
        if self.is_swapped != bool((day.toordinal() + self.offset) // _DAYS_EACH % 2):
            value = getattr(self.product, self.field)
            setattr(self.product, self.field, self.other_value)
            self.other_value, self.is_swapped = value, not self.is_swapped


class InventedProducts(NamedTuple):
    products: dict[ProductKey, SandboxProduct]
    cases: dict[str, ProductKey]


def invent(apps: int, seed: int, *, plain: bool) -> InventedProducts:
    if not 0 <= apps <= MAX_APPS:
        raise InputError(f"the sandbox holds from 0 to {MAX_APPS:,} apps, not {apps:,}")
    invented = [
        _plain_app(rank) if plain else _varied_app(rank, Random(f"{seed} {rank}"), _source())
        for rank in range(apps)
    ]
    for rank, app in enumerate(invented):
        # A tree from the first app, so that a few hops reach any other.
        ranks = dict.fromkeys((rank * _RELATED + step) % apps for step in range(1, _RELATED + 1))
        app.related = [invented[other].key for other in ranks if other != rank]
    catalogue = InventedProducts({app.key: app for app in invented}, {})
    if not plain:
        for app, row in zip(invented, _source()["apps"], strict=False):
            if len(row) > 3:
                _make_special(app, dict(row[3]), catalogue)
        for app in invented:
            # The deeper its sales, the more reviews they bring.
            app.rhythm.sale_boost = median(history.usual_depths(app)) / 20 if app.price else 0
        _add_niches(invented)
        _add_own_subs(invented, catalogue)
        _add_collections(Kind.SUB, _source()["editions"], invented, catalogue)
        _add_collections(Kind.BUNDLE, _source()["bundles"], invented, catalogue)
    return catalogue


def invent_changes(products: dict[ProductKey, SandboxProduct]) -> list[Alternation]:
    apps = [product for product in products.values() if product.is_app]
    return [change for row in _source()["changes"] for change in _alternations(row, apps, products)]


def _alternations(
    row: dict[str, Any], apps: list[SandboxProduct], products: dict[ProductKey, SandboxProduct]
) -> list[Alternation]:
    """The swaps for one of catalogue.toml's `changes`. Empty if the catalogue is too small for it."""
    field, (first, second), offset = row["field"], row["values"], row["offset"]
    if "bundle" in row:
        if max(second) >= len(apps):
            return []
        bundle = products[ProductKey(Kind.BUNDLE, row["bundle"])]
        added = (apps[rank] for rank in second if rank not in first)
        return [
            Alternation(bundle, field, [apps[rank].key for rank in second], offset),
            *(Alternation(app, "other_offers", [*app.other_offers, bundle.key], offset) for app in added),
        ]
    if row["app"] >= len(apps):
        return []
    changed = [app := apps[row["app"]]]
    if app.own_sub and field in _SHARED_WITH_OWN_SUB:
        changed.append(products[app.own_sub])
    for product in changed:
        setattr(product, field, copy(first))
    return [Alternation(product, field, copy(second), offset) for product in changed]


def _plain_app(rank: int) -> SandboxProduct:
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


def _varied_app(rank: int, dice: Random, source: dict[str, Any]) -> SandboxProduct:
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


@cache
def _source() -> dict[str, Any]:
    return tomllib.loads(files("steamstore.sandbox").joinpath("catalogue.toml").read_text(encoding="utf-8"))


def _make_special(product: SandboxProduct, traits: dict[str, Any], catalogue: InventedProducts) -> None:
    if case := traits.pop("case", None):
        catalogue.cases[case] = product.key
    if base := traits.pop("base", None):
        game = catalogue.products[catalogue.cases[base]]
        game.dlc.append(product.key)
        product.base_game = game.key
        product.developers, product.publishers = [*game.developers], [*game.publishers]
        product.released = game.released and game.released + timedelta(21)
        product.metacritic, product.achievements, product.features = None, 0, []
        product.rhythm.reviews_per_day = game.rhythm.reviews_per_day / 20
    if target := traits.pop("redirects_to", None):
        product.redirects_to, product.price = catalogue.cases[target], None
    if traits.pop("coming_soon", False):
        product.released = product.price = product.metacritic = None
    if traits.pop("delisted", False):
        product.price = None
    if (turn := traits.pop("limited_run", None)) is not None:
        product.rhythm.limited_run_offset, product.metacritic = turn * history.LIMITED_RUN_CYCLE // 6, None
    if (turn := traits.pop("takes_breaks", None)) is not None:
        product.rhythm.break_offset = turn * history.BREAK_CYCLE // 3
    product.rhythm.delay_offset = traits.pop("delayed", None)
    product.locked_in = set(traits.pop("locked_in", ()))
    for name, value in traits.items():
        setattr(product, name, copy(value))


def _add_niches(apps: list[SandboxProduct]) -> None:
    """Gives each app its niche's tags, and each game the next few of its niche as suggestions."""
    unplaced = apps
    for niche in _source()["niches"]:
        known_by = set(niche["known_by"])
        members = [app for app in unplaced if not known_by.isdisjoint(app.tags)]
        unplaced = [app for app in unplaced if known_by.isdisjoint(app.tags)]
        for place, app in enumerate(members):
            app.tags += [tag for turn, tag in enumerate(niche["tags"]) if turn != place % 6]
        games = [app for app in members if app.type == "game"]
        for place, game in enumerate(games):
            steps = range(1, min(_SIMILAR + 1, len(games)))
            game.similar = [games[(place + step) % len(games)].key for step in steps]


def _add_own_subs(apps: list[SandboxProduct], catalogue: InventedProducts) -> None:
    for rank, app in enumerate(apps):
        if app.price:
            app.own_sub = ProductKey(Kind.SUB, 5000 + rank)
            catalogue.products[app.own_sub] = _holding(
                [app], key=app.own_sub, title=app.title, sale_icon_in_eu=app.sale_icon_in_eu
            )


def _add_collections(
    kind: Kind, rows: list[dict[str, Any]], apps: list[SandboxProduct], catalogue: InventedProducts
) -> None:
    for number, row in enumerate(rows, start=301):
        traits = dict(row)
        ranks, case, best_for = traits.pop("contents"), traits.pop("case", None), traits.pop("best_for", None)
        in_rows_of = traits.pop("in_rows_of", ())
        if max(ranks) >= len(apps):
            continue
        key = ProductKey(kind, number)
        catalogue.products[key] = _holding([apps[rank] for rank in ranks], key=key, **traits)
        if kind is Kind.SUB:
            catalogue.products[key].rhythm = Rhythm(sale_offset=apps[ranks[0]].rhythm.sale_offset)
        for rank in ranks:
            apps[rank].other_offers.append(key)
        if case:
            catalogue.cases[case] = key
        if best_for is not None:
            apps[best_for].best_offer = key
        for rank in in_rows_of:
            if rank < len(apps):
                apps[rank].bundle_in_row = key


def _holding(apps: list[SandboxProduct], **traits: Any) -> SandboxProduct:
    return SandboxProduct(
        contents=[app.key for app in apps],
        developers=list(dict.fromkeys(name for app in apps for name in app.developers)),
        publishers=list(dict.fromkeys(name for app in apps for name in app.publishers)),
        genres=list(dict.fromkeys(name for app in apps for name in app.genres)),
        platforms=[name for name in apps[0].platforms if all(name in app.platforms for app in apps)],
        **traits,
    )
