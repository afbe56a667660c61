"""Renders the Jinja templates, and gives them their filters, links and form fields."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from steamstore import __version__
from steamstore.catalogue.analysis.market.spreads import format_share
from steamstore.catalogue.currencies import rates_note
from steamstore.catalogue.search import FILTERS, SUGGESTED, Sort
from steamstore.catalogue.search.filter_values import PriceValue
from steamstore.catalogue.search.filters import Filter
from steamstore.money import format_converted, format_money
from steamstore.steam.countries import COUNTRIES, country_name, currency_of
from steamstore.steam.languages import language_name
from steamstore.text import printable
from steamstore.web import wording
from steamstore.web.access import FEED_KEY_PARAMETER, feed_key
from steamstore.web.assets import banner_address, is_web_address, static_address
from steamstore.web.parameters import FilterFields

PRICE_PARAMETERS = tuple(each.parameter for each in FILTERS if each.value.widget == "price")

_COMMON = {
    "q", "kind", "type", "platform", "tag", "main_tag", "min_rating", "min_reviews", "min_discount",
    "at_lowest", "giveaway", "watched", *PRICE_PARAMETERS,
}  # fmt: skip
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


class PageLinks:
    """Addresses that keep the country and the currency that the reader chose."""

    def __init__(self, request: Request, *, keeps_currency: bool = True) -> None:
        self.query = request.query_params
        self._token: str = request.app.state.config.token
        self.path = quote(request.scope["path"])
        self.section = "/" + self.path.lstrip("/").partition("/")[0]
        chosen = self.query.get("country", "").upper()
        self.country = chosen if chosen in COUNTRIES else None
        self.currency = self.query.get("currency") if keeps_currency else None

    def to(self, path: str, **parameters: object) -> str:
        return _address(
            path, list(({"country": self.country, "currency": self.currency} | parameters).items())
        )

    def here(self, **changes: object) -> str:
        """This page with some parameters set, or dropped by None. Any change leads to the first page."""
        kept = [pair for pair in self.query.multi_items() if pair[0] not in {"page", *changes}]
        return _address(self.path, [*kept, *changes.items()])

    def without(self, name: str, value: str | None = None) -> str:
        """This page without a parameter, or without one of its values."""
        others = [each for each in self.query.getlist(name) if value not in (None, each)]
        return self.here(**{name: others})

    def in_country(self, country: str, current: str) -> str:
        """This page in another country. A price limit is dropped if it was typed in another currency."""
        dropped = PRICE_PARAMETERS if currency_of(country) != currency_of(current) else ()
        return self.here(country=country, **dict.fromkeys(dropped))

    def with_filters(self, path: str, **changes: object) -> str:
        """Another page with this one's filters, but not its order or page number."""
        dropped = {"page", "per_page", "sort", "reverse", *changes}
        kept = [pair for pair in self.query.multi_items() if pair[0] not in dropped]
        return _address(path, [*kept, *changes.items()])

    def atom(self, path: str, **changes: object) -> str:
        """The Atom feed at `path` with this page's filters, and with the feed key if the server needs one."""
        return self.with_filters(
            path, **changes, **{FEED_KEY_PARAMETER: self._token and feed_key(self._token)}
        )


def render(request: Request, template: str, status_code: int = 200, /, **values: Any) -> HTMLResponse:
    state = request.app.state
    # The currency may be what was refused, and then every link would lead to the same refusal.
    links = PageLinks(request, keeps_currency=status_code < 400)
    common = {"links": links, "has_token": bool(state.config.token), "is_demo": state.is_demo}
    common |= {"additions": state.additions, "now": state.config.clock.now()}
    return HTMLResponse(render_text(template, **common | values), status_code)


def render_text(template: str, /, **values: Any) -> str:
    return _templates.get_template(template).render(values)


def go_to(target: str) -> RedirectResponse:
    """Sends the browser on to a page of this server, whatever a form asked for."""
    is_local = target.startswith("/") and not target.startswith("//")
    return RedirectResponse(target if is_local else "/", 303)


def _address(path: str, pairs: list[tuple[str, object]]) -> str:
    query = urlencode([(name, value) for name, value in pairs if value not in (None, "")], doseq=True)
    return f"{path}?{query}" if query else path


def _as_text(value: object) -> object:
    """Escaping stops markup. This stops control characters, which could reorder the text around them."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_templates = Environment(
    loader=PackageLoader("steamstore.web"),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(form_fields=form_fields, sorts=Sort, static=static_address, version=__version__)
_templates.tests.update(web_address=is_web_address)
_templates.filters.update(
    banner_address=banner_address,
    clock_time=wording.clock_time,
    converted=format_converted,
    counted=wording.counted,
    country_name=country_name,
    currency_of=currency_of,
    day=wording.day,
    duration=wording.duration,
    label=wording.label,
    language_name=language_name,
    moment=wording.moment,
    money=format_money,
    number=wording.number,
    price=wording.price,
    rates_note=rates_note,
    release=wording.release,
    share=format_share,
    typed_price=PriceValue().write,
    zip=zip,
)
