"""/api/watches."""

from typing import Annotated, Literal, cast

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from steamstore.catalogue.analysis.verdicts import VerdictType
from steamstore.catalogue.search import ResultPage
from steamstore.config import Config
from steamstore.items import ProductKey
from steamstore.steam.addresses import read_reference
from steamstore.steam.countries import country_code
from steamstore.watching import watches
from steamstore.watching.rules import read_rule
from steamstore.watching.watches import Watch, WatchRecord, WatchSort
from steamstore.web.api.replies import JsonReply, WarningRoute
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.parameters import AnyKind, Country, Paging

router = APIRouter(prefix="/watches", tags=["watches"], route_class=WarningRoute)


class NewWatch(BaseModel):
    """With neither `below` nor `discount`, the rule is the lowest price."""

    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid")

    product: str = Field(description="An app's id, a kind and id such as sub/7, or a store address.")
    country: str | None = Field(default=None, description="By default, the first configured country.")
    below: str | None = Field(default=None, description="As on a price tag, such as 9.99: not in hundredths.")
    discount: str | None = Field(default=None, description="A percentage from 1 to 100.")

    def save(self, connection: Connection, config: Config) -> Watch:
        key, country = self._key_and_country(config)
        rule = read_rule(country, below=self.below, discount=self.discount)
        watches.add_watch(connection, key, country, rule, config.clock.now())
        return cast(Watch, self.find(connection, config))

    def find(self, connection: Connection, config: Config) -> Watch | None:
        """The watch that this one would replace."""
        key, country = self._key_and_country(config)
        found = watches.list_watches(connection, config, key)
        return next((each for each in found if each.country == country), None)

    def _key_and_country(self, config: Config) -> tuple[ProductKey, str]:
        return read_reference(self.product), country_code(self.country or config.country)


class WatchChoice(Paging):
    q: str = Field(default="", max_length=200, description="Words of the title.")
    on_sale: bool = Field(default=False, description="Only those on sale now.")
    met: bool = Field(default=False, description="Only those whose rule is met.")
    verdict: VerdictType | Literal[""] = Field(default="", description="Only those with this verdict.")
    sort: WatchSort = Field(default=WatchSort.BEST, description="The order.")

    def choose(self, found: list[Watch], country: str | None = None) -> list[Watch]:
        return watches.choose_watches(
            found,
            self.sort,
            text=self.q,
            on_sale=self.on_sale,
            met=self.met,
            verdict=self.verdict or None,
            country=country,
        )


class WatchQuery(WatchChoice):
    sort: WatchSort = Field(default=WatchSort.TITLE, description="`best` puts the best deals first.")
    country: Country | None = Field(default=None, description="Only those in this country.")


@router.get("", response_model=ResultPage[WatchRecord])
def list_watches(
    config: TheConfig, database: TheDatabase, asked: Annotated[WatchQuery, Query()]
) -> JsonReply:
    """The watch list, with a verdict on each price."""
    chosen = asked.choose(database.read(watches.list_watches, config), asked.country)
    return JsonReply(asked.cut([each.record() for each in chosen]))


@router.post("", response_model=WatchRecord, status_code=201)
def add_watch(config: TheConfig, database: TheDatabase, wanted: NewWatch) -> JsonReply:
    """Watch a product, in place of any earlier rule for that country. `warning` says if it cannot notify."""
    return JsonReply(database.write(wanted.save, config).record(), 201)


@router.delete("/{kind}/{id}", status_code=204)
def remove_watch(
    database: TheDatabase,
    kind: AnyKind,
    id: ProductId,
    country: Annotated[Country | None, Query(description="All countries unless one is named.")] = None,
) -> None:
    """Stop watching a product."""
    key = ProductKey(kind, id)
    if not database.write(watches.remove_watch, key, country):
        raise HTTPException(404, f"{key} is not watched{f' in {country}' if country else ''}.")
