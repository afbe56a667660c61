"""Builds the invented products from catalogue.toml. A seed varies the details, never the ids or titles."""

import tomllib
from copy import copy
from datetime import timedelta
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any, NamedTuple

from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.sandbox import history
from steamstore.sandbox.changes import Alternation, alternations
from steamstore.sandbox.invented_apps import plain_app, varied_app
from steamstore.sandbox.models import Rhythm, SandboxProduct

DEFAULT_APPS = 120
MAX_APPS = 300_000

_RELATED, _SIMILAR = 4, 6


class Catalogue(NamedTuple):
    products: dict[ProductKey, SandboxProduct]
    cases: dict[str, ProductKey]


@cache
def _source() -> dict[str, Any]:
    return tomllib.loads(files("steamstore.sandbox").joinpath("catalogue.toml").read_text(encoding="utf-8"))


def invent(apps: int, seed: int, *, plain: bool) -> Catalogue:
    if not 0 <= apps <= MAX_APPS:
        raise InputError(f"the sandbox holds from 0 to {MAX_APPS:,} apps, not {apps:,}")
    invented = [
        plain_app(rank) if plain else varied_app(rank, Random(f"{seed} {rank}"), _source())
        for rank in range(apps)
    ]
    for rank, app in enumerate(invented):
        # A tree from the first app, so that a few hops reach any other.
        ranks = dict.fromkeys((rank * _RELATED + step) % apps for step in range(1, _RELATED + 1))
        app.related = [invented[other].key for other in ranks if other != rank]
    catalogue = Catalogue({app.key: app for app in invented}, {})
    if not plain:
        for app, row in zip(invented, _source()["apps"], strict=False):
            if len(row) > 3:
                _make_special(app, dict(row[3]), catalogue)
        _add_niches(invented)
        _add_own_subs(invented, catalogue)
        _add_collections(Kind.SUB, _source()["editions"], invented, catalogue)
        _add_collections(Kind.BUNDLE, _source()["bundles"], invented, catalogue)
    return catalogue


def invent_changes(products: dict[ProductKey, SandboxProduct]) -> list[Alternation]:
    apps = [product for product in products.values() if product.is_app]
    return [change for row in _source()["changes"] for change in alternations(row, apps, products)]


def _make_special(product: SandboxProduct, traits: dict[str, Any], catalogue: Catalogue) -> None:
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


def _add_own_subs(apps: list[SandboxProduct], catalogue: Catalogue) -> None:
    for rank, app in enumerate(apps):
        if app.price:
            app.own_sub = ProductKey(Kind.SUB, 5000 + rank)
            catalogue.products[app.own_sub] = _holding(
                [app], key=app.own_sub, title=app.title, sale_icon_in_eu=app.sale_icon_in_eu
            )


def _add_collections(
    kind: Kind, rows: list[dict[str, Any]], apps: list[SandboxProduct], catalogue: Catalogue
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
