"""What the declaration of one filter says. `filters` has the declarations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from steamstore.catalogue.search.filter_values import ChoiceValue, Value
from steamstore.catalogue.search.parts import Part, Scope
from steamstore.errors import InputError

MAX_NAMES = 20

Where = Callable[[Scope, Any], Part | list[Part]]


class About(Enum):
    """What a filter's condition is on."""

    PRODUCT = auto()
    APP = auto()
    """Bundles and subs never match."""
    PRICE = auto()


class Repeats(Enum):
    """How several values of one filter combine."""

    ALL = auto()
    """Each value makes a condition of its own."""
    ANY = auto()
    """The values make one condition together."""


@dataclass(frozen=True, kw_only=True)
class Filter:
    name: str
    """The attribute of `Filters`."""
    parameter: str
    """Its name in a query string and, with dashes, on the command line."""
    label: str
    help: str
    value: Value
    where: Where | None
    """Makes the SQL condition from a value."""
    about: About
    repeats: Repeats | None
    most_values: int
    default: Any
    """The value that means no condition."""

    @property
    def full_help(self) -> str:
        choices = f" One of {', '.join(self.value.choices)}." if isinstance(self.value, ChoiceValue) else ""
        return self.help + choices + (" May be repeated." if self.repeats else "")

    def check(self, given: Any) -> Any:
        """The value, or the tuple of values, in its standard form. Blank text counts as not given."""
        values = [each for each in (given if self.repeats else [given]) if not _is_blank(each)]
        checked = tuple(dict.fromkeys(map(self.value.check, values)))
        if len(checked) > self.most_values:
            raise InputError(f"{self.parameter} takes at most {self.most_values:,} values")
        return checked if self.repeats else next(iter(checked), self.default)


def declare(
    label: str,
    help: str,
    value: Value,
    where: Where | None = None,
    *,
    about: About = About.APP,
    parameter: str = "",
    repeats: Repeats | None = None,
    most_values: int = MAX_NAMES,
    default: Any = None,
) -> Any:
    """A field of `Filters`. The arguments are those of `Filter`; `parameter` defaults to the field's name."""
    declared = {"label": label, "help": help, "value": value, "where": where, "about": about}
    declared |= {"parameter": parameter, "repeats": repeats, "most_values": most_values}
    return field(default=() if repeats else default, metadata=declared)


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
