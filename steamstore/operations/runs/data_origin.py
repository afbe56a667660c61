"""Marks a database as real or the demo's, gives it an identity, and notices when its data has gone."""

import logging
from datetime import timedelta
from secrets import token_hex

from sqlalchemy import Connection, select

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.operations.backup.daily import daily_backups
from steamstore.storage.runs import locks_folder
from steamstore.storage.schema.operating import data_origin, troubles
from steamstore.storage.schema.products import PRODUCTS, apps
from steamstore.watching.troubles import Trouble, report_trouble

logger = logging.getLogger(__name__)

_LOSS = "loss"
# Whoever has not restored a backup by then meant to begin anew.
LOSS_SHOWN_FOR = timedelta(days=7)

# Demos from before the mark are known by their banners.
_INVENTED_BANNERS = "https://banners.sandbox.invalid"


def is_demo_database(connection: Connection) -> bool:
    return bool(connection.scalar(select(data_origin.c.is_demo)))


def has_products(connection: Connection) -> bool:
    return any(connection.scalar(select(table.c.id).limit(1)) is not None for table in PRODUCTS.values())


def claim_database(connection: Connection, config: Config) -> None:
    """Mark the database before a crawl writes to it, or refuse if it holds products of the other origin."""
    mark = connection.scalar(select(data_origin.c.is_demo))
    if mark != config.is_demo:
        _mark(connection, config, mark)
    unnamed = data_origin.update().where(data_origin.c.identity_key.is_(None))
    connection.execute(unnamed.values(identity_key=token_hex(16)))
    is_old = troubles.c.began_at < config.clock.now() - LOSS_SHOWN_FOR
    connection.execute(troubles.delete().where(troubles.c.name == _LOSS, is_old))


def _mark(connection: Connection, config: Config, mark: bool | None) -> None:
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
    elif mark is None and not config.is_demo:
        _report_loss(connection, config)
    connection.execute(data_origin.delete())
    connection.execute(data_origin.insert().values(id=1, is_demo=config.is_demo))


def _report_loss(connection: Connection, config: Config) -> None:
    """Say so if a new, empty database has signs of an earlier one around it."""
    if backups := daily_backups(config):
        sign = f"there are backups, the latest being {backups[-1]}"
    elif locks_folder(config).exists():
        sign = f"crawls have run from {config.data_dir} before"
    else:
        return
    detail = (
        f"The database is new and empty, but {sign}. Unless you meant to begin a new one, check "
        "STEAMSTORE_DATABASE_URL, or stop every crawl and run `steamstore restore FILE --force`."
    )
    logger.warning("%s", detail)
    loss = Trouble(_LOSS, "The database began empty: earlier data may be lost", detail)
    report_trouble(connection, loss, config.clock.now())


def _looks_invented(connection: Connection, config: Config) -> bool:
    # Whoever crawls a store of their own, such as the sandbox, expects its products.
    if not config.is_demo and config.store_url != Config.store_url:
        return False
    banner = connection.scalar(select(apps.c.banner_url).where(apps.c.banner_url.is_not(None)).limit(1))
    return bool(banner and banner.startswith(_INVENTED_BANNERS))
