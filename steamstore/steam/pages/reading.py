"""The entry point for reading a page: tells a product from a gate or an error, and calls its parser."""

import re
from datetime import datetime
from urllib.parse import unquote

from steamstore.errors import ShapeError
from steamstore.items import Kind, Outcome, Product, ProductKey, Reading
from steamstore.steam.addresses import product_key, read_id
from steamstore.steam.countries import COUNTRIES, PRICE_REGIONS, currencies_of, currency_of
from steamstore.steam.dates import read_timestamp
from steamstore.steam.document import Document, Node, attribute, text_of
from steamstore.steam.pages.app import read_app, unread_fields
from steamstore.steam.pages.package import read_package
from steamstore.steam.pages.purchase import read_purchase_area
from steamstore.text import fold

# One box serves for every error, so only its words tell them apart. Other wording is retried.
_REGION = re.compile(
    r"\bregi[oau]|your country|bolge|alueel|omrade|oblasti|wilayah|khu vuc|регион|регіон|περιοχ|ภูมิภาค"
    r"|地区|地區|地域|お住まいの国|지역"
)
_LOGIN = re.compile(
    r"\b(?:log|sign)(?:ged|ed)?[ -]?in\b|anmelden|angemeldet|einloggen|connecter|connecte\b"
    r"|iniciar (?:la )?ses|accedere|l.?accesso|zalogow|inloggen|aanmelden|giris yap"
    r"|воити|воидите|увіити|登录|登入|ログイン|サインイン|로그인"
)
_AGE_GATE = "#app_agegate, #agegate_box, .agegate_birthday_selector, .agegate_text_container, #agecheck_form"
_WAY_THROUGH = "select, form, [onclick*=ViewProductPage], [onclick*=HideAgeGate], #view_product_page_btn"
_LOGIN_FORM = "[data-featuretarget=login], .loginbox"
_MAX_REASON_LENGTH = 200

_COUNTRY = re.compile(r'"(?:COUNTRY|country_code)": ?"([A-Za-z]{2})"')
_SERVER_TIME = re.compile(rb"g_ServerTime = ([0-9]{1,12})")
_RETURN_ADDRESS = re.compile(r"[?&]redir=/?([^&]+)")


def read_page(
    document: Document, *, country: str | None = None, fetched_at: datetime | None = None
) -> Reading:
    """Never raises: a page that cannot be understood is `unrecognized`, with the reason.

    `country` is the one that was asked for; with it, a price in another country's currency is refused.
    `fetched_at` gives the end of a sale its year. By default it is the time that the page gives.
    """
    if document.refusal or not document.source or document.source.isspace():
        return Reading(outcome=Outcome.UNRECOGNIZED, reason=document.refusal or "the page is empty")
    root = document.root
    served = served_country(document)
    address = attribute(root, "link[rel=canonical]", "href")
    address = address or attribute(root, 'meta[property="og:url"]', "content")
    key = product_key(address)
    try:
        if not document.is_whole():
            raise ShapeError("the page is cut short")
        page = root.css_first(".page_content_ctn")
        # Looking for a gate takes several walks of the tree, so skip it on an ordinary app page.
        if not (page and page.css_first(".apphub_AppName") and page.css_first(".glance_ctn")):
            if gate := _read_gate(root):
                key = key or _key_behind_gate(root)
                return Reading(outcome=gate[0], key=key, country=served, reason=gate[1])
            page = root
        key = key if address else _key_in_markup(root)
        if not key:
            raise ShapeError("the page is not a product's")
        fetched_at = fetched_at or served_at(document)
        unread: frozenset[str] = frozenset()
        if key.kind is Kind.APP:
            product = read_app(key, served or country, document, page, fetched_at)
            unread = unread_fields(product, document)
        else:
            product = read_package(key, served or country, root, page, fetched_at)
        if country:
            served = _checked_country(product, served)
        product.country = served
    except ShapeError as error:
        return Reading(outcome=Outcome.UNRECOGNIZED, key=key, country=served, reason=str(error))
    return Reading(outcome=Outcome.OK, key=key, country=served, product=product, unread=unread)


def served_at(document: Document) -> datetime | None:
    """The time by the store's own clock when it made the page."""
    match = _SERVER_TIME.search(document.source)
    return read_timestamp(int(match[1])) if match else None


def served_country(document: Document) -> str | None:
    """The country that the page says it was made for."""
    config = document.config
    for name in ("data-config", "data-userinfo") if config else ():
        if config and (match := _COUNTRY.search(config.attrs.sget(name))) and match[1].upper() in COUNTRIES:
            return match[1].upper()
    return None


def _read_gate(root: Node) -> tuple[Outcome, str] | None:
    """The outcome and reason, if the page is an error, an age gate or a login form."""
    if box := root.css_first("#error_box"):
        message = (text_of(box, ".error") or text_of(box, "#error_box"))[:_MAX_REASON_LENGTH]
        if _REGION.search(fold(message)):
            return Outcome.REGION_LOCKED, message
        if _LOGIN.search(fold(message)):
            return Outcome.LOGIN_REQUIRED, message
        return Outcome.STORE_ERROR, message or "the store reported an error"
    if gate := root.css_first(_AGE_GATE):
        if gate.css_first('a[href*="/login"]') and not gate.css_first(_WAY_THROUGH):
            return Outcome.LOGIN_REQUIRED, "the age gate asks for a login"
        return Outcome.AGE_GATE, "the page asks for the reader's age"
    if root.css_first(_LOGIN_FORM):
        return Outcome.LOGIN_REQUIRED, "the page is the login form"
    return None


def _checked_country(product: Product, served: str | None) -> str | None:
    """The country that the price belongs to. `product.country` is the one served, or else the one asked for.

    Only an old page names no country. If its currency is another region's, it was served for that region.
    """
    country, currency = product.country, product.currency
    if not (country and currency) or currency in currencies_of(country):
        return served
    owner = next((region for region in PRICE_REGIONS if currency_of(region) == currency), None)
    if served or not owner:
        raise ShapeError(f"the price is in {currency}, which is not the currency of {country}")
    return owner


def _key_behind_gate(root: Node) -> ProductKey | None:
    """An error page names its product only as the address to return to after a login."""
    match = _RETURN_ADDRESS.search(attribute(root, 'a[href*="/login"][href*="redir="]', "href"))
    return product_key(f"/{unquote(match[1])}") if match else None


def _key_in_markup(root: Node) -> ProductKey | None:
    """The identity of a page that has no canonical link."""
    if root.css_first(".apphub_AppName"):
        number = read_id(attribute(root, ".glance_tags[data-appid]", "data-appid"))
        number = number or read_id(attribute(root, "#review_appid", "value"))
        last_crumb = attribute(root, ".breadcrumbs a:last-of-type", "href")
        return ProductKey(Kind.APP, number) if number else product_key(last_crumb)
    if root.css_first("body.sub, .package_header, .bundle_package_item"):
        offers = read_purchase_area(root, "").offers
        return next((ProductKey(offer.kind, offer.id) for offer in offers if offer.kind and offer.id), None)
    return None
