"""Prices as the store writes them. An amount is a count of hundredths in every currency."""

import re
from functools import lru_cache
from typing import NamedTuple

from steamstore.steam.countries import currency_of

MAX_AMOUNT = 10**13
WHOLE_UNIT_CURRENCIES = frozenset(
    {"CLP", "COP", "CRC", "IDR", "INR", "JPY", "KRW", "KZT", "UAH", "UYU", "VND"}
)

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
_SHARED_SIGNS = frozenset({"$", "¥", "￥", "kr"})

_PRICE = re.compile(
    r"(?:[^0-9:：]*[:：])?\s*(?P<before>[^0-9-]{0,6}?)\s*"
    r"(?P<whole>[0-9]{1,3}(?:[.,'\s][0-9]{2})*(?:[.,'\s][0-9]{3})+|[0-9]+)"
    r"(?:[.,](?P<fraction>[0-9]{1,2}|--?))?\s*(?P<after>[^0-9%]{0,6})"
)
_NOT_DIGITS = re.compile("[^0-9]")
_PADDING = re.compile(r"[\s.]")
_MAX_TEXT_LENGTH = 80


class Price(NamedTuple):
    amount: int
    sign: str
    has_fraction: bool

    @property
    def has_known_sign(self) -> bool:
        return self.sign in _CURRENCY_OF_SIGN

    @property
    def certain_currency(self) -> str | None:
        """The currency, if no other is written with this sign."""
        return None if self.sign in _SHARED_SIGNS else _CURRENCY_OF_SIGN.get(self.sign)

    def currency(self, country: str | None) -> str | None:
        """The currency by its sign, and by the country served where the sign leaves doubt."""
        local = currency_of(country) if country else None
        found = _CURRENCY_OF_SIGN.get(self.sign, local)
        if found == "JPY" and local != "JPY" and (local == "CNY" or self.has_fraction):
            return "CNY"
        return found


@lru_cache(maxsize=4096)
def read_price(text: str) -> Price | None:
    """The price in a text that holds one and nothing more, save a label such as `Your Price:`."""
    match = len(text) <= _MAX_TEXT_LENGTH and _PRICE.fullmatch(text.strip())
    if not match:
        return None
    fraction = (match["fraction"] or "").strip("-")
    amount = int(_NOT_DIGITS.sub("", match["whole"]) + fraction.ljust(2, "0"))
    sign = _PADDING.sub("", match["before"] + match["after"]).lower()
    return Price(amount, sign, bool(fraction)) if amount <= MAX_AMOUNT else None


def read_amount(text: str) -> int | None:
    price = read_price(text)
    return price.amount if price else None


def less_percent(amount: int, percent: int) -> int:
    """The amount after a discount, which Steam rounds in the buyer's favour."""
    return amount - (amount * percent + 50) // 100


def bundle_regular_price(price_of_parts: int, standing_discount: int, final: int) -> int:
    """What a bundle costs outside a sale. Steam rounds part by part, so a near miss is no sale."""
    regular = less_percent(price_of_parts, standing_discount)
    return regular if (regular - final) * 200 > price_of_parts else final
