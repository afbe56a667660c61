"""What the sandbox's pages share. Class names follow the real store's, so that one parser reads both."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import date
from html import escape
from typing import NamedTuple
from urllib.parse import quote

from steamstore.sandbox import money
from steamstore.sandbox.models import Price, Reviews, SandboxProduct
from steamstore.sandbox.store import Store

# Not strftime's, which follow the machine's locale.
_MONTH_NAMES = "January February March April May June July August September October November December"
MONTH_NAMES = tuple(_MONTH_NAMES.split())
MONTHS = tuple(name[:3] for name in MONTH_NAMES)
PLATFORM_CLASSES = {"windows": "win", "mac": "mac", "linux": "linux"}


class Visit(NamedTuple):
    store: Store
    origin: str
    country: str

    def address(self, product: SandboxProduct) -> str:
        slug = re.sub("[^A-Za-z0-9]+", "_", product.title).strip("_")[:60] or "_"
        return f"{self.origin}/{product.key}/{slug}/"

    def links(self, section: str, names: Iterable[str], attributes: str = "", separator: str = ", ") -> str:
        start = f'<a{attributes} href="{self.origin}/{section}'
        return separator.join(
            f'{start}/{quote(name, safe="")}/?snr=1_5_9">{escape(name)}</a>' for name in names
        )

    def spell_date(self, day: date) -> str:
        month = MONTHS[day.month - 1]
        return f"{month} {day.day}, {day.year}" if self.country == "US" else f"{day.day} {month}, {day.year}"

    def spell_day(self, day: date) -> str:
        """With no year, as a sale's end is given."""
        month = MONTH_NAMES[day.month - 1]
        return f"{month} {day.day}" if self.country == "US" else f"{day.day} {month}"

    def release_text(self, product: SandboxProduct) -> str:
        if released := self.store.release_date(product.key):
            return self.spell_date(released)
        return "Coming soon" if product.is_app else ""


def review_verdict(reviews: Reviews) -> str:
    return f"{reviews.percent}% of the {reviews.total:,} user reviews for this game are positive."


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


def identity(product: SandboxProduct) -> str:
    kind, number = product.key
    name = {"app": "appid", "sub": "packageid", "bundle": "bundleid"}[kind]
    held = ",".join(str(key.id) for key in product.contents)
    apps = f' data-ds-appid="{held}"' if name == "packageid" else ""
    return f'data-ds-{name}="{number}"{apps} data-ds-itemkey="{kind.title()}_{number}"'


def platform_icons(product: SandboxProduct) -> str:
    return "".join(
        f'<span class="platform_img {PLATFORM_CLASSES[name]}"></span>' for name in product.platforms
    )


def discount_block(price: Price, css_class: str, *, standing: int = 0, struck: int | None = None) -> str:
    """`struck` is the price shown crossed out, if not the regular one."""
    struck = price.regular if struck is None else struck
    percent = money.percent_off(struck, price.final)
    badges = f'<div class="bundle_base_discount">-{standing}%</div>' if standing else ""
    before = ""
    # A search row strikes out the sum of a bundle's parts even when there is no sale.
    if price.is_discounted or (standing and css_class == "search_discount_block"):
        badges += f'<div class="discount_pct">-{percent}%</div>'
        before = f'<div class="discount_original_price">{money.spell(struck, price.currency)}</div>'
    return (
        f'<div class="discount_block {css_class}{"" if price.is_discounted else " no_discount"}"'
        f' data-price-final="{price.final}" data-bundlediscount="{standing}" data-discount="{percent}">'
        f'{badges}<div class="discount_prices">{before}{_final_price(price)}</div></div>'
    )


def shows_sale_icon(product: SandboxProduct, price: Price) -> bool:
    return product.sale_icon_in_eu and price.currency == "EUR" and 0 < price.final < price.regular


def price_block(product: SandboxProduct, price: Price, css_class: str) -> str:
    """An app's or a sub's `discount_block`, or the icon that replaces it in the EU."""
    if not shows_sale_icon(product, price):
        return discount_block(price, css_class)
    return (
        f'<div class="discount_block {css_class}" data-price-final="{price.final}" data-bundlediscount="0"'
        f' data-discount="{money.percent_off(price.regular, price.final)}"><div class="discount_icon"></div>'
        f'<div class="discount_prices generic_discount">{_final_price(price)}</div></div>'
    )


def tab_item(visit: Visit, product: SandboxProduct) -> str:
    price = visit.store.price(product.key, visit.country)
    return (
        f'<div class="tab_item" {identity(product)}>'
        f'<a class="tab_item_overlay" href="{visit.address(product)}?snr=1_4_4">'
        f'<div class="tab_item_name">{escape(product.title)}</div></a>'
        f"{discount_block(price, 'tab_item_discount') if price else ''}</div>\n"
    )


def _final_price(price: Price) -> str:
    return f'<div class="discount_final_price">{money.spell(price.final, price.currency)}</div>'
