"""Fetches the day's exchange rates from Frankfurter. A failure is only a warning."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from datetime import date, timedelta
from typing import Any, ClassVar

from scrapy import Request, Spider
from scrapy.http.request import NO_CALLBACK
from sqlalchemy import Connection, select

from steamstore.config import Config
from steamstore.errors import SteamstoreError
from steamstore.storage.bulk import Row, replace_rows
from steamstore.storage.database import Database
from steamstore.storage.schema.history import current_prices, exchange_rates
from steamstore.text import cause
from steamstore.worker.arguments import refuse_unknown
from steamstore.worker.context import CrawlContext
from steamstore.worker.lifecycle import PostponedError, StoppedError

TIMEOUT_SECONDS = 10
# Far beyond any real currency. Within these, a converted price fits a 64-bit column.
LEAST_PER_DOLLAR, MOST_PER_DOLLAR = 1e-2, 1e7


class RatesSpider(Spider):
    """It ends at once unless the rates are due."""

    name = "rates"
    custom_settings: ClassVar[dict[Any, Any]] = {"ITEM_PIPELINES": {}}  # type: ignore[misc]

    def __init__(self, *, limit: object = None, **others: Any) -> None:
        """Its one request is within any `limit`."""
        refuse_unknown(self.name, others)
        super().__init__(**others)

    async def start(self) -> AsyncIterator[Any]:
        context = CrawlContext.of(self.crawler)
        # No host is needed or waited for: the next run asks again.
        context.origin, context.waits_out_pauses = "", False
        config = context.config
        try:
            with closing(await asyncio.to_thread(Database.open, config.database_url)) as database:
                if await asyncio.to_thread(database.read, are_rates_due, config):
                    rates = read_rates(await self._download(config.rates_url), config.clock.today())
                    await asyncio.to_thread(database.write, replace_rows, exchange_rates, rates)
                    self.logger.info("Stored %d exchange rates", len(rates))
        except StoppedError:
            pass
        except Exception as error:
            reason = "it has asked for a pause" if isinstance(error, PostponedError) else cause(error)
            self.logger.warning("No exchange rates from %s: %s", config.rates_url, reason)
        return
        # Scrapy wants a generator.
        yield

    async def _download(self, origin: str) -> bytes:
        meta = dict.fromkeys(("dont_cache", "dont_redirect", "dont_retry"), True)
        request = Request(
            f"{origin}/v2/rates?base=USD",
            NO_CALLBACK,
            headers={"Accept": "application/json"},
            meta=meta | {"download_timeout": TIMEOUT_SECONDS},
        )
        response = await self.crawler.engine.download_async(request)
        if response.status != 200:
            raise SteamstoreError(f"HTTP {response.status}")
        return response.body


def are_rates_due(connection: Connection, config: Config) -> bool:
    """Once a day, when prices in more than one currency are stored."""
    todays = select(exchange_rates.c.currency).filter_by(fetched_on=config.clock.today()).limit(1)
    if not config.rates_url or connection.scalar(todays):
        return False
    price = current_prices.c
    paid_in = select(price.currency).where(price.final > 0, price.currency.is_not(None)).limit(1)
    first = connection.scalar(paid_in)
    return bool(first and connection.scalar(paid_in.where(price.currency != first)))


def read_rates(body: bytes, today: date) -> list[Row]:
    """Rows of `exchange_rates`: each currency's latest. An entry that makes no sense is left out."""
    try:
        entries = json.loads(body)
    except ValueError:
        raise SteamstoreError("the reply is not JSON") from None
    rows = []
    for entry in entries if isinstance(entries, list) else ():
        with suppress(KeyError, TypeError, ValueError):
            currency, rate, day = entry["quote"], entry["rate"], date.fromisoformat(entry["date"])
            is_pair = entry["base"] == "USD" != currency and re.fullmatch("[A-Z]{3}", currency)
            is_rate = not isinstance(rate, bool) and LEAST_PER_DOLLAR <= rate <= MOST_PER_DOLLAR
            # Some central banks publish tomorrow's rate.
            if is_pair and is_rate and day <= today + timedelta(days=1):
                rows.append(
                    {"fetched_on": today, "currency": currency, "rate_date": day, "per_dollar": float(rate)}
                )
    if not rows:
        raise SteamstoreError("the reply has no rates against the US dollar")
    return list({row["currency"]: row for row in sorted(rows, key=lambda row: row["rate_date"])}.values())
