"""A product's details as column values and list rows. What a source does not state is left out."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection, Table

from steamstore.items import Kind, Product
from steamstore.storage.bulk import Row, delete_in, insert_rows
from steamstore.storage.schema import products as tables
from steamstore.storage.schema.columns import DESCRIPTION_LENGTH, NAME_LENGTH, TITLE_LENGTH, URL_LENGTH, fit
from steamstore.text import fold, title_key

MAX_LIST_LENGTH = 30_000
Lists = dict[Table, list[tuple[Any, ...]]]


def digest(value: object) -> int:
    return int.from_bytes(blake2b(repr(value).encode(errors="replace"), digest_size=8).digest(), signed=True)


def columns_of(product: Product) -> Row:
    """Review counts are not among them: they have a history of their own."""
    values: Row = {
        "title": fit(product.title, TITLE_LENGTH) or None,
        "search_title": fit(title_key(product.title), TITLE_LENGTH) or None,
        "banner_url": _fit(product.banner_url, URL_LENGTH),
    }
    if product.kind is Kind.BUNDLE:
        values |= {"bundle_type": product.bundle_type, "standing_discount": product.standing_discount}
    if product.kind is Kind.APP:
        values |= {
            "type": product.type,
            "short_description": _fit(product.short_description, DESCRIPTION_LENGTH),
            "is_coming_soon": product.is_coming_soon,
            "is_early_access": product.is_early_access,
            "review_summary": _fit(product.review_summary, NAME_LENGTH),
            "metacritic": product.metacritic,
            "achievement_count": product.achievement_count,
            "base_game_id": product.base_game_id,
        }
        if product.platforms:
            values |= {f"on_{name}": name in product.platforms for name in ("windows", "mac", "linux")}
    stated = {name: value for name, value in values.items() if value is not None}
    if product.kind is Kind.APP and (product.release_text or product.release_date):
        # As a pair, so that a release put off to "Coming soon" loses its date.
        stated |= {
            "release_text": _fit(product.release_text, NAME_LENGTH),
            "release_date": product.release_date,
        }
    return stated


def lists_of(product: Product) -> Lists:
    """The lists that are not empty."""
    lists: Lists
    if product.kind is Kind.SUB:
        lists = {tables.sub_apps: _ids(product.app_ids)}
    elif product.kind is Kind.BUNDLE:
        lists = {tables.bundle_apps: _ids(product.app_ids), tables.bundle_subs: _ids(product.sub_ids)}
    else:
        lists = {
            tables.app_tags: list(map(_name, product.tags)),
            tables.app_genres: list(map(_name, product.genres)),
            tables.app_developers: list(map(_name, product.developers)),
            tables.app_publishers: list(map(_name, product.publishers)),
            tables.app_features: [_name(name)[:1] for name in product.features],
            tables.app_screenshots: [(fit(url, URL_LENGTH),) for url in product.screenshots],
            tables.app_languages: [
                (_name(language.name)[0], language.interface, language.audio, language.subtitles)
                for language in product.languages
            ],
        }
    return {table: rows for table, rows in lists.items() if rows}


def page_lists_of(product: Product, country: str) -> Lists:
    """Also the lists that a page may truly empty: offers end, DLC is withdrawn, and bundles drop subs."""
    if product.kind is not Kind.APP:
        stated = lists_of(product)
        has_contents = product.kind is Kind.BUNDLE and stated
        return {tables.bundle_apps: [], tables.bundle_subs: [], **stated} if has_contents else stated
    offers = [
        (
            *(offer.kind and offer.kind.value, offer.id, _fit(offer.name, TITLE_LENGTH)),
            *(country, product.currency, offer.price_regular, offer.price_final, offer.standing_discount),
        )
        for offer in product.offers
    ]
    return {**lists_of(product), tables.app_offers: offers, tables.app_dlc: _ids(product.dlc_ids)}


def lists_digest(lists: Lists) -> int:
    return digest([(table.name, rows) for table, rows in lists.items()])


def replace_lists(connection: Connection, lists_by_owner: Iterable[tuple[int, Lists]]) -> None:
    owners = defaultdict(list)
    rows: Lists = defaultdict(list)
    for owner, lists in lists_by_owner:
        for table, members in lists.items():
            owners[table].append(owner)
            rows[table] += [
                (owner, place, *member) for place, member in enumerate(members[:MAX_LIST_LENGTH], 1)
            ]
    for table, ids in owners.items():
        delete_in(connection, table.c[0], ids)
        insert_rows(connection, table, rows[table])


def _fit(text: str | None, length: int) -> str | None:
    return fit(text, length) if text else None


def _ids(ids: list[int]) -> list[tuple[Any, ...]]:
    return [(product_id,) for product_id in ids]


@lru_cache(maxsize=4096)
def _name(name: str) -> tuple[str, str]:
    return fit(name, NAME_LENGTH), fit(fold(name), NAME_LENGTH)
