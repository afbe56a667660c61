"""A bundle's regular price, which no source states exactly during a sale."""

from dataclasses import dataclass, field

from steamstore.items import Product
from steamstore.steam.addresses import read_id
from steamstore.steam.document import json_object
from steamstore.steam.money import MAX_AMOUNT, bundle_regular_price, less_percent, rounding_step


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
