"""Reads a page's purchase area: an offer for each block, with its prices and the end of its sale."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta

from steamstore.items import Kind, Offer, ProductKey
from steamstore.steam.addresses import read_id
from steamstore.steam.dates import STORE_ZONE, read_date, read_day_of_year, read_timestamp
from steamstore.steam.document import Node, attribute, text_of, tidy, whole_attribute
from steamstore.steam.headline import (
    BundleTerms,
    is_namesake,
    is_trial,
    offer_name,
    terms_from_parts,
    terms_from_total,
)
from steamstore.steam.money import WrittenPrice, likely_regular_price, read_amount, read_price, says_free

_COUNTDOWN = re.compile(r"InitDailyDealTimer\([^,]{0,80},\s*([0-9]{1,12})")
_SALE_SENTENCE = ".game_purchase_discount_countdown"
_GIVEAWAY_SENTENCE = f"{_SALE_SENTENCE}, .game_purchase_discount_quantity"
_CLOCK = re.compile(r"(?i)@\s*([01]?[0-9]|2[0-3])[:.h]([0-5][0-9])\s*([ap]m)?")
_USUAL_END = time(10)
# A page can show a sale for a while after its end. That does not put the end in the next year.
_GRACE = timedelta(days=2)
_LONGEST_SALE = timedelta(days=182)

MAX_OFFERS = 1000

_TRIALS = frozenset({"demo_above_purchase", "free_weekend", "master_sub_trial"})
_CART_CALL = re.compile(r"(?i)add(bundle)?tocart\(\s*([0-9]+)")
_OPTION_CALL = re.compile(r",\s*([0-9]+)\s*[,)]")
_PERCENT = re.compile(r"[0-9]{1,3}")
SALE_ICON = ".generic_discount, .discount_icon"


def read_end_sentence(text: str, fetched_at: datetime) -> datetime | None:
    """`Offer ends 5 July` is 10:00 in Los Angeles on the first such day after the fetch, here as UTC.

    A day more than half a year ahead is one that has passed, and then the end is unknown.
    """
    clock = _CLOCK.search(text)
    words = text[: clock.start()] if clock else text
    if not (found := read_day_of_year(words)):
        return None
    dated = read_date(words)
    for year in [dated.year] if dated else range(fetched_at.year - 1, fetched_at.year + 2):
        try:
            local = datetime.combine(datetime(year, *found), _time(clock), STORE_ZONE)
            end = local.astimezone(UTC).replace(tzinfo=None)
        except (OverflowError, ValueError):
            continue
        if fetched_at - end <= _GRACE:
            return end if dated or end - fetched_at <= _LONGEST_SALE else None
    return None


@dataclass(slots=True)
class PurchaseArea:
    offers: list[Offer] = field(default_factory=list)
    """An offer whose price could not be read has none."""
    side_offers: list[Offer] = field(default_factory=list)
    bundle_terms: dict[int | None, BundleTerms] = field(default_factory=dict)
    sample: WrittenPrice | None = None
    """A price as it was written, to tell the currency by."""
    is_free: bool = False
    """A block hands the product out for nothing."""
    has_blocks: bool = False
    has_unpriced_block: bool = False
    """A block, other than a trial, neither sells anything nor says that it is free."""
    country: str | None = None
    """This and `fetched_at` are inputs: they settle the currency and the year of a sale's end."""
    fetched_at: datetime | None = None


def read_purchase_area(
    scope: Node, title: str, country: str | None = None, fetched_at: datetime | None = None
) -> PurchaseArea:
    area = PurchaseArea(country=country, fetched_at=fetched_at)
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
    # Where the app itself is sold, a free licence under another name is for something less.
    licences = [offer for offer in area.offers if offer.price_regular == 0]
    if licences and not any(is_namesake(offer, title) for offer in licences):
        area.is_free &= not any(offer.price_regular and is_namesake(offer, title) for offer in area.offers)
    return area


