"""A bundle's regular price, which no source states during a sale. Every source works it out here."""

from dataclasses import dataclass, field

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


def terms_from_total(
    total: int, standing: int, final: int, currency: str | None, part_count: int = 0
) -> BundleTerms:
    """From the sum of the parts' regular prices. Steam rounds part by part, so a near miss is no sale."""
    if total <= final and standing:
        # The figure already has the standing discount in it, so it is not the sum.
        return BundleTerms(price_regular=final)
    if not standing:
        return BundleTerms(max(total, final), price_regular=max(total, final))
    if part_count:
        margin = part_count * rounding_step(currency)
        # Most prices end in 99, and a sum that fits this shows how each part was rounded.
        others = part_count - 1 if (total + part_count) % 100 == 0 else 0
        regular = less_percent(total - 99 * others, standing) + others * less_percent(99, standing)
        regular = regular if regular - final > margin else final
    else:
        margin, regular = total // 200, bundle_regular_price(total, standing, final)
    return BundleTerms(total, price_regular=regular, regular_margin=margin if regular > final else 0)


def bundle_type(must_buy_together: bool | None) -> str | None:
    if must_buy_together is None:
        return None
    return "must_buy_together" if must_buy_together else "complete_the_set"
