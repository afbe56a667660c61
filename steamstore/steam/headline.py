"""Chooses which offer is a product's price, and works out a bundle's regular price from its parts.

Pages and batch replies share these rules, so that the two agree.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from steamstore.items import Kind, Offer, Product
from steamstore.steam.addresses import read_id
from steamstore.steam.document import json_object
from steamstore.steam.money import (
    MAX_AMOUNT,
    WHOLE_UNIT_CURRENCIES,
    bundle_regular_price,
    less_percent,
    rounding_step,
)
from steamstore.text import fold

_VERB = re.compile(
    r"^(?:buy|pre-?purchase|pre-?order|get|comprar|precomprar|acheter|précommander|acquista|kup|köp|kjøp|køb"
    r"|osta|zakoupit|cumpără|beli|mua|купить|придбати|купуване на|αγορά|ซื้อ|购买|購買|预购|預購"
    r"|play|download|install|jugar a|jugar|jogar|jouer à|gioca a|играть в|开始游戏|玩):? "
    r"|(?: kaufen| vorbestellen| spielen| kopen| satın alı?n?| (?:meg)?vásárlása| 구매"
    r"| ?を(?:予約)?購入(?:する)?)$",
    re.I,
)
_SEVERAL_COPIES = re.compile(
    r"\b(?:[0-9]{1,2}|two|three|four|six)[ -]?(?:pack|copies)\b|[2-9双四]\s?人[包份]", re.I
)
_TRIAL = re.compile(
    r"\b(?:trial|demo|free (?:weekend|week|preview)|benchmark|playtest|beta|essai|prueba|prova|teste|probna"
    r"|deneme|проб\w+|демо\w*)\b|(?:test|probe|proef|demo)versi|试[玩用]|試[玩用]|体验版|體驗版|体験版|トライアル|체험판"
)
_PUNCTUATION = re.compile(r"\W+")


def offer_name(heading: str, title: str) -> str | None:
    """`Buy Portal` without the verb, unless the verb is the title's own."""
    return (heading if heading == title else _VERB.sub("", heading, count=1)) or None


def is_trial(name: str, title: str) -> bool:
    """Whether a free offer's name says that it is less than the app."""
    return bool(_TRIAL.search(fold(name).replace(fold(title), " ")))


def is_namesake(offer: Offer, title: str) -> bool:
    own = _letters(title)
    return _letters(offer.name or "") in (own, f"{own}standardedition")


def choose_headline(
    offers: Sequence[Offer],
    title: str,
    *,
    stated: Offer | None = None,
    suggested: Offer | None = None,
    side_offers: Sequence[Offer],
) -> Offer | None:
    """The offer of one copy of the app itself, or the nearest thing to it.

    `stated` is the offer at the price that a page gives as the app's. `suggested` is a batch reply's
    best option, which is weaker evidence. `side_offers` are those among `offers` that are seldom the
    app itself: subscriptions, licences for business and the entries of a drop-down list.
    """
    named = stated or suggested
    if len(offers) == 1 and offers[0] is named:
        return named
    if giveaway := next((offer for offer in offers if offer.is_free_to_keep), None):
        return giveaway
    own = _letters(title)
    side = set(map(id, side_offers))
    singles = [offer for offer in offers if not _SEVERAL_COPIES.search((offer.name or "").replace(title, ""))]
    subs = [
        (offer, _letters(offer.name or ""))
        for offer in singles
        if offer.kind is not Kind.BUNDLE and id(offer) not in side
    ]
    namesakes = [offer for offer, _ in subs if is_namesake(offer, title)]
    # A bundle of the app's name is its standard edition, unless Steam points to a cheaper sub.
    ceiling = named.price_regular if any(offer is named for offer, _ in subs) and named else None
    bundles = [offer for offer in singles if offer.kind is Kind.BUNDLE and is_namesake(offer, title)]
    preferences = (
        [offer for offer in namesakes if offer is named],
        namesakes,
        [offer for offer in bundles if not ceiling or (offer.price_regular or 0) <= ceiling],
        [offer for offer in singles if offer is stated],
        [offer for offer, _ in subs if offer is suggested],
        [offer for offer, name in subs if own in name],
        [offer for offer, _ in subs],
    )
    return next((candidates[0] for candidates in preferences if candidates), named)


