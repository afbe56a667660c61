"""Query parameters, and the choice of country. A page and its API endpoint take the same ones."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, conint, create_model
from sqlalchemy import Connection

from steamstore.catalogue import search as queries
from steamstore.catalogue.currencies import CURRENCY_HELP, convert, shown_currency
from steamstore.catalogue.search import (
    FILTERS,
    Change,
    ChangeType,
    Filters,
    ProductRecord,
    ResultPage,
    Sort,
    known_countries,
)
from steamstore.catalogue.search.filter_values import Number
from steamstore.catalogue.search.filters import Filter
from steamstore.catalogue.search.matching import LATEST_PRICE_HELP
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.steam.countries import country_code

T = TypeVar("T")

MAX_PER_PAGE = 200
MAX_PAGE = 100_000
MAX_CHANGES_PAGED = 10_000

AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Country = Annotated[str, AfterValidator(country_code)]
AnyKind = Annotated[Kind, AnyCase]


class Paging(BaseModel):
    page: int = Field(
        default=1, ge=1, le=MAX_PAGE, description="Counted from 1. A page past the end is empty."
    )
    per_page: int = Field(default=25, ge=1, le=MAX_PER_PAGE, description="Results on a page.")

    def cut(self, items: list[T]) -> ResultPage[T]:
        shown = items[(self.page - 1) * self.per_page :][: self.per_page]
        return ResultPage(items=shown, total=len(items), page=self.page, per_page=self.per_page)


def _field(declared: Filter) -> tuple[Any, Any]:
    """The filter as a field of a model. Text stays as it was typed, for a form to show again."""
    value = declared.value
    described: dict[str, Any] = {"title": declared.label, "description": declared.full_help}
    if declared.repeats:
        return list[str], Field([], **described)
    typed: Any = {"kind": AnyKind, "country": Country}.get(declared.name, str)
    if value.widget in {"number", "switch", "flag"}:
        read = BeforeValidator(lambda text: value.check(value.read(str(text), "")))
        typed = Annotated[conint(ge=0, le=value.most) if isinstance(value, Number) else bool, read]
    return typed | None if declared.default is None else typed, Field(declared.default, **described)


class _Filtering(BaseModel):
    def filters(self, config: Config, kind: Kind | None) -> Filters:
        typed = {each.parameter: getattr(self, each.parameter, None) for each in FILTERS}
        return queries.read_filters(typed | {"kind": kind}, config.country)


if TYPE_CHECKING:

    class FilterFields(_Filtering):
        q: str
        country: str | None
else:
    _fields = {each.parameter: _field(each) for each in FILTERS if each.name != "kind"}
    FilterFields = create_model("FilterFields", __base__=_Filtering, **_fields)


class FilterParameters(FilterFields, Paging):
    """Every filter but the kind, which is often in the path, and a page."""


class Search(FilterParameters):
    sort: Annotated[Sort, AnyCase] | None = Field(
        None, description="By default relevance; for deals, discount."
    )
    reverse: bool = Field(False, description="Turns the order round.")
    latest_price: bool = Field(False, description=LATEST_PRICE_HELP)
    currency: str | None = Field(None, description=CURRENCY_HELP)

    def find(
        self,
        connection: Connection,
        config: Config,
        query: Callable[..., ResultPage[ProductRecord]],
        kind: Kind | None,
        *,
        for_display: bool = False,
    ) -> ResultPage[ProductRecord]:
        """Runs `queries.search` or `queries.deals`. A page asks `for_display`: see `Filters.for_display`."""
        country = self.country or (None if self.latest_price else queries.default_country(connection, config))
        filters = self.model_copy(update={"country": country}).filters(config, kind)
        options = self.model_dump(include={"sort", "reverse", "page", "per_page"}, exclude_none=True)
        found = query(connection, config, filters.for_display() if for_display else filters, **options)
        currency = shown_currency(connection, config, self.currency) if for_display else self.currency
        convert(connection, config, found.items, currency)
        return found


class SearchOfAnyKind(Search):
    kind: AnyKind | None = Field(None, description="All three unless one is named.")


class ChangeSearch(Paging):
    since: str = Field("7d", description="12h, 7d, 2w, today, yesterday, or an ISO date or time in UTC.")
    change: list[Annotated[ChangeType, AnyCase]] = Field([], description="All unless some are named.")
    kind: AnyKind | None = Field(None, description="All three unless one is named.")
    country: Country | None = Field(None, description="Whose repricings to list; all unless one is named.")

    def find(self, connection: Connection, config: Config) -> ResultPage[Change]:
        since = queries.read_moment(self.since, config.clock.now())
        options = self.model_dump(include={"kind", "country", "page", "per_page"})
        types = self.change or list(ChangeType)
        return queries.changes(connection, since, types=types, deepest=MAX_CHANGES_PAGED, **options)


def country_choices(connection: Connection, config: Config, chosen: str | None) -> tuple[list[str], str]:
    """Those with prices, and the one to show: the reader's choice, or else the first."""
    known = known_countries(connection, config) or [config.country]
    country = chosen or known[0]
    return list(dict.fromkeys([*known, country])), country
