"""Prices in each currency, spelt as the store spells them. The exchange rates are invented."""

from datetime import date, timedelta
from math import sin
from typing import NamedTuple

from steamstore.steam.countries import currency_of

# Regions that pay in dollars too, but fewer of them.
_DOLLAR_SHARES = {"AR": 0.5, "TR": 0.5, "PK": 0.4, "GE": 0.55}


class _Currency(NamedTuple):
    per_dollar: float
    template: str
    separators: str = ",."
    """Between thousands, then before the decimals. A currency without decimals has only the first."""


_STYLES = {
    "AED": _Currency(3.1, "{} AED"),
    "AUD": _Currency(1.45, "A$ {}"),
    "BRL": _Currency(3.0, "R$ {}", ".,"),
    "CAD": _Currency(1.3, "CDN$ {}"),
    "CHF": _Currency(1.1, "CHF {}", " ."),
    "CLP": _Currency(520, "CLP$ {}", "."),
    "CNY": _Currency(3.8, "¥ {}"),
    "COP": _Currency(2400, "COL$ {}", "."),
    "CRC": _Currency(460, "₡{}", "."),
    "EUR": _Currency(0.98, "{}€", " ,"),
    "GBP": _Currency(0.84, "£{}"),
    "HKD": _Currency(5.8, "HK$ {}"),
    "IDR": _Currency(8500, "Rp {}", " "),
    "ILS": _Currency(3.7, "₪{}"),
    "INR": _Currency(44, "₹ {}", ","),
    "JPY": _Currency(115, "¥ {}", ","),
    "KRW": _Currency(1100, "₩ {}", ","),
    "KWD": _Currency(0.2, "{} KD"),
    "KZT": _Currency(260, "{}₸", " "),
    "MXN": _Currency(11.5, "Mex$ {}"),
    "MYR": _Currency(2.5, "RM{}"),
    "NOK": _Currency(10.5, "{} kr", ".,"),
    "NZD": _Currency(1.5, "NZ$ {}"),
    "PEN": _Currency(2.2, "S/.{}"),
    "PHP": _Currency(31, "P{}"),
    "PLN": _Currency(4.5, "{}zł", " ,"),
    "QAR": _Currency(2.5, "{} QR"),
    "RUB": _Currency(36, "{} pуб.", " "),
    "SAR": _Currency(2.2, "{} SR"),
    "SGD": _Currency(0.95, "S${}"),
    "THB": _Currency(20, "฿{}"),
    "TWD": _Currency(17, "NT$ {}", ","),
    "UAH": _Currency(21, "{}₴", " "),
    "USD": _Currency(1, "${}"),
    "UYU": _Currency(30, "$U{}", "."),
    "VND": _Currency(13000, "{}₫", "."),
    "ZAR": _Currency(9.5, "R {}", " ."),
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


def exchange_rates(today: date) -> list[dict[str, object]]:
    """As Frankfurter gives them. The dates differ, the tenge's rate is too old, and the colón has none."""
    rates: list[dict[str, object]] = []
    for place, (currency, style) in enumerate(_STYLES.items()):
        day = today - timedelta(days=10 if currency == "KZT" else place % 3)
        # Regional prices do not follow the market, so most regions are cheaper than the US.
        rate = style.per_dollar * (0.9 + place % 9 / 10) * (1 + sin(day.toordinal() / 9 + place) / 50)
        if currency not in ("USD", "CRC"):
            rates.append({"date": day.isoformat(), "base": "USD", "quote": currency, "rate": round(rate, 4)})
    return rates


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
