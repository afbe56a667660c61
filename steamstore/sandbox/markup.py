"""What the sandbox's pages share. Class names follow the real store's, so that one parser reads both."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import date
from html import escape
from typing import NamedTuple
from urllib.parse import quote

from steamstore.sandbox import money
from steamstore.sandbox.models import Price, SandboxProduct
from steamstore.sandbox.store import Store

# Not strftime's, which follow the machine's locale.
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
PLATFORM_CLASSES = {"windows": "win", "mac": "mac", "linux": "linux"}


class Visit(NamedTuple):
    store: Store
    origin: str
    country: str

    def address(self, ware: SandboxProduct) -> str:
        slug = re.sub("[^A-Za-z0-9]+", "_", ware.title).strip("_")[:60] or "_"
        return f"{self.origin}/{ware.key}/{slug}/"

    def links(self, section: str, names: Iterable[str], attributes: str = "", separator: str = ", ") -> str:
        start = f'<a{attributes} href="{self.origin}/{section}'
        return separator.join(
            f'{start}/{quote(name, safe="")}/?snr=1_5_9">{escape(name)}</a>' for name in names
        )

    def spell_date(self, day: date) -> str:
        month = MONTHS[day.month - 1]
        return f"{month} {day.day}, {day.year}" if self.country == "US" else f"{day.day} {month}, {day.year}"


def json_attribute(name: str, value: object) -> str:
    return f' {name}="{escape(json.dumps(value, separators=(",", ":")))}"'


def page(
    title: str,
    content: str,
    country: str,
    *,
    canonical: str = "",
    body_class: str = "",
    data: Mapping[str, object] | None = None,
) -> str:
    config = {"data-config": {"LANGUAGE": "english", "COUNTRY": country}, **(data or {})}
    link = f'<link rel="canonical" href="{canonical}">' if canonical else ""
    return f"""<!DOCTYPE html>
<html class="responsive" lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>{link}</head>
<body class="v6 {body_class} responsive_page">
<div id="global_header"><a href="/">Sandbox store</a> <a href="/search/">Search</a>
<a href="/login/">Sign in</a> <a href="/cart/">Cart</a></div>
<div id="application_config"{"".join(json_attribute(*pair) for pair in config.items())}></div>
<div class="responsive_page_template_content">{content}</div>
<div id="footer"><div class="footer_content">Every product here is invented.
<a href="/legal/">Legal</a></div></div>
</body></html>
"""


def error_page(message: str, country: str) -> str:
    box = f'<div id="error_box">The request failed:<br><span class="error">{escape(message)}</span></div>'
    return page("Site Error", f'<h2 class="pageheader">Oops, sorry!</h2>{box}', country)


def identity(ware: SandboxProduct) -> str:
    kind, number = ware.key
    name = {"app": "appid", "sub": "packageid", "bundle": "bundleid"}[kind]
    held = ",".join(str(key.id) for key in ware.contents)
    apps = f' data-ds-appid="{held}"' if name == "packageid" else ""
    return f'data-ds-{name}="{number}"{apps} data-ds-itemkey="{kind.title()}_{number}"'


def platform_icons(ware: SandboxProduct) -> str:
    return "".join(f'<span class="platform_img {PLATFORM_CLASSES[name]}"></span>' for name in ware.platforms)


def discount_block(price: Price, css_class: str, *, standing: int = 0, struck: int | None = None) -> str:
    """`struck` is the price shown crossed out, if not the regular one."""
    struck = price.regular if struck is None else struck
    badges = f'<div class="bundle_base_discount">-{standing}%</div>' if standing else ""
    before = ""
    if price.final < price.regular:
        badges += f'<div class="discount_pct">-{money.percent_off(struck, price.final)}%</div>'
        before = f'<div class="discount_original_price">{money.spell(struck, price.currency)}</div>'
    return (
        f'<div class="discount_block {css_class}{"" if before else " no_discount"}"'
        f' data-price-final="{price.final}" data-bundlediscount="{standing}">{badges}'
        f'<div class="discount_prices">{before}'
        f'<div class="discount_final_price">{money.spell(price.final, price.currency)}</div></div></div>'
    )


def tab_item(visit: Visit, ware: SandboxProduct) -> str:
    price = visit.store.price(ware.key, visit.country)
    return (
        f'<div class="tab_item" {identity(ware)}>'
        f'<a class="tab_item_overlay" href="{visit.address(ware)}?snr=1_4_4">'
        f'<div class="tab_item_name">{escape(ware.title)}</div></a>'
        f"{discount_block(price, 'tab_item_discount') if price else ''}</div>\n"
    )
