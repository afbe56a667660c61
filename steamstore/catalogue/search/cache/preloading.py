"""Reads what most searches need into a new copy, so that no request waits for it."""

import pyarrow as pa
from sqlalchemy import Connection, func, select

from steamstore.catalogue.search.cache.copies import ProductsCopy
from steamstore.catalogue.search.conditions import has_name
from steamstore.catalogue.search.countries import usual_currency
from steamstore.catalogue.search.parts import Scope, distinct
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.storage.schema.products import app_genres, app_tags

COUNTRIES = 4
# A tag or genre with fewer products is read in a few milliseconds when it is asked for.
COMMON = 10_000


def preloaded_copy(connection: Connection, config: Config, kind: Kind) -> ProductsCopy:
    copy, scope = ProductsCopy(connection, kind), Scope(connection, kind, config.clock.now())
    for country in config.countries[:COUNTRIES]:
        copy.prices(connection, country, usual_currency(connection, country))
    for table in (app_tags, app_genres) if kind is Kind.APP else ():
        names = select(table.c.search_name).group_by(table.c.search_name).having(func.count() >= COMMON)
        for name in connection.scalars(names).all():
            copy.is_among(connection, has_name(table)(scope, name).ids())
    for name in distinct(connection, app_tags.c.search_name) if kind is Kind.APP else ():
        copy.with_tag(connection, name)
    pa.default_memory_pool().release_unused()
    return copy
