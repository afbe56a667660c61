"""/api/apps, /api/bundles and /api/subs."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from steamstore.catalogue.analysis.verdicts import Verdict, verdict_on
from steamstore.catalogue.currencies import CURRENCY_HELP, convert, convert_rows
from steamstore.catalogue.records import ConvertedPricePoint, as_dict
from steamstore.catalogue.search import (
    PricePoint,
    ProductRecord,
    ResultPage,
    price_history,
    product_record,
    search,
)
from steamstore.catalogue.search.matching import LATEST_PRICE_HELP, default_country
from steamstore.items import Kind, ProductKey
from steamstore.web.api.replies import JsonReply, WarningRoute
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.parameters import Country, Search
from steamstore.web.problems import unknown_product

router = APIRouter(route_class=WarningRoute)

Currency = Annotated[str | None, Query(description=CURRENCY_HELP)]


@dataclass(frozen=True)
class PriceHistory:
    items: list[PricePoint] | list[ConvertedPricePoint]
    total: int


def _add_routes(kind: Kind) -> None:
    @router.get(
        f"/{kind}s", name=f"search_{kind}s", response_model=ResultPage[ProductRecord], tags=[f"{kind}s"]
    )
    def search_products(
        config: TheConfig, database: TheDatabase, asked: Annotated[Search, Query()]
    ) -> JsonReply:
        """One page of the matching products. Every condition must hold."""
        return JsonReply(database.read(asked.find, config, search, kind))

    @router.get(f"/{kind}s/{{id}}", name=f"get_{kind}", response_model=ProductRecord, tags=[f"{kind}s"])
    def get_product(
        config: TheConfig,
        database: TheDatabase,
        id: ProductId,
        country: Annotated[
            Country | None, Query(description="By default the first configured one that has prices.")
        ] = None,
        latest_price: Annotated[bool, Query(description=LATEST_PRICE_HELP)] = False,
        currency: Currency = None,
    ) -> JsonReply:
        """All that is stored about one product, with its price in one country."""
        key = ProductKey(kind, id)
        if not (country or latest_price):
            country = database.read(default_country, config)
        if product := database.read(product_record, config, key, country):
            database.read(convert, config, [product], currency)
            return JsonReply(product)
        raise unknown_product(key)

    @router.get(
        f"/{kind}s/{{id}}/prices", name=f"get_{kind}_prices", response_model=PriceHistory, tags=[f"{kind}s"]
    )
    def get_prices(
        config: TheConfig,
        database: TheDatabase,
        id: ProductId,
        country: Annotated[Country | None, Query(description="All countries unless one is named.")] = None,
        currency: Currency = None,
    ) -> JsonReply:
        """Every change of price, by country and oldest first."""
        key = ProductKey(kind, id)
        if database.read(product_record, config, key) is None:
            raise unknown_product(key)
        history = database.read(price_history, key, country)
        if currency:
            [rows] = convert_rows(database, [list(map(as_dict, history))], currency, None)
            return JsonReply(PriceHistory([ConvertedPricePoint(**row) for row in rows], len(rows)))
        return JsonReply(PriceHistory(history, len(history)))

    @router.get(
        f"/{kind}s/{{id}}/verdict", name=f"get_{kind}_verdict", response_model=Verdict, tags=[f"{kind}s"]
    )
    def get_verdict(
        config: TheConfig,
        database: TheDatabase,
        id: ProductId,
        country: Annotated[
            Country | None, Query(description="By default the first configured one that has prices.")
        ] = None,
    ) -> JsonReply:
        """Buy or wait: how today's price stands against the product's history in one country."""
        key = ProductKey(kind, id)
        country = country or database.read(default_country, config) or config.country
        if product := database.read(product_record, config, key, country):
            return JsonReply(database.read(verdict_on, product, country))
        raise unknown_product(key)


for _kind in Kind:
    _add_routes(_kind)
