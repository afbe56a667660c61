from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.steam.dates import read_date, read_timestamp

# A layout, and the months as that language writes them.
SPELLINGS = [
    ("{d} {m}, {y}", "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"),
    ("{m} {d}, {y}", "January February March April May June July August September October November December"),
    ("{d}. {m} {y}", "Jan. Feb. März Apr. Mai Juni Juli Aug. Sep. Okt. Nov. Dez."),
    ("{d} {m} {y}", "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."),
    ("{d} {m} {y}", "ENE FEB MAR ABR MAY JUN JUL AGO SEP OCT NOV DIC"),
    ("{d} {m} {y}", "gen feb mar apr mag giu lug ago set ott nov dic"),
    ("{d}/{m}./{y}", "jan fev mar abr mai jun jul ago set out nov dez"),
    ("{d} de {m}. de {y}", "jan fev mar abr mai jun jul ago set out nov dez"),
    (
        "{d} {m} {y}",
        "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września paź listopada grudnia",
    ),
    ("{d}. {m}. {y}", "led úno bře dub kvě čvn čvc srp zář říj lis pro"),
    ("{d} {m} {y}", "Oca Şub Mar Nis May Haz Tem Ağu Eyl Eki Kas Ara"),
    ("{y}. {m}. {d}.", "jan febr márc ápr máj jún júl aug szept okt nov dec"),
    ("{d} {m}. {y} г.", "янв фев мар апр мая июн июл авг сен окт ноя дек"),
    ("{d} {m}. {y}", "січ лют берез квіт трав черв лип серп верес жовт листоп груд"),
    ("{d} {m} {y}", "Ιαν Φεβ Μαρ Απρ Μαΐ Ιουν Ιουλ Αυγ Σεπ Οκτ Νοε Δεκ"),
    ("{d} {m} {y}", "ม.ค. ก.พ. มี.ค. เม.ย. พ.ค. มิ.ย. ก.ค. ส.ค. ก.ย. ต.ค. พ.ย. ธ.ค."),
    *(
        (layout, "1 2 3 4 5 6 7 8 9 10 11 12")
        for layout in (
            "{y} 年 {m} 月 {d} 日",
            "{y}年{m}月{d}日",
            "{y}년 {m}월 {d}일",
            "{d}.{m}.{y}",
            "{d} Thg{m}, {y}",
        )
    ),
]


@pytest.mark.parametrize(("layout", "months"), SPELLINGS)
@given(st.integers(1970, 2099), st.integers(1, 28))
def test_every_month_in_every_spelling(layout, months, year, day):
    for month, name in enumerate(months.split(), 1):
        assert read_date(layout.format(d=day, m=name, y=year)) == date(year, month, day)


@pytest.mark.parametrize(
    "text",
    [
        *("", "Nov 2018", "Q4 2021", "Q1 2021 (March)", "Coming 2020", "Late 2008", "To be announced"),
        *("2025 年第 4 季度", "2018 年 11 月", "31 Feb, 2020", "3 May", "04/05/2020", "1 May or 2 June 2020"),
    ],
)
def test_no_date_without_a_day(text):
    assert read_date(text) is None


@given(st.text() | st.text("0123456789 .-/may年月"))
def test_no_text_raises(text):
    assert (read_date(text) or date.max).year >= 1900


def test_timestamps():
    assert read_timestamp(86_400) == datetime(1970, 1, 2)
    assert [read_timestamp(value) for value in (0, -1, 10**30, "5", None)] == [None] * 5
