"""/deals.atom and /changes.atom: the newest of each, with the filters of a search."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from sqlalchemy import Connection

from steamstore.catalogue import search as queries
from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.search import ChangeType, Filters, ProductSummary
from steamstore.catalogue.search.matching import (
    compared_country,
    matching_conditions,
    select_where,
)
from steamstore.config import Config
from steamstore.items import ProductKey
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS
from steamstore.watching.atom import AtomEntry, change_entry, deal_entry, write_atom
from steamstore.web.access import AcceptsFeedKey
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.parameters import MAX_PER_PAGE, AnyCase, SearchOfAnyKind
from steamstore.web.rendering import PageLinks

router = APIRouter()


class AtomSearch(SearchOfAnyKind):
    per_page: int = Field(default=100, ge=1, le=MAX_PER_PAGE)

    def in_one_country(self, connection: Connection, config: Config) -> Filters:
        country = self.country or queries.default_country(connection, config) or config.country
        return self.model_copy(update={"country": country}).filters(config, self.kind)


class AtomChangeSearch(AtomSearch):
    since: str = "7d"
    change: list[Annotated[ChangeType, AnyCase]] = Field(default_factory=list)


@router.get("/deals.atom", dependencies=[AcceptsFeedKey])
def deals_atom(
    request: Request, config: TheConfig, database: TheDatabase, asked: Annotated[AtomSearch, Query()]
) -> Response:
    filters = database.read(asked.in_one_country, config)
    deals = database.read(_newest_deals, config, filters, asked.per_page)
    return _reply(request, config, "deals", filters, [deal_entry(each, config.clock.now()) for each in deals])


@router.get("/changes.atom", dependencies=[AcceptsFeedKey])
def changes_atom(
    request: Request, config: TheConfig, database: TheDatabase, asked: Annotated[AtomChangeSearch, Query()]
) -> Response:
    with database.connect() as connection:
        filters = asked.in_one_country(connection, config)
        found = queries.changes(
            connection,
            queries.read_moment(asked.since, config.clock.now()),
            types=asked.change or list(ChangeType),
            kind=filters.kind,
            country=filters.country,
            per_page=asked.per_page,
            matching=matching_conditions(connection, config, filters.for_display()),
        )
    return _reply(request, config, "changes", filters, list(map(change_entry, found.items)))


def _newest_deals(
    connection: Connection, config: Config, filters: Filters, most: int
) -> list[ProductSummary]:
    """By when each sale was first seen: in any other order, a new one might never reach a reader."""
    on_sale = replace(filters.for_display(), min_discount=filters.min_discount or 1, active=True)
    country, began = compared_country(connection, config, on_sale), current_prices.c.valid_from
    found = []
    for kind, conditions in matching_conditions(connection, config, on_sale).items():
        product_id = PRODUCTS[kind].c.id
        query = select_where(kind, conditions, began, product_id).order_by(began.desc(), product_id.desc())
        found += [(moment, ProductKey(kind, each)) for moment, each in connection.execute(query.limit(most))]
    keys = [key for _, key in sorted(found, reverse=True)[:most]]
    products = load_summaries(connection, config, keys, country)
    return [products[key] for key in keys]


def _reply(
    request: Request, config: Config, page: str, filters: Filters, entries: list[AtomEntry]
) -> Response:
    described = ", ".join(f"{name}={value}" for name, value in queries.write_filters(filters))
    page_url = str(request.base_url).rstrip("/") + PageLinks(request).with_filters(f"/{page}")
    body = write_atom(f"Steam {page} ({described[:200]})", page_url, entries, config.clock.now())
    return Response(body, media_type="application/atom+xml; charset=utf-8")
