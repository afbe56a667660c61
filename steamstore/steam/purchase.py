"""The purchase area of a page: its blocks, read as offers."""

import re
from dataclasses import dataclass, field

from steamstore.items import Kind, Offer, ProductKey
from steamstore.steam.addresses import read_id
from steamstore.steam.dates import read_timestamp
from steamstore.steam.document import Node, attribute, json_object, text_of, tidy
from steamstore.steam.headline import offer_name
from steamstore.steam.money import (
    MAX_AMOUNT,
    Price,
    bundle_regular_price,
    less_percent,
    read_amount,
    read_price,
)

MAX_OFFERS = 1000

_TRIALS = frozenset({"demo_above_purchase", "free_weekend", "master_sub_trial"})
_CART_CALL = re.compile(r"(?i)add(bundle)?tocart\(\s*([0-9]+)")
_OPTION_CALL = re.compile(r",\s*([0-9]+)\s*[,)]")
_COUNTDOWN = re.compile(r"InitDailyDealTimer\([^,]{0,80},\s*([0-9]{1,12})")
_PERCENT = re.compile(r"[0-9]{1,3}")
_SAYS_FREE = re.compile(r"(?i)free|grat[iu]|kostenlos|бесплатно|免[费費]|無料|무료")


@dataclass(slots=True)
class BundleTerms:
    price_of_parts: int | None = None
    must_buy_together: bool | None = None
    app_ids: list[int] = field(default_factory=list)


@dataclass(slots=True)
class PurchaseArea:
    offers: list[Offer] = field(default_factory=list)
    """An offer whose price could not be read has none."""
    side_offers: list[Offer] = field(default_factory=list)
    bundle_terms: dict[int | None, BundleTerms] = field(default_factory=dict)
    sample: Price | None = None
    """A price as it was written, to tell the currency by."""
    is_free: bool = False
    """A block hands the product out for nothing."""
    has_blocks: bool = False
    has_unpriced_block: bool = False
    """A block, other than a trial, neither sells anything nor says that it is free."""


def read_purchase_area(scope: Node, title: str) -> PurchaseArea:
    area = PurchaseArea()
    seen: set[ProductKey] = set()
    for block in scope.css(".game_area_purchase_game")[:MAX_OFFERS]:
        area.has_blocks = True
        wrapper = block.parent or block
        classes = f"{block.attrs.sget('class')} {wrapper.attrs.sget('class')}".split()
        if not _TRIALS.isdisjoint(classes):
            continue
        key = _key_of(block)
        if not key and (options := block.css(".game_area_purchase_game_dropdown_menu_item_text")):
            _read_dropdown(area, seen, block, options)
        elif key not in seen:
            _read_block(area, key, block, title)
            seen.update([key] if key else [])
    return area


def _key_of(block: Node) -> ProductKey | None:
    for control in block.css("input"):
        name = control.attrs.get("name")
        if name in ("subid", "bundleid") and (number := read_id(control.attrs.get("value"))):
            return ProductKey(Kind.SUB if name == "subid" else Kind.BUNDLE, number)
    if number := read_id(block.attrs.get("data-ds-bundleid")):
        return ProductKey(Kind.BUNDLE, number)
    for link in block.css("a[href^=javascript]"):
        if (call := _CART_CALL.search(link.attrs.sget("href"))) and (number := read_id(call[2])):
            return ProductKey(Kind.BUNDLE if call[1] else Kind.SUB, number)
    return None


def _heading(block: Node) -> str:
    heading = block.css_first("h1, h2")
    # Labels such as BUNDLE are children of the heading.
    return (tidy(heading.text(deep=False)) or tidy(heading.text())) if heading else ""


