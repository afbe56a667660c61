"""A watch's rule: a price ceiling, a least discount, or the lowest price."""

import re
from dataclasses import dataclass
from enum import StrEnum

from steamstore.errors import InputError
from steamstore.money import format_money, read_money
from steamstore.steam.countries import currency_of

_PERCENTAGE = re.compile(r"-?\s*([0-9]{1,3})(?:[.,]0{1,2})?\s*%?")


class RuleType(StrEnum):
    BELOW = "below"
    DISCOUNT = "discount"
    LOWEST = "lowest"


@dataclass(frozen=True, slots=True)
class Rule:
    """When to notify. Thresholds are inclusive."""

    type: RuleType = RuleType.LOWEST
    threshold: int | None = None
    """Hundredths of `currency` for BELOW, a percentage for DISCOUNT."""
    currency: str | None = None

    def __str__(self) -> str:
        if self.type is RuleType.BELOW:
            return f"{format_money(self.threshold, self.currency)} or less"
        return f"{self.threshold}% off or more" if self.type is RuleType.DISCOUNT else "its lowest price"

    def accepts(self, currency: str | None, final: int | None, discount: int | None) -> bool:
        """Whether a price is within the threshold. A rule without one accepts none."""
        if final is None or self.threshold is None:
            return False
        if self.type is RuleType.DISCOUNT:
            return (discount or 0) >= self.threshold
        return final == 0 or (currency == self.currency and final <= self.threshold)


def read_rule(country: str, *, below: str | None = None, discount: str | None = None) -> Rule:
    """The rule that someone typed: a price in the country's currency, a percentage, or neither."""
    below, discount = (below or "").strip(), (discount or "").strip()
    if below and discount:
        raise InputError("a watch has one rule: give a price or a discount, not both")
    if below:
        currency = currency_of(country)
        return Rule(RuleType.BELOW, read_money(below, currency), currency)
    if discount:
        match = _PERCENTAGE.fullmatch(discount[:20])
        if not match or not 1 <= int(match[1]) <= 100:
            raise InputError(f"{discount[:40]!r} is not a discount: give a whole percentage from 1 to 100")
        return Rule(RuleType.DISCOUNT, int(match[1]))
    return Rule()
