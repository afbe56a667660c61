"""Which countries a page offers."""

from sqlalchemy import Connection

from steamstore.catalogue.search import known_countries
from steamstore.config import Config


def country_choices(connection: Connection, config: Config, chosen: str | None) -> tuple[list[str], str]:
    """Those with prices, and the one to show: the reader's choice, or else the first."""
    known = known_countries(connection, config) or [config.country]
    country = chosen or known[0]
    return list(dict.fromkeys([*known, country])), country
