"""Countries, and the currency that Steam charges in each."""

from difflib import get_close_matches
from functools import cache
from importlib.resources import files

from steamstore.errors import InputError
from steamstore.text import fold

# ISO 3166-1, and XK for Kosovo.
_CODES = """
    AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS BT BV
    BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE EG EH ER ES
    ET FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM HN HR HT HU ID IE
    IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC LI LK LR LS LT LU LV LY
    MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR MS MT MU MV MW MX MY MZ NA NC NE NF NG NI NL NO NP NR NU
    NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY QA RE RO RS RU RW SA SB SC SD SE SG SH SI SJ SK SL SM
    SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO TR TT TV TW TZ UA UG UM US UY UZ VA VC VE
    VG VI VN VU WF WS XK YE YT ZA ZM ZW
"""

# Everywhere else pays in US dollars, at one of several regional price levels.
_COUNTRIES_BY_CURRENCY = {
    "AED": "AE", "AUD": "AU", "BRL": "BR", "CAD": "CA", "CHF": "CH LI", "CLP": "CL", "CNY": "CN",
    "COP": "CO", "CRC": "CR", "GBP": "GB GG IM JE", "HKD": "HK", "IDR": "ID", "ILS": "IL", "INR": "IN",
    "JPY": "JP", "KRW": "KR", "KWD": "KW", "KZT": "KZ", "MXN": "MX", "MYR": "MY", "NOK": "NO", "NZD": "NZ",
    "PEN": "PE", "PHP": "PH", "PLN": "PL", "QAR": "QA", "RUB": "RU", "SAR": "SA", "SGD": "SG", "THB": "TH",
    "TWD": "TW", "UAH": "UA", "UYU": "UY", "VND": "VN", "ZAR": "ZA",
    "EUR": "DE AD AL AT AX BA BE BG CY CZ DK EE ES FI FR GF GP GR HR HU IE IT LT LU LV MC ME MK MQ MT NL PT "
    "RE RO RS SE SI SK SM VA XK YT",
}  # fmt: skip

_CURRENCIES = dict.fromkeys(_CODES.split(), "USD") | {
    code: currency for currency, codes in _COUNTRIES_BY_CURRENCY.items() for code in codes.split()
}
COUNTRIES = frozenset(_CURRENCIES)
CURRENCIES = frozenset(_CURRENCIES.values())

# The regions that pay in US dollars at their own prices. The first country of each stands for it.
_DOLLAR_REGIONS = {
    "CIS": "AZ AM BY GE KG MD TJ TM UZ",
    "South Asia": "PK BD BT LK NP",
    "Latin America": "AR BO BZ EC GT GY HN NI PA PY SR SV VE",
    "Middle East and North Africa": "TR BH DZ EG IQ JO LB LY MA OM PS SD TN YE",
}
_REGIONS = ("US", *_COUNTRIES_BY_CURRENCY.values(), *_DOLLAR_REGIONS.values())
_REGION_OF_COUNTRY = {code: codes[:2] for codes in _REGIONS for code in codes.split()}
PRICE_REGIONS = tuple(codes[:2] for codes in _REGIONS)
"""One country for each of Steam's price regions."""

_FORMER_CURRENCIES = {"AR": "ARS", "TR": "TRY"}
# Territories and small markets whose entry in the table above is a guess.
_UNCERTAIN = "AD AL AX BA BL FK FO GF GG GI GL GP IM JE LI MC ME MF MK MQ NC PF PM RE RS SM VA XK YT"

# The tz database words these for sorting, or lacks them.
_OWN_NAMES = {"GB": "United Kingdom", "KR": "South Korea", "XK": "Kosovo"}
# What people type that is neither a code nor near the country's name in the tz database.
_NICKNAMES = {
    "GB": "uk, gbr, en, england, scotland, wales, britain, great britain",
    "US": "usa, america, united states of america",
    "DE": "eu, europe, deu, ger, deutschland",
    "KR": "ko, kor, korea",
    "AE": "uae",
    "CH": "che",
    "CN": "zh, chn",
    "CZ": "cs, czechia",
    "ES": "esp",
    "GR": "el",
    "JP": "ja, jpn",
    "NL": "nld, holland",
    "TR": "turkey, turkiye",
}


def country_code(text: str) -> str:
    """The upper-case code. Anything else is refused, with the likeliest code if there is one."""
    code = text.strip().upper()
    if code in COUNTRIES:
        return code
    guess = _guess(fold(text[:60]))
    advice = f"did you mean {guess}?" if guess else "use a two-letter ISO code such as US or DE"
    raise InputError(f"{text[:60]!r} is not a country code; {advice}")


def currency_of(code: str) -> str:
    """The currency that Steam charges in a country today."""
    return _CURRENCIES.get(code) or _CURRENCIES[country_code(code)]


@cache
def currencies_of(code: str) -> frozenset[str]:
    """Every currency in which a price for this country can be believed."""
    usual = currency_of(code)
    others = ("USD", "EUR", "GBP") if code in _UNCERTAIN.split() else (_FORMER_CURRENCIES.get(code, usual),)
    return frozenset({usual, *others})


def price_region(code: str) -> str:
    """The member of PRICE_REGIONS whose prices a country pays."""
    return _REGION_OF_COUNTRY.get(code, "US")


def country_name(code: str) -> str:
    return _names().get(code, code)


@cache
def _names() -> dict[str, str]:
    table = files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text(encoding="utf-8")
    return dict(line.split("\t") for line in table.splitlines() if not line.startswith("#")) | _OWN_NAMES


def _guess(word: str) -> str | None:
    names = {name: code for code, nicknames in _NICKNAMES.items() for name in nicknames.split(", ")}
    names |= {currency.lower(): codes[:2] for currency, codes in _COUNTRIES_BY_CURRENCY.items()}
    names |= {"usd": "US"} | {fold(name): code for code, name in _names().items()}
    if word in names or len(word) < 3:
        return names.get(word)
    near = [name for name in names if name.startswith(word)] or get_close_matches(word, names, cutoff=0.8)
    return names[near[0]] if near else None