def set_price(product: Product, offer: Offer, currency: str | None) -> None:
    """Make the offer the product's price."""
    if currency in WHOLE_UNIT_CURRENCIES and offer.price_regular and offer.price_regular != offer.price_final:
        # A bundle's regular price is worked out, and may have come to a fraction of a yen.
        offer.price_regular = max((offer.price_regular + 50) // 100 * 100, offer.price_final or 0)
    product.headline_offer = offer
    product.currency = currency
    product.price_final = offer.price_final
    product.price_regular = offer.price_regular
    product.is_free = offer.price_regular == 0


def set_free(product: Product, currency: str | None) -> None:
    product.currency = currency
    product.price_final = product.price_regular = 0
    product.is_free = True


def list_offers(product: Product, offers: list[Offer]) -> None:
    """Give the product its offers, and an app the ids of the subs and bundles among them."""
    product.offers = offers
    for offer in offers if product.kind is Kind.APP else ():
        if offer.id:
            (product.sub_ids if offer.kind is Kind.SUB else product.bundle_ids).append(offer.id)


@dataclass(slots=True)
class BundleTerms:
    price_of_parts: int | None = None
    must_buy_together: bool | None = None
    app_ids: list[int] = field(default_factory=list)
    price_regular: int | None = None
    regular_margin: int = 0


def terms_from_parts(data: str, standing: int, final: int, currency: str | None) -> BundleTerms | None:
    """From `data-ds-bundle-data`, which gives each part's prices. None if that cannot be read."""
    facts = json_object(data) or {}
    try:
        parts = facts["m_rgItems"]
        bases = [int(part["m_nBasePriceInCents"] or 0) for part in parts]
        savings = [
            less_percent(base, standing) - int(part["m_nFinalPriceWithBundleDiscount"] or 0)
            for base, part in zip(bases, parts, strict=True)
            if base != int(part["m_nFinalPriceInCents"] or 0)
        ]
        apps = [read_id(str(app)) for part in parts for app in part.get("m_rgIncludedAppIDs") or ()]
        together = bool(facts["m_bMustPurchaseAsSet"])
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return None
    if not (0 < sum(bases) <= MAX_AMOUNT and 0 <= sum(savings) <= MAX_AMOUNT):
        return None
    margin = len(savings) * rounding_step(currency)
    return BundleTerms(sum(bases), together, list(filter(None, apps)), final + sum(savings), margin)


def terms_from_total(total: int, standing: int, final: int, currency: str | None) -> BundleTerms:
    """From the sum of the parts' regular prices. Steam rounds part by part, so a near miss is no sale."""
    if total <= final and standing:
        # The figure already has the standing discount in it, so it is not the sum.
        return BundleTerms(price_regular=final)
    if not standing:
        return BundleTerms(max(total, final), price_regular=max(total, final))
    regular = bundle_regular_price(total, standing, final)
    margin = max(total // 200, rounding_step(currency)) if regular > final else 0
    return BundleTerms(total, price_regular=regular, regular_margin=margin)


def rounding_margin(bundle: Product, currency: str | None) -> int:
    """How far a discount on the sum can be from the same discount on each part."""
    return (len(bundle.sub_ids or bundle.app_ids) + 1) * rounding_step(currency)


def bundle_type(must_buy_together: bool | None) -> str | None:
    if must_buy_together is None:
        return None
    return "must_buy_together" if must_buy_together else "complete_the_set"


def _letters(name: str) -> str:
    return _PUNCTUATION.sub("", name.lower() if name.isascii() else fold(name))
