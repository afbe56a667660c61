import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.steam.money import MAX_AMOUNT, bundle_regular_price, read_amount, read_price


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        ("$1,234.56", 123456, "USD"),
        ("$59.99 USD", 5999, "USD"),
        ("12,--€", 1200, "EUR"),
        ("Your Price:50,94€", 5094, "EUR"),
        ("CHF 5.--", 500, "CHF"),
        ("CHF 1'200.50", 120050, "CHF"),
        ("56,50zł", 5650, "PLN"),
        ("R$ 10,99", 1099, "BRL"),
        ("R 99.00", 9900, "ZAR"),
        ("¥ 6,000", 600000, "JPY"),
        ("¥ 58.00", 5800, "CNY"),
        ("₩ 10,500", 1050000, "KRW"),
        ("₹ 1,29,999", 12999900, "INR"),
        ("Rp 89 999", 8999900, "IDR"),
        ("1\xa0299₴", 129900, "UAH"),
        ("CLP$ 4.400", 440000, "CLP"),
        ("ARS$ 1.299,99", 129999, "ARS"),
        ("212.500₫", 21250000, "VND"),
        ("S/.34.00", 3400, "PEN"),
        ("122.95 SR", 12295, "SAR"),
        ("2.50 KD", 250, "KWD"),
        ("336 pуб.", 33600, "RUB"),
        ("292,19 pуб.", 29219, "RUB"),
        ("CDN$ 21.99", 2199, "CAD"),
        ("$U420", 42000, "UYU"),
        ("9.5", 950, None),
    ],
)
def test_the_stores_spellings(text, amount, currency):
    price = read_price(text)
    assert (price.amount, price.currency(None)) == (amount, currency)


@pytest.mark.parametrize(
    "text", ["", "Free", "N/A", "-50%", "50%", "-5.00", "$9.99 $4.99", "1.2.3", "9" * 40]
)
def test_what_is_not_one_price(text):
    assert read_price(text) is None


def test_the_country_settles_only_what_the_sign_leaves_open():
    assert read_price("¥ 58").currency("CN") == "CNY"
    assert read_price("¥ 58").currency("JP") == "JPY"
    assert read_price("5,--€").currency("PL") == "EUR"
    assert read_price("5 ¤").currency("PL") is None
    assert read_price("$5").currency("JP") is None


@given(
    st.integers(0, 10**9),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("", "."), ("'", ".")]),
    st.sampled_from(["${}", "{}€", "R$ {}", "{} pуб.", "S/.{}", "{}"]),
    st.booleans(),
)
def test_any_amount_reads_back(amount, separators, layout, whole_units):
    group, point = separators
    figure = f"{amount // 100:,}".replace(",", group) + ("" if whole_units else f"{point}{amount % 100:02}")
    assert read_amount(layout.format(figure)) == (amount - amount % 100 if whole_units else amount)


@given(st.text() | st.text("0123456789., -$€:"))
def test_no_text_raises(text):
    assert 0 <= (read_amount(text) or 0) <= MAX_AMOUNT


def test_rounding_in_a_bundle_is_not_a_sale():
    assert bundle_regular_price(12000, 10, 10795) == 10795
    assert bundle_regular_price(12000, 10, 9000) == 10800
