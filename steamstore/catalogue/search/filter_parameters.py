"""Filters to and from plain query parameters: the form that addresses, options and saved searches have."""

from collections.abc import Iterable, Mapping
from typing import Any

from steamstore.catalogue.search.filter_declaration import Filter
from steamstore.catalogue.search.filter_values import Number
from steamstore.catalogue.search.filters import FILTERS, Filters
from steamstore.config import read_words
from steamstore.errors import InputError
from steamstore.steam.countries import country_code, currency_of
from steamstore.text import did_you_mean

_BY_PARAMETER = {each.parameter: each for each in FILTERS}


def read_filters(parameters: Mapping[str, object] | Iterable[tuple[str, object]], country: str) -> Filters:
    """Reads `{"tag": ["Co-op", "RPG"], "max_price": "9.99"}`, or the pairs of a query string.

    A price is in the currency of the parameter `country`, or else of the `country` given here. None and
    blank text mean no condition, and an unknown name is refused.
    """
    typed: dict[str, list[str]] = {}
    for name, given in parameters.items() if isinstance(parameters, Mapping) else parameters:
        if name not in _BY_PARAMETER:
            raise InputError(f"{name[:40]!r} is not a filter{did_you_mean(name, _BY_PARAMETER)}")
        values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        for value in values:
            if value is not None and (text := str(value).strip()):
                typed.setdefault(name, []).append(text)
    currency = currency_of(country_code(typed.get("country", [country])[-1]))
    declared = {name: _BY_PARAMETER[name] for name in typed}
    return Filters(**{each.name: _read(each, typed[name], currency) for name, each in declared.items()})


def write_filters(filters: Filters) -> list[tuple[str, str]]:
    """The pairs that `read_filters` reads back. Equal filters give equal pairs."""
    return [
        (declared.parameter, declared.value.write(value))
        for declared, given in filters.given()
        for value in (given if declared.repeats else [given])
    ]


def _read(declared: Filter, texts: list[str], currency: str) -> Any:
    if not declared.repeats:
        return declared.value.read(texts[-1], currency)
    if isinstance(declared.value, Number):
        # A list of nothing but separators is refused as typed, or it would match everything.
        texts = read_words(texts) or texts
    return tuple(declared.value.read(text, currency) for text in texts)
