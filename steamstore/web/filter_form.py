"""How the filter form lays out the declared filters. A new filter appears under "More filters"."""

from dataclasses import dataclass
from typing import Any

from steamstore.storage.queries import FILTERS, SUGGESTED
from steamstore.storage.queries.filter_declaration import Filter
from steamstore.web.parameters import FilterFields

PRICE_PARAMETERS = tuple(each.parameter for each in FILTERS if each.value.widget == "price")

_COMMON = {"q", "kind", "type", "platform", "tag", "min_rating", "min_reviews", "min_discount"}
_COMMON |= {*PRICE_PARAMETERS, "at_lowest", "giveaway"}
# The country has its own switch, and a list of ids is for scripts.
_WITHOUT_FIELD = {"country", "ids"}


@dataclass(frozen=True)
class FormField:
    declared: Filter
    values: list[Any]
    """Those in use, as they were typed."""

    @property
    def is_common(self) -> bool:
        return self.declared.parameter in _COMMON

    @property
    def has_suggestions(self) -> bool:
        return self.declared.parameter in SUGGESTED


def form_fields(asked: FilterFields, *left_out: str) -> list[FormField]:
    shown = type(asked).model_fields.keys() - _WITHOUT_FIELD - set(left_out)
    return [FormField(each, _in_use(each, asked)) for each in FILTERS if each.parameter in shown]


def _in_use(declared: Filter, asked: FilterFields) -> list[Any]:
    value = getattr(asked, declared.parameter)
    if declared.repeats:
        return list(value)
    return [] if value == declared.default else [value]
