from collections import Counter

import pytest

from steamstore.errors import InputError
from steamstore.steam.countries import (
    COUNTRIES,
    PRICE_REGIONS,
    country_code,
    country_name,
    currency_of,
    price_region,
)


def test_a_code_is_taken_in_any_case():
    assert country_code(" de ") == "DE"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("UK", "GB"), ("Germany", "DE"), ("USA", "US"), ("Brasil", "BR"), ("south korea", "KR"), ("JPY", "JP")],
)
def test_a_near_miss_is_refused_with_a_suggestion(typed, meant):
    with pytest.raises(InputError, match=f"did you mean {meant}"):
        country_code(typed)


@pytest.mark.parametrize("typed", ["", "ZZ", "12", "x" * 10_000])
def test_nonsense_is_refused_in_one_short_line(typed):
    with pytest.raises(InputError, match="two-letter ISO code") as refusal:
        country_code(typed)
    assert len(str(refusal.value)) < 150


@pytest.mark.parametrize(
    ("code", "currency"),
    [("US", "USD"), ("SE", "EUR"), ("PL", "PLN"), ("jp", "JPY"), ("TR", "USD"), ("AR", "USD"), ("LI", "CHF")],
)
def test_the_currency_is_steams_and_not_the_countrys(code, currency):
    assert currency_of(code) == currency


def test_every_country_has_a_currency():
    assert len(COUNTRIES) == 250
    assert len({currency_of(code) for code in COUNTRIES}) == 37


def test_every_country_has_a_name_that_leads_back_to_it():
    assert (country_name("GB"), country_name("DE")) == ("United Kingdom", "Germany")
    for code in COUNTRIES:
        with pytest.raises(InputError, match=f"did you mean {code}"):
            country_code(country_name(code))


def test_price_regions_hold_each_currency_once_and_five_dollar_regions():
    currencies = Counter(map(currency_of, PRICE_REGIONS))
    assert PRICE_REGIONS[0] == "US"
    assert currencies == dict.fromkeys(map(currency_of, COUNTRIES), 1) | {"USD": 5}


def test_a_country_pays_the_prices_of_its_region():
    regions = [price_region(code) for code in ("FR", "AM", "BO", "EG", "NP", "KE")]
    assert regions == ["DE", "AZ", "AR", "TR", "PK", "US"]
    assert all(currency_of(price_region(code)) == currency_of(code) for code in COUNTRIES)
