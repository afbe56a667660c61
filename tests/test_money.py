import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.errors import InputError
from steamstore.money import format_money, read_money
from steamstore.steam.countries import COUNTRIES, currency_of


@pytest.mark.parametrize(
    ("hundredths", "currency", "text"),
    [
        (123456, "USD", "$1,234.56"),
        (123456, "EUR", "1.234,56€"),
        (198000, "JPY", "¥1,980"),
        (198050, "JPY", "¥1,980.50"),
        (-201, "GBP", "-£2.01"),
        (250, "KWD", "2.50 KWD"),
        (0, None, "0.00"),
        (None, "USD", ""),
    ],
)
def test_each_currency_is_written_in_its_own_way(hundredths, currency, text):
    assert format_money(hundredths, currency) == text


@pytest.mark.parametrize(
    ("text", "currency", "hundredths"),
    [
        *((text, "USD", 999) for text in ("9.99", "9,99", " $9.99 ", "9.99 usd", "US$9.99", "９.９９")),
        *((text, "JPY", 198000) for text in ("1980", "1,980", "1.980", "1 980", "￥1,980")),
        ("9.5", "USD", 950),
        (".5", "USD", 50),
        ("1,234", "USD", 123400),
        ("1.234,5", "USD", 123450),
        ("12,--€", "EUR", 1200),
        ("$5", "CAD", 500),
    ],
)
def test_amounts_are_read_as_people_type_them(text, currency, hundredths):
    assert read_money(text, currency) == hundredths


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        *(
            (text, "not a price")
            for text in ("", "cheap", "-5", "1.2.3", "0.999", "1e5", "1,234,56", "9" * 50)
        ),
        ("9.999", "two prices"),
        ("5€", "not an amount in USD"),
        ("50%", "not an amount in USD"),
        ("9" * 20, "more than any price"),
    ],
)
def test_a_doubtful_amount_is_refused(text, reason):
    with pytest.raises(InputError, match=reason):
        read_money(text, "USD")


@given(st.integers(0, 10**10))
def test_what_is_shown_can_be_typed_back(hundredths):
    for currency in set(map(currency_of, COUNTRIES)):
        assert read_money(format_money(hundredths, currency), currency) == hundredths
