"""Money as people write it. Everywhere else it is an integer count of hundredths, in every currency."""

import re
import unicodedata
from typing import NamedTuple

from steamstore.errors import InputError

MAX_AMOUNT = 10**13


class _Style(NamedTuple):
    pattern: str
    thousands: str = ","
    point: str = "."
    is_whole: bool = False
    """Prices are set in whole units."""


_STYLES = {
    "AUD": _Style("A${}"),
    "BRL": _Style("R$ {}", ".", ","),
    "CAD": _Style("CA${}"),
    "CHF": _Style("CHF {}", "’"),
    "CLP": _Style("CLP$ {}", ".", ",", is_whole=True),
    "CNY": _Style("CN¥{}"),
    "COP": _Style("COL$ {}", ".", ",", is_whole=True),
    "CRC": _Style("₡{}", ".", ",", is_whole=True),
    "EUR": _Style("{}€", ".", ","),
    "GBP": _Style("£{}"),
    "HKD": _Style("HK${}"),
    "IDR": _Style("Rp {}", ".", ",", is_whole=True),
    "ILS": _Style("₪{}"),
    "INR": _Style("₹{}", is_whole=True),
    "JPY": _Style("¥{}", is_whole=True),
    "KRW": _Style("₩{}", is_whole=True),
    "KZT": _Style("{}₸", " ", ",", is_whole=True),
    "MXN": _Style("MX${}"),
    "MYR": _Style("RM{}"),
    "NOK": _Style("{} kr", " ", ","),
    "NZD": _Style("NZ${}"),
    "PEN": _Style("S/{}"),
    "PHP": _Style("₱{}"),
    "PLN": _Style("{} zł", " ", ","),
    "RUB": _Style("{} ₽", " ", ",", is_whole=True),
    "SGD": _Style("S${}"),
    "THB": _Style("฿{}"),
    "TWD": _Style("NT${}", is_whole=True),
    "UAH": _Style("{}₴", " ", ",", is_whole=True),
    "USD": _Style("${}"),
    "UYU": _Style("$U {}", ".", ",", is_whole=True),
    "VND": _Style("{}₫", ".", ",", is_whole=True),
    "ZAR": _Style("R {}", " "),
}
# The power of ten of units that is worth about a dollar, where that is not one.
_UNITS_A_DOLLAR = {
    **dict.fromkeys(("CNY", "HKD", "MXN", "NOK", "PHP", "SEK", "THB", "TWD", "UAH", "UYU", "ZAR"), 10),
    **dict.fromkeys(("INR", "JPY", "KZT", "RUB"), 100),
    **dict.fromkeys(("CLP", "COP", "CRC", "KRW"), 1000),
    **dict.fromkeys(("IDR", "VND"), 10_000),
}
_MAGNITUDES = ((10**12, "T"), (10**9, "B"), (10**6, "M"), (1000, "K"), (1, ""))
_AMOUNT = re.compile(
    r"(?P<before>[^0-9.,-]*)"
    r"(?P<units>[1-9][0-9]{0,2}(?P<group>[ .,'’])[0-9]{3}(?:(?P=group)[0-9]{3})*|[0-9]*)"
    r"(?:(?P<point>[.,])(?:(?P<fraction>[0-9]{1,2})|-{1,2}))?"
    r"(?P<after>[^0-9.,-]*)"
)


def _style(currency: str | None) -> _Style:
    return _STYLES.get(currency or "") or _Style(f"{{}} {currency or ''}".strip())


def format_money(hundredths: int | None, currency: str | None) -> str:
    """`$9.99`, `9,99€` or `¥1,980`; the empty string for no amount. A fraction is never rounded away."""
    if hundredths is None:
        return ""
    style = _style(currency)
    units, fraction = divmod(abs(hundredths), 100)
    number = f"{units:,}".replace(",", style.thousands)
    if fraction or not style.is_whole:
        number += f"{style.point}{fraction:02}"
    return ("-" if hundredths < 0 else "") + style.pattern.replace("{}", number)


def format_converted(hundredths: int | None, currency: str | None) -> str:
    """`≈ $9.99` or `≈ ¥1,980`, marked so that nobody takes it for a price. Empty for nothing or no amount."""
    if not hundredths:
        return ""
    is_rounded = _style(currency).is_whole and hundredths >= 100
    return f"≈ {format_money(round(hundredths, -2) if is_rounded else hundredths, currency)}"


def about_a_dollar(currency: str) -> int:
    """A round amount in hundredths, to scale bands and thresholds by. It is no exchange rate."""
    return 100 * _UNITS_A_DOLLAR.get(currency, 1)


def format_large_amount(hundredths: int, currency: str) -> str:
    """`$950`, `$12K` or `1,2M€`, for an amount that has been rounded to a few digits."""
    style = _style(currency)
    return style.pattern.replace("{}", abbreviated(round(hundredths / 100)).replace(".", style.point))


def abbreviated(number: int) -> str:
    """`950`, `12K` or `1.2M`."""
    size, letter = next(each for each in _MAGNITUDES if number >= each[0] or each[0] == 1)
    return f"{number / size:g}{letter}"


def read_money(text: str, currency: str) -> int:
    """The hundredths in an amount typed in the currency's units: `9.99`, `9,99`, `$10` or `1 980`."""
    shown = repr(text.strip()[:40])
    match = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text).strip()) if len(text) <= 40 else None
    if not match or not (match["units"] or match["fraction"]) or (match["group"] or "?") == match["point"]:
        raise InputError(f"{shown} is not a price: write one such as 9.99 or 9,99")
    style = _style(currency)
    symbol = style.pattern.replace("{}", "").strip().upper()
    sign = (match["before"] + match["after"]).upper().replace(currency, "").strip()
    if sign not in {"", symbol, symbol.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), f"{currency[:2]}{symbol}"}:
        raise InputError(f"{shown} is not an amount in {currency}, the currency of this country")
    digits = re.sub("[^0-9]", "", match["units"]) or "0"
    could_be_a_point = match["group"] == style.point and match["units"].count(style.point) == 1
    if could_be_a_point and not (match["point"] or style.is_whole):
        raise InputError(f"{shown} could be two prices: write {digits}, or at most two decimals")
    amount = int(digits) * 100 + int((match["fraction"] or "").ljust(2, "0"))
    if amount > MAX_AMOUNT:
        raise InputError(f"{shown} is more than any price")
    return amount
