"""Prices in each currency, spelt as the store spells them. The exchange rates are invented."""

from typing import NamedTuple

from steamstore.steam.countries import currency_of

# Regions that pay in dollars too, but fewer of them.
_DOLLAR_SHARES = {"AR": 0.5, "TR": 0.5, "PK": 0.4, "GE": 0.55}


class _Style(NamedTuple):
    per_dollar: float
    template: str
    separators: str = ",."
    """Between thousands, then before the decimals. A currency without decimals has only the first."""


_STYLES = {
    "AED": _Style(3.1, "{} AED"),
    "AUD": _Style(1.45, "A$ {}"),
    "BRL": _Style(3.0, "R$ {}", ".,"),
    "CAD": _Style(1.3, "CDN$ {}"),
    "CHF": _Style(1.1, "CHF {}", " ."),
    "CLP": _Style(520, "CLP$ {}", "."),
    "CNY": _Style(3.8, "¥ {}"),
    "COP": _Style(2400, "COL$ {}", "."),
    "CRC": _Style(460, "₡{}", "."),
    "EUR": _Style(0.98, "{}€", " ,"),
    "GBP": _Style(0.84, "£{}"),
    "HKD": _Style(5.8, "HK$ {}"),
    "IDR": _Style(8500, "Rp {}", " "),
    "ILS": _Style(3.7, "₪{}"),
    "INR": _Style(44, "₹ {}", ","),
    "JPY": _Style(115, "¥ {}", ","),
    "KRW": _Style(1100, "₩ {}", ","),
    "KWD": _Style(0.2, "{} KD"),
    "KZT": _Style(260, "{}₸", " "),
    "MXN": _Style(11.5, "Mex$ {}"),
    "MYR": _Style(2.5, "RM{}"),
    "NOK": _Style(10.5, "{} kr", ".,"),
    "NZD": _Style(1.5, "NZ$ {}"),
    "PEN": _Style(2.2, "S/.{}"),
    "PHP": _Style(31, "P{}"),
    "PLN": _Style(4.5, "{}zł", " ,"),
    "QAR": _Style(2.5, "{} QR"),
    "RUB": _Style(36, "{} pуб.", " "),
    "SAR": _Style(2.2, "{} SR"),
    "SGD": _Style(0.95, "S${}"),
    "THB": _Style(20, "฿{}"),
    "TWD": _Style(17, "NT$ {}", ","),
    "UAH": _Style(21, "{}₴", " "),
    "USD": _Style(1, "${}"),
    "UYU": _Style(30, "$U{}", "."),
    "VND": _Style(13000, "{}₫", "."),
    "ZAR": _Style(9.5, "R {}", " ."),
}


def local_price(us_cents: int, country: str) -> int:
    if country == "US" or us_cents == 0:
        return us_cents
    currency = currency_of(country)
    exact = us_cents * _STYLES[currency].per_dollar * _DOLLAR_SHARES.get(country, 1)
    if _smallest_coin(currency) == 1:
        return max(round(exact / 50), 1) * 50 - 1
    # How the store rounds a bundle's parts in yen is not known. Steps of 20 leave nothing to round.
    return max(round(exact / 2000), 1) * 2000


def discounted(amount: int, percent: int, currency: str) -> int:
    """A sale price, which the store rounds down."""
    coin = _smallest_coin(currency)
    return amount * (100 - percent) // (100 * coin) * coin


def bundled(amount: int, percent: int, currency: str) -> int:
    """A part's price in a bundle, which the store rounds to the nearest coin, a half downwards."""
    coin = _smallest_coin(currency)
    return amount - (amount * percent + 50 * coin) // (100 * coin) * coin


def percent_off(regular: int, final: int) -> int:
    return round(100 * (regular - final) / regular) if regular else 0


def figure(amount: int, currency: str) -> str:
    separators = _STYLES[currency].separators
    decimals = 2 if len(separators) == 2 or amount % 100 else 0
    point = separators[1:] or ("." if separators == "," else ",")
    return f"{amount / 100:,.{decimals}f}".translate({ord(","): separators[0], ord("."): point})


def spell(amount: int, currency: str) -> str:
    return _STYLES[currency].template.format(figure(amount, currency))


def _smallest_coin(currency: str) -> int:
    return 1 if len(_STYLES[currency].separators) == 2 else 100
