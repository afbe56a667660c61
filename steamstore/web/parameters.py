"""Query parameters. A page and its API endpoint take the same ones."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from sqlalchemy import Connection

from steamstore.config import Config
from steamstore.items import MAX_ID, Kind
from steamstore.money import read_money
from steamstore.steam.countries import country_code, currency_of
from steamstore.storage import queries
from steamstore.storage.queries import Change, ChangeType, Filters, Page, ProductRecord, Sort, read_day

T = TypeVar("T")

MAX_PER_PAGE = 200
MAX_PAGE = 100_000

AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Country = Annotated[str, AfterValidator(country_code)]
AnyKind = Annotated[Kind, AnyCase]


class Paging(BaseModel):
    page: int = Field(
        default=1, ge=1, le=MAX_PAGE, description="Counted from 1. A page past the end is empty."
    )
    per_page: int = Field(default=25, ge=1, le=MAX_PER_PAGE, description="Results on a page.")

    def cut(self, items: list[T]) -> Page[T]:
        shown = items[(self.page - 1) * self.per_page :][: self.per_page]
        return Page(items=shown, total=len(items), page=self.page, per_page=self.per_page)


class Search(Paging):
    q: str = Field("", description="Words of the title in any order, an id, or a store address.")
    country: Country | None = Field(None, description="Whose prices to show and compare, such as DE.")
    type: str | None = Field(None, description=f"One of {', '.join(queries.TYPES)}.")
    tag: list[str] = Field([], description="Repeat it to ask for several.")
    genre: list[str] = Field([], description="Repeat it to ask for several.")
    developer: str | None = Field(None, description="A whole name, or else a part of one.")
    publisher: str | None = Field(None, description="A whole name, or else a part of one.")
    platform: list[str] = Field([], description=f"Among {', '.join(queries.PLATFORMS)}.")
    min_price: str | None = Field(None, description="As on a price tag, such as 4.99: not in hundredths.")
    max_price: str | None = Field(None, description="As on a price tag, such as 19.99: not in hundredths.")
    min_discount: int | None = Field(None, ge=0, le=100, description="A percentage.")
    min_reviews: int | None = Field(None, ge=0, le=MAX_ID, description="A number of reviews.")
    min_rating: int | None = Field(None, ge=0, le=100, description="The percentage of positive reviews.")
    released_from: str | None = Field(None, description="2024, 2024-05 or 2024-05-17.")
    released_to: str | None = Field(None, description="2024, 2024-05 or 2024-05-17, inclusive.")
    active: bool | None = Field(None, description="Only those still on the store, or only those removed.")
    sort: Annotated[Sort, AnyCase] | None = Field(
        None, description="By default relevance; for deals, discount."
    )
    reverse: bool = Field(False, description="Turns the order round.")

    def filters(self, config: Config, kind: Kind | None) -> Filters:
        currency = currency_of(self.country or config.country)
        return Filters(
            text=self.q,
            kind=kind,
            tags=tuple(self.tag),
            genres=tuple(self.genre),
            platforms=tuple(self.platform),
            min_price=read_money(self.min_price, currency) if self.min_price else None,
            max_price=read_money(self.max_price, currency) if self.max_price else None,
            released_from=read_day(self.released_from) if self.released_from else None,
            released_to=read_day(self.released_to, last=True) if self.released_to else None,
            **self.model_dump(include=_SAME_IN_FILTERS),
        )

    def find(
        self,
        connection: Connection,
        config: Config,
        query: Callable[..., Page[ProductRecord]],
        kind: Kind | None,
    ) -> Page[ProductRecord]:
        """Runs `queries.search` or `queries.deals`."""
        options: dict[str, Any] = self.model_dump(
            include={"sort", "reverse", "page", "per_page"}, exclude_none=True
        )
        return query(connection, config, self.filters(config, kind), **options)


_SAME_IN_FILTERS = {
    *("country", "type", "developer", "publisher", "min_discount", "min_reviews", "min_rating", "active")
}


class SearchOfAnyKind(Search):
    kind: AnyKind | None = Field(None, description="All three unless one is named.")


class ChangeSearch(Paging):
    since: str = Field("7d", description="12h, 7d, 2w, today, yesterday, or an ISO date or time in UTC.")
    change: list[Annotated[ChangeType, AnyCase]] = Field([], description="All four unless some are named.")
    kind: AnyKind | None = Field(None, description="All three unless one is named.")
    country: Country | None = Field(None, description="Whose repricings to list; all unless one is named.")

    def find(self, connection: Connection, config: Config) -> Page[Change]:
        since = queries.read_moment(self.since, config.clock.now())
        options = self.model_dump(include={"kind", "country", "page", "per_page"})
        return queries.changes(connection, since, types=self.change, **options)
