"""Prices as the store writes them. An amount is a count of hundredths in every currency."""

import re
from functools import lru_cache
from typing import NamedTuple

from steamstore.errors import ShapeError
from steamstore.steam.countries import currencies_of, currency_of

MAX_AMOUNT = 10**13
WHOLE_UNIT_CURRENCIES = frozenset(
    {"CLP", "COP", "CRC", "IDR", "INR", "JPY", "KRW", "KZT", "UAH", "UYU", "VND"}
)
# In hundredths. Elsewhere a discounted price is rounded to one hundredth.
_ROUNDING_STEPS = dict.fromkeys((*WHOLE_UNIT_CURRENCIES, "RUB", "TWD"), 100) | {
    "CRC": 500, "KRW": 1000, "VND": 50000,
}  # fmt: skip

# Signs in lower case, without spaces or dots. The first rouble is spelt with a Latin p.
_CURRENCY_OF_SIGN = {
    "$": "USD", "$usd": "USD", "us$": "USD", "€": "EUR", "£": "GBP", "a$": "AUD", "ars$": "ARS", "r$": "BRL",
    "cdn$": "CAD", "c$": "CAD", "clp$": "CLP", "col$": "COP", "₡": "CRC", "hk$": "HKD", "rp": "IDR",
    "₪": "ILS", "₹": "INR", "₩": "KRW", "kd": "KWD", "₸": "KZT", "mex$": "MXN", "rm": "MYR", "kr": "NOK",
    "nz$": "NZD", "s/": "PEN", "p": "PHP", "₱": "PHP", "zł": "PLN", "qr": "QAR", "pуб": "RUB", "руб": "RUB",
    "₽": "RUB", "sr": "SAR", "s$": "SGD", "฿": "THB", "tl": "TRY", "₺": "TRY", "nt$": "TWD", "₴": "UAH",
    "$u": "UYU", "₫": "VND", "r": "ZAR", "¥": "JPY", "￥": "JPY", "chf": "CHF", "aed": "AED", "cny": "CNY",
}  # fmt: skip
_CURRENCY_OF_SIGN |= {currency.lower(): currency for currency in _CURRENCY_OF_SIGN.values()}
_YEN_OR_YUAN = frozenset({"¥", "￥"})

_PRICE = re.compile(
    r"(?:[^0-9:：]*[:：])?\s*(?P<before>[^0-9-]{0,6}?)\s*"
    r"(?P<whole>[0-9]{1,3}(?:[.,'\s][0-9]{2})*(?:[.,'\s][0-9]{3})+|[0-9]+)"
    r"(?:[.,](?P<fraction>[0-9]{1,2}|--?))?\s*(?P<after>[^0-9%]{0,6})"
)
_NOT_DIGITS = re.compile("[^0-9]")
_PADDING = re.compile(r"[\s.]")
_SAYS_FREE = re.compile(r"(?i)free|grat[iu]|kostenlos|бесплатно|免[费費]|無料|무료")
_MAX_TEXT_LENGTH = 80


class WrittenPrice(NamedTuple):
    amount: int
    sign: str
    has_fraction: bool

    @property
    def has_known_sign(self) -> bool:
        return self.sign in _CURRENCY_OF_SIGN

    def currency(self, country: str | None) -> str | None:
        """The currency by its sign. The country settles a shared sign, but never an unknown one."""
        found = _CURRENCY_OF_SIGN.get(self.sign)
        if self.sign in _YEN_OR_YUAN and (country == "CN" or self.has_fraction):
            return "CNY"
        if self.sign == "$" and country and found not in currencies_of(country):
            return None
        return found

    def currency_charged_in(self, country: str | None) -> str | None:
        """Like `currency`, but None unless Steam charges that currency in the country."""
        found = self.currency(country)
        return found if not country or found in currencies_of(country) else None

    def contradicts(self, currency: str) -> bool:
        """Whether the sign is that of another currency."""
        if self.sign in _YEN_OR_YUAN:
            return currency not in ("JPY", "CNY")
        return _CURRENCY_OF_SIGN.get(self.sign, currency) != currency


@lru_cache(maxsize=4096)
def read_price(text: str) -> WrittenPrice | None:
    """The price in a text that holds one and nothing more, save a label such as `Your Price:`."""
    match = len(text) <= _MAX_TEXT_LENGTH and _PRICE.fullmatch(text.strip())
    if not match:
        return None
    fraction = (match["fraction"] or "").strip("-")
    amount = int(_NOT_DIGITS.sub("", match["whole"]) + fraction.ljust(2, "0"))
    sign = _PADDING.sub("", match["before"] + match["after"]).lower()
    return WrittenPrice(amount, sign, bool(fraction)) if amount <= MAX_AMOUNT else None


def read_amount(text: str) -> int | None:
    price = read_price(text)
    return price.amount if price else None


def says_free(text: str) -> bool:
    return bool(_SAYS_FREE.search(text))


@lru_cache(maxsize=4096)
def reply_currency(text: str, country: str) -> str:
    """The currency of a reply that names none, from a price as it is written there, if it has one."""
    shown = read_price(text)
    if not shown and not any(map(str.isdigit, text)):
        return currency_of(country)
    if not (shown and (currency := shown.currency_charged_in(country))):
        raise ShapeError(f"the price {text[:20]!r} is not in the currency of {country}")
    return currency


def rounding_step(currency: str | None) -> int:
    """The amount to a multiple of which Steam rounds a discounted price."""
    return _ROUNDING_STEPS.get(currency or "", 1)


def less_percent(amount: int, percent: int) -> int:
    """The amount after a discount, which Steam rounds in the buyer's favour."""
    return amount - (amount * percent + 50) // 100


def likely_regular_price(final: int, percent_off: int) -> tuple[int, int] | None:
    """The price ending in 99 that a discount would bring to `final`, if there is one, and its margin."""
    if not 0 < percent_off < 100:
        return None
    kept = 100 - percent_off
    regular = final * 100 // kept // 100 * 100 + 99
    return (regular, 100 // kept + 1) if regular * kept // 100 == final else None


def bundle_regular_price(price_of_parts: int, standing_discount: int, final: int) -> int:
    """What a bundle costs outside a sale. Steam rounds part by part, so a near miss is no sale."""
    regular = less_percent(price_of_parts, standing_discount)
    return regular if (regular - final) * 200 > price_of_parts else final
