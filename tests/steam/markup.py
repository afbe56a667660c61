"""Small pages in the store's markup, about invented products."""

import json
from html import escape

from steamstore.steam.document import parse_html
from steamstore.steam.pages.reading import read_page

STORE = "https://store.steampowered.com"
TITLE = "Moss Garden"


def page(content, *, address="", country="US", head=""):
    canonical = f'<link rel="canonical" href="{STORE}{address}">' if address else ""
    config = escape(json.dumps({"COUNTRY": country}))
    return (
        f"<!DOCTYPE html><html><head><title>A page</title>{canonical}{head}</head><body>"
        f'<div id="application_config" data-config="{config}"></div>'
        f'<div class="page_content_ctn">{content}</div></body></html>'
    )


def app(*blocks, stated=None, currency="USD", title=TITLE, top="", glance="", column="", main="", **options):
    schema = f'<meta itemprop="priceCurrency" content="{currency}"><meta itemprop="price" content="{stated}">'
    return page(
        f'{"" if stated is None else schema}{top}<div class="apphub_AppName">{escape(title)}</div>'
        f'<div class="glance_ctn">{glance}</div><div class="game_meta_data">{column}</div>'
        f'<div class="game_description_column">'
        f'<div id="game_area_purchase">{"".join(blocks)}</div>{main}</div>',
        **{"address": "/app/10/Moss_Garden/", **options},
    )


def package(address, *parts, **options):
    return page(f'<h2 class="pageheader">Garden Set</h2>{"".join(parts)}', address=address, **options)


def block(heading, price="", *, sub=None, bundle=None, css="", extra="", wrapper=""):
    name, number = ("bundleid", bundle) if bundle else ("subid", sub)
    form = f'<form action="/cart/"><input name="{name}" value="{number}"></form>' if number else ""
    return (
        f'<div class="game_area_purchase_game_wrapper" {wrapper}><div class="game_area_purchase_game {css}">'
        f'{form}<h2 class="title">{heading}</h2>{extra}'
        f'<div class="game_purchase_action">{price}</div></div></div>'
    )


def tag(text, exact=None):
    attribute = "" if exact is None else f'data-price-final="{exact}"'
    return f'<div class="game_purchase_price price" {attribute}>{text}</div>'


def sale(struck, final, *, exact=None, standing=None):
    attribute = "" if exact is None else f'data-price-final="{exact}"'
    return (
        f'<div class="discount_block" {attribute} data-bundlediscount="{standing or 0}">'
        + (f'<div class="bundle_base_discount">-{standing}%</div>' if standing else "")
        + ('<div class="discount_pct">-50%</div>' if struck else "")
        + (f'<div class="discount_original_price">{struck}</div>' if struck else "")
        + f'<div class="discount_final_price">{final}</div></div>'
    )


def sale_icon(final, percent):
    """A sale as the EU may see it: no percentage and no struck price."""
    return (
        f'<div class="discount_block" data-discount="{percent}"><div class="discount_icon"></div>'
        f'<div class="discount_prices generic_discount"><div class="discount_final_price">{final}</div>'
        "</div></div>"
    )


def row(price="", *, key="App_10", own=None, cells="", attributes=""):
    outer = "" if own is None else f'data-price-final="{own}"'
    return (
        f'<a class="search_result_row" data-ds-itemkey="{key}" {attributes}>'
        f'<span class="title">{TITLE}</span>{cells}'
        f'<div class="search_price_discount_combined" {outer}>{price}</div></a>'
    )


def dropdown(heading, entries):
    rows = "".join(
        f"<tr onclick=\"javascript:GamePurchaseDropdownSelectOption( 'x1', {sub}, false );\">"
        f'<td class="game_area_purchase_game_dropdown_menu_item_text">{text}</td></tr>'
        for sub, text in entries.items()
    )
    return block(heading, extra=f'<input name="subid" value=""><table>{rows}</table>')


def bundle_data(standing, *parts, together=False):
    """Each part is its regular and its present price."""
    items = [
        {
            "m_nBasePriceInCents": regular,
            "m_nFinalPriceInCents": final,
            "m_nFinalPriceWithBundleDiscount": final * (100 - standing) // 100,
        }
        for regular, final in parts
    ]
    facts = {"m_bMustPurchaseAsSet": int(together), "m_rgItems": items}
    return f'data-ds-bundle-data="{escape(json.dumps(facts))}"'


def read(html, **request):
    return read_page(parse_html(html.encode()), **request)


def product(html, **request):
    reading = read(html, **request)
    assert reading.product, reading.reason
    return reading.product


def prices(found):
    return found.price_final, found.price_regular, found.is_free
