"""The options that the data commands share, and the database that they open."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, BinaryIO, get_args

import typer

from steamstore.catalogue.currencies import CURRENCY_HELP, shown_currency
from steamstore.catalogue.exports.output import replacing
from steamstore.catalogue.search import (
    FILTERS,
    MAX_PER_PAGE,
    Sort,
    default_country,
    is_empty,
    read_filters,
    unknown_names,
)
from steamstore.catalogue.search.filter_values import Flag, Switch
from steamstore.catalogue.search.filters import Filter
from steamstore.cli.printing import note
from steamstore.config import Config, demo_overrides
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.storage.database import Database

_BY_NAME = inspect.Parameter.KEYWORD_ONLY

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Demo = Annotated[bool, typer.Option("--demo", help="Use the demo's data.")]
Country = Annotated[str | None, typer.Option(metavar="CC", help="Whose prices to use, such as US or DE.")]
Currency = Annotated[str | None, typer.Option(metavar="CODE", help=CURRENCY_HELP)]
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
        """The first configured country that has prices."""
        return self.database.read(default_country, self.config)

    def currency(self, chosen: str | None, as_json: bool) -> str | None:
        """A table is converted by default, and JSON only when asked."""
        return chosen if as_json else self.database.read(shown_currency, self.config, chosen)

    def output_file(self, path: Path) -> AbstractContextManager[BinaryIO]:
        if path.resolve() == Path(self.database.engine.url.database or "").resolve():
            raise InputError(f"{path} is the database itself: choose another file")
        return replacing(path)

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


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Gives `command(data, filters, ...)` the filter options and `--demo` in place of those two.

    A command that has an argument of its own does not take the words of a title.
    """
    own = [each.replace(kind=_BY_NAME) for each in inspect.signature(command).parameters.values()][2:]
    has_argument = any(
        isinstance(mark, typer.models.ArgumentInfo) for each in own for mark in get_args(each.annotation)
    )
    shared = [_option(each) for each in FILTERS if not (has_argument and each.name == "text")]
    demo = inspect.Parameter("demo", _BY_NAME, default=False, annotation=Demo)

    def run(*, demo: bool, **options: Any) -> None:
        typed = {each.name: options.pop(each.name) for each in shared}
        typed["q"] = " ".join(typed.get("q") or ())
        with open_data(demo) as data:
            filters = read_filters(typed, data.usual_country or data.config.country)
            for sentence in data.database.read(unknown_names, filters):
                note(sentence)
            command(data, filters, **options)

    # Typer reads a command's options from its signature.
    parameters = [*shared, *own, demo]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    run.__doc__ = command.__doc__
    return run


def _option(declared: Filter) -> inspect.Parameter:
    """The filter as a parameter that Typer reads. Values stay text, for `read_filters` to check."""
    value, flag = declared.value, f"--{declared.parameter}"
    if isinstance(value, Switch) and not isinstance(value, Flag):
        flag += f"/--{value.opposite or f'no_{declared.parameter}'}"
    if declared.name == "text":
        annotation: Any = Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help=declared.help)]
    else:
        is_switch = isinstance(value, Switch)
        option = typer.Option(
            flag.replace("_", "-"),
            metavar="" if is_switch else value.metavar,
            help=declared.full_help,
            rich_help_panel="Filters",
        )
        annotation = Annotated[(bool if is_switch else list[str] if declared.repeats else str) | None, option]
    return inspect.Parameter(declared.parameter, _BY_NAME, default=None, annotation=annotation)
