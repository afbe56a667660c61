"""The options that the data commands share, and the database that they open."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from steamstore.cli.demo_data import demo_overrides
from steamstore.cli.printing import note
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.money import read_money
from steamstore.steam.countries import country_code, currency_of
from steamstore.storage.database import Database
from steamstore.storage.queries import MAX_PER_PAGE, Filters, Sort, is_empty, read_day

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Demo = Annotated[bool, typer.Option("--demo", help="Use the demo's data.")]
Country = Annotated[str | None, typer.Option(metavar="CC", help="Whose prices to use, such as US or DE.")]
OfKind = Annotated[Kind | None, typer.Option(case_sensitive=False, help="Only this kind of product.")]
BareKind = Annotated[Kind, typer.Option(case_sensitive=False, help="What a bare id names.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, max=MAX_PER_PAGE, help="Results on a page.")]
PageNumber = Annotated[int, typer.Option(min=1, help="The page of results to print.")]
SortBy = Annotated[Sort, typer.Option(case_sensitive=False, help="The order of the results.")]
Reverse = Annotated[bool, typer.Option("--reverse", help="Turn the order round.")]


@dataclass(frozen=True, slots=True)
class Data:
    config: Config
    database: Database
    is_demo: bool

    @property
    def usual_country(self) -> str | None:
        """Of several, the most recently seen would merely be the one that was swept last."""
        return self.config.country if self.config.countries[1:] else None

    def explain_if_empty(self) -> bool:
        empty = self.database.read(is_empty)
        if empty and self.is_demo:
            note("The demo has no products yet. Fill it with `steamstore run --demo`.")
        elif empty:
            note(
                f"There are no products in {self.database.name} yet. Fetch them with `steamstore run`, "
                "or try `steamstore run --demo` and add --demo to this command."
            )
        return empty


def load_config(demo: bool) -> Config:
    return Config.load(demo_overrides() if demo else None)


@contextmanager
def open_data(demo: bool) -> Iterator[Data]:
    config = load_config(demo)
    with closing(Database.open(config.database_url)) as database:
        yield Data(config, database, demo)


def _filter(metavar: str, explanation: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=explanation, rich_help_panel="Filters")


def _read_filters(
    config: Config,
    /,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TEXT]...", help="Words of the title, an id or a store address."),
    ] = None,
    kind: OfKind = None,
    country: Country = None,
    app_type: Annotated[str | None, _filter("TYPE", "game, dlc, demo, software, music...", "--type")] = None,
    tag: Annotated[list[str] | None, _filter("NAME", "Has this tag. Repeat it to ask for several.")] = None,
    genre: Annotated[list[str] | None, _filter("NAME", "Has this genre. May be repeated.")] = None,
    developer: Annotated[str | None, _filter("NAME", "A developer's name, or part of it.")] = None,
    publisher: Annotated[str | None, _filter("NAME", "A publisher's name, or part of it.")] = None,
    platform: Annotated[list[str] | None, _filter("OS", "windows, mac or linux. May be repeated.")] = None,
    min_price: Annotated[str | None, _filter("PRICE", "Costs at least this, such as 9.99.")] = None,
    max_price: Annotated[str | None, _filter("PRICE", "Costs at most this; 0 finds what is free.")] = None,
    min_discount: Annotated[int | None, _filter("PERCENT", "Is at least this much off.")] = None,
    min_reviews: Annotated[int | None, _filter("COUNT", "Has at least this many reviews.")] = None,
    min_rating: Annotated[int | None, _filter("PERCENT", "At least this share is positive.")] = None,
    released_from: Annotated[str | None, _filter("DATE", "In or after 2024, 2024-05 or 2024-05-17.")] = None,
    released_to: Annotated[str | None, _filter("DATE", "In or before this year, month or day.")] = None,
    active: Annotated[
        bool | None, _filter("", "Still in the store, or removed.", "--active/--inactive")
    ] = None,
) -> Filters:
    currency = currency_of(country_code(country) if country else config.country)
    return Filters(
        text=" ".join(words or ()),
        kind=kind,
        type=app_type,
        tags=tuple(tag or ()),
        genres=tuple(genre or ()),
        developer=developer,
        publisher=publisher,
        platforms=tuple(platform or ()),
        min_price=read_money(min_price, currency) if min_price else None,
        max_price=read_money(max_price, currency) if max_price else None,
        min_discount=min_discount,
        min_reviews=min_reviews,
        min_rating=min_rating,
        released_from=read_day(released_from) if released_from else None,
        released_to=read_day(released_to, last=True) if released_to else None,
        country=country,
        active=active,
    )


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Gives `command(data, filters, ...)` the filter options and `--demo` in place of those two."""
    shared = list(inspect.signature(_read_filters).parameters.values())[1:]
    own = list(inspect.signature(command).parameters.values())[2:]
    demo = inspect.Parameter("demo", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Demo)

    def run(*, demo: bool, **options: Any) -> None:
        filters = _read_filters(load_config(demo), **{each.name: options.pop(each.name) for each in shared})
        with open_data(demo) as data:
            command(data, filters, **options)

    # Typer reads a command's options from its signature.
    parameters = [*shared, *own, demo]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    run.__doc__ = command.__doc__
    return run
