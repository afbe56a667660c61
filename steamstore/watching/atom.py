"""Deals and changes as Atom (RFC 4287). Titles and summaries are of type `text`, and so never markup."""

import re
from dataclasses import dataclass
from datetime import datetime
from xml.etree.ElementTree import Element, SubElement, tostring

from steamstore.catalogue.search import Change, ChangeType, ProductSummary
from steamstore.items import UNKNOWN_TITLE, ProductKey
from steamstore.money import format_money
from steamstore.text import printable
from steamstore.watching.alerts import price_in_words, store_address

_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_CHANGE_WORDS = {
    ChangeType.NEW: "is new",
    ChangeType.REMOVED: "was removed from the store",
    ChangeType.RETURNED: "is back on the store",
}


@dataclass(frozen=True, slots=True)
class AtomEntry:
    key: ProductKey
    event: str
    """With the key and the time, it identifies the entry, so that a reader shows it once."""
    happened_at: datetime
    title: str
    summary: str


def deal_entry(deal: ProductSummary, now: datetime) -> AtomEntry:
    title = f"{deal.title} is {price_in_words(deal.price_now, deal.currency, deal.discount_now)}"
    facts = [f"It usually costs {format_money(deal.price_regular, deal.currency)} in {deal.country}."]
    if deal.is_lowest_now:
        facts.append("This is its lowest recorded price.")
    if deal.sale_ends_at:
        facts.append(f"The sale ends {deal.sale_ends_at:%Y-%m-%d %H:%M} UTC.")
    if deal.review_percent is not None and deal.review_count:
        facts.append(f"{deal.review_percent}% of {deal.review_count_text} reviews are positive.")
    if deal.price_days_old:
        facts.append(f"The price was last seen {deal.price_days_old} days ago.")
    return AtomEntry(deal.key, f"deal:{deal.country}", deal.price_since or now, title, " ".join(facts))


def change_entry(change: Change) -> AtomEntry:
    key = ProductKey(change.kind, change.id)
    name = key if change.title == UNKNOWN_TITLE else change.title
    if change.change is ChangeType.REPRICED:
        price = price_in_words(change.price_final, change.currency, change.discount_percent)
        title = f"{name} is {price} in {change.country}"
        summary = f"It was {price_in_words(change.earlier_final, change.earlier_currency)}."
    else:
        title = f"{name} {_CHANGE_WORDS.get(change.change, f'was {change.change}')}"
        summary = (
            f"From {change.before} to {change.after}." if change.before and change.after else f"{title}."
        )
    return AtomEntry(key, f"{change.change}:{change.country or ''}", change.happened_at, title, summary)


def write_atom(title: str, page_url: str, entries: list[AtomEntry], now: datetime) -> bytes:
    """`page_url` is the page that lists the same, and also the Atom feed's id."""
    root = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _describe(root, page_url, title, page_url, max((each.happened_at for each in entries), default=now))
    SubElement(SubElement(root, "author"), "name").text = "steamstore"
    for each in entries:
        entry = SubElement(root, "entry")
        identity = f"urn:steamstore:{each.key}:{each.event}:{each.happened_at.isoformat()}"
        _describe(entry, identity, each.title, store_address(each.key), each.happened_at)
        _add_text(entry, "summary", each.summary)
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _describe(parent: Element, identity: str, title: str, url: str, updated: datetime) -> None:
    SubElement(parent, "id").text = identity
    _add_text(parent, "title", title)
    SubElement(parent, "link", rel="alternate", href=url)
    SubElement(parent, "updated").text = f"{updated.isoformat()}Z"


def _add_text(parent: Element, name: str, text: str) -> None:
    SubElement(parent, name, type="text").text = _NOT_IN_XML.sub("\ufffd", printable(text))