def _read_block(area: PurchaseArea, key: ProductKey | None, block: Node, title: str) -> None:
    action = block.css_first(".game_purchase_action") or block
    tag = action.css_first(".discount_final_price") or action.css_first(".game_purchase_price")
    text = tidy(tag.text()) if tag else ""
    struck = text_of(action, ".discount_original_price")
    percent_off = _percent(action, ".discount_pct")
    shown = read_price(text)
    if shown and not (key or shown.has_known_sign):
        shown = None
    # During a giveaway the attribute may keep the usual price.
    is_given_away = shown.amount == 0 if shown else percent_off == 100
    final = 0 if is_given_away else _exact_price(action.css_first(".discount_block") or tag, shown)
    if not final and not struck and (final == 0 or _is_free(block, text)):
        area.is_free = True
        final = 0
    if not key and not final and not struck:
        area.has_unpriced_block |= final is None and not block.css_first(".game_pt_note")
        return

    area.sample = area.sample or shown or read_price(struck)
    offer = Offer(name=offer_name(_heading(block), title))
    offer.kind, offer.id = key or (None, None)
    regular = read_amount(struck) if struck else final
    if offer.kind is Kind.BUNDLE and final is not None:
        offer.standing_discount = _percent(action, ".bundle_base_discount") or 0
        regular, area.bundle_terms[offer.id] = _read_bundle(block, offer.standing_discount, regular, final)
    elif percent_off and not struck:
        regular = None
    if final is not None and regular is not None:
        offer.price_final, offer.price_regular = final, max(regular, final)
        offer.is_free_to_keep = final == 0 < regular
        if regular > final and (countdown := _COUNTDOWN.search(text_of(block, "script"))):
            offer.sale_ends_at = read_timestamp(int(countdown[1]))
    area.offers.append(offer)


def _exact_price(holder: Node | None, shown: Price | None) -> int | None:
    """The price in the attribute, which older pages lack, or else the one in the text."""
    digits = holder.attrs.sget("data-price-final") if holder else ""
    exact = int(digits) if digits.isdecimal() and len(digits) < len(str(MAX_AMOUNT)) else None
    return shown.amount if shown and not exact else exact


def _is_free(block: Node, price_text: str) -> bool:
    launcher = block.css_first('a[href*="steam://run/"], form[action*=addfreelicense]')
    return bool(launcher or _SAYS_FREE.search(price_text))


def _percent(scope: Node, selector: str) -> int | None:
    match = _PERCENT.search(text_of(scope, selector))
    return min(int(match[0]), 100) if match else None


def _read_bundle(
    block: Node, standing: int, struck: int | None, final: int
) -> tuple[int | None, BundleTerms]:
    """A bundle's regular price, from the list of its parts where the page has one."""
    name = "data-ds-bundle-data"
    facts = json_object(block.attrs.sget(name) or (block.parent or block).attrs.sget(name)) or {}
    try:
        parts = facts["m_rgItems"]
        bases = [int(part["m_nBasePriceInCents"] or 0) for part in parts]
        savings = sum(
            less_percent(base, standing) - int(part["m_nFinalPriceWithBundleDiscount"] or 0)
            for base, part in zip(bases, parts, strict=True)
            if base != int(part["m_nFinalPriceInCents"] or 0)
        )
        apps = [app for part in parts for app in part.get("m_rgIncludedAppIDs") or () if read_id(str(app))]
        if 0 < sum(bases) <= MAX_AMOUNT and 0 <= savings <= MAX_AMOUNT:
            together = bool(facts["m_bMustPurchaseAsSet"])
            return final + savings, BundleTerms(sum(bases), together, list(map(int, apps)))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        pass
    if struck is None or struck == final:
        return struck, BundleTerms()
    return bundle_regular_price(struck, standing, final), BundleTerms(struck)


def _read_dropdown(area: PurchaseArea, seen: set[ProductKey], block: Node, options: list[Node]) -> None:
    """Entries read `Name - $5.99` or `$14.99 / month`, with the struck price first during a sale."""
    for option in options[: max(MAX_OFFERS - len(area.offers), 0)]:
        call = _OPTION_CALL.search(attribute(option.parent or option, "tr", "onclick"))
        number = read_id(call[1] if call else option.attrs.sget("id").rpartition("_")[2])
        if not number or ProductKey(Kind.SUB, number) in seen:
            continue
        seen.add(ProductKey(Kind.SUB, number))
        struck = text_of(option, ".discount_original_price")
        name, _, terms = tidy(option.text()).rpartition(" - ")
        shown = read_price(terms.replace(struck, "", 1).partition(" / ")[0])
        offer = Offer(kind=Kind.SUB, id=number, name=name or f"{_heading(block)} ({terms})")
        if shown:
            offer.price_final, offer.price_regular = shown.amount, max(read_amount(struck) or 0, shown.amount)
        area.sample = area.sample or shown
        area.offers.append(offer)
        area.side_offers.append(offer)
