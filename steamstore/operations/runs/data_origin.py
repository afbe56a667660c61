"""Keeps the demo's invented products and real ones out of each other's database."""

from sqlalchemy import Connection, select

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.storage.schema.operating import data_origin
from steamstore.storage.schema.products import PRODUCTS, apps

# Demos from before the mark are known by their banners.
_INVENTED_BANNERS = "https://banners.sandbox.invalid"


def is_demo_database(connection: Connection) -> bool:
    return bool(connection.scalar(select(data_origin.c.is_demo)))


def has_products(connection: Connection) -> bool:
    return any(connection.scalar(select(table.c.id).limit(1)) is not None for table in PRODUCTS.values())


def claim_database(connection: Connection, config: Config) -> None:
    """Mark the database before a crawl writes to it, or refuse if it holds products of the other origin."""
    mark = connection.scalar(select(data_origin.c.is_demo))
    if mark == config.is_demo:
        return
    if has_products(connection):
        holds_demo = _looks_invented(connection, config) if mark is None else mark
        if holds_demo and not config.is_demo:
            raise InputError(
                "this database holds the demo's invented products, and real ones would mix with them: "
                "add --demo, or set STEAMSTORE_DATA_DIR to another folder"
            )
        if config.is_demo and not holds_demo:
            raise InputError(
                "this database holds real products, and the demo's invented ones would mix with them: "
                "unset STEAMSTORE_DATA_DIR, or set it to another folder for the demo"
            )
    connection.execute(data_origin.delete())
    connection.execute(data_origin.insert().values(id=1, is_demo=config.is_demo))


def _looks_invented(connection: Connection, config: Config) -> bool:
    # Whoever crawls a store of their own, such as the sandbox, expects its products.
    if not config.is_demo and config.store_url != Config.store_url:
        return False
    banner = connection.scalar(select(apps.c.banner_url).where(apps.c.banner_url.is_not(None)).limit(1))
    return bool(banner and banner.startswith(_INVENTED_BANNERS))