def _read_sale_end(block: Node, fetched_at: datetime | None, *, is_giveaway: bool) -> datetime | None:
    if countdown := _COUNTDOWN.search(text_of(block, "script")):
        return read_timestamp(int(countdown[1]))
    sentence = text_of(block, _GIVEAWAY_SENTENCE if is_giveaway else _SALE_SENTENCE)
    return read_end_sentence(sentence, fetched_at) if fetched_at else None


def _time(clock: re.Match[str] | None) -> time:
    """Only a giveaway states its hour."""
    if not clock:
        return _USUAL_END
    hour, half = int(clock[1]), (clock[3] or "").lower()
    return time(hour % 12 + 12 * (half == "pm") if half else hour, int(clock[2]))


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
    discount = action.css_first(".discount_block")
    exact = whole_attribute(discount or tag, "data-price-final")
    # Older pages have the price only as text.
    listed = shown.amount if shown and not exact else exact
    final = 0 if is_given_away else listed
    if not final and not struck and (final == 0 or _is_free(block, text)):
        if is_trial(_heading(block), title):
            return
        area.is_free = True
        final = 0
    if not key and not final and not struck:
        area.has_unpriced_block |= final is None and not block.css_first(".game_pt_note")
        return

    area.sample = area.sample or shown or read_price(struck)
    offer = Offer(name=offer_name(_heading(block), title))
    offer.kind, offer.id = key or (None, None)
    area.offers.append(offer)
    if final is None:
        return
    if offer.kind is Kind.BUNDLE:
        offer.standing_discount = standing = _standing_discount(action, discount)
        terms = area.bundle_terms[offer.id] = _bundle_terms(area, block, standing, struck, final)
        regular, offer.regular_margin = terms.price_regular, terms.regular_margin
    elif struck:
        regular = read_amount(struck)
    elif final and (percent_off or whole_attribute(discount, "data-discount") or action.css_first(SALE_ICON)):
        regular, offer.regular_margin = _unstruck_regular_price(block, discount, final)
    else:
        regular = final
    if regular is not None:
        offer.price_final, offer.price_regular = final, max(regular, final)
        offer.is_free_to_keep = final == 0 < regular
        if regular > final:
            offer.sale_ends_at = _read_sale_end(block, area.fetched_at, is_giveaway=offer.is_free_to_keep)


def _standing_discount(action: Node, discount: Node | None) -> int:
    """A sale that shows an icon has the percentage only in an attribute."""
    stated = whole_attribute(discount, "data-bundlediscount") or 0
    return _percent(action, ".bundle_base_discount") or min(stated, 100)


def _unstruck_regular_price(block: Node, discount: Node | None, final: int) -> tuple[int | None, int]:
    """Some sales in the EU show an icon and no struck price. Gives the regular price and its margin."""
    if (stated := read_amount(text_of(block, ".normal_price"))) and stated > final:
        return stated, 0
    return likely_regular_price(final, whole_attribute(discount, "data-discount") or 0) or (None, 0)


def _is_free(block: Node, price_text: str) -> bool:
    launcher = block.css_first('a[href*="steam://run/"], form[action*=addfreelicense]')
    return bool(launcher or says_free(price_text))


def _percent(scope: Node, selector: str) -> int | None:
    match = _PERCENT.search(text_of(scope, selector))
    return min(int(match[0]), 100) if match else None


def _bundle_terms(area: PurchaseArea, block: Node, standing: int, struck: str, final: int) -> BundleTerms:
    """From the list of the bundle's parts where the page has one, or else from the prices shown."""
    name = "data-ds-bundle-data"
    data = block.attrs.sget(name) or (block.parent or block).attrs.sget(name)
    currency = area.sample.currency(area.country) if area.sample else None
    if terms := terms_from_parts(data, standing, final, currency):
        return terms
    if struck:
        total = read_amount(struck)
        return terms_from_total(total, standing, final, currency) if total else BundleTerms()
    regular = read_amount(text_of(block, ".normal_price")) if block.css_first(SALE_ICON) else final
    return BundleTerms(price_regular=regular)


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
