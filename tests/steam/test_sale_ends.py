from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.steam.pages.purchase import read_end_sentence
from tests.steam.markup import app, block, product, sale

JUNE = datetime(2025, 6, 26)
IN_JULY = """
    SUMMER SALE! Offer ends 5 July | MAY MADNESS 2! Offer ends July 5 | Offer ends July 5th, 2025
    Angebot endet am 5. Juli | PROMOTION ! L'offre prend fin le 5 juillet | La oferta finaliza el 5 de julio
    Oferta válida até 5 de julho | Termina em 5/jul. | L'offerta termina il 5 luglio | Eindigt op 5 juli
    Oferta kończy się 5 lipca | Nabídka končí 5. července | Az ajánlat vége: július 5. | Expiră pe 5 iulie
    Tarjous päättyy 5. heinäkuuta | Tarjous päättyy 5.7. | Teklif 5 Temmuz tarihinde sona erecek
    Заканчивается 5 июля | Діє до 5 липня | Офертата приключва на 5 юли | Λήγει στις 5 Ιουλίου
    特价促销！7 月 5 日 截止 | 7月5日に終了 | 7월 5일에 종료 | สิ้นสุด 5 กรกฎาคม
    Kết thúc vào 5 tháng 7 | ينتهي 5 يوليو
"""


@pytest.mark.parametrize("sentence", IN_JULY.strip().replace("\n", "|").split("|"))
def test_the_day_is_read_in_the_stores_languages(sentence):
    assert read_end_sentence(sentence, JUNE) == datetime(2025, 7, 5, 17)


@pytest.mark.parametrize(
    ("sentence", "fetched_at", "end"),
    [
        ("Offer ends January 15", datetime(2025, 12, 30), datetime(2026, 1, 15, 18)),
        ("Offer ends 31 December", datetime(2026, 1, 1, 2), datetime(2025, 12, 31, 18)),
        ("Offer ends 29 February", datetime(2028, 2, 20), datetime(2028, 2, 29, 18)),
        ("Päättyy 3. marraskuuta", JUNE, datetime(2025, 11, 3, 18)),
        ("Končí 30. června", JUNE, datetime(2025, 6, 30, 17)),
        ("Free to keep before Jul 5 @ 1:30pm. Some limitations apply.", JUNE, datetime(2025, 7, 5, 20, 30)),
        ("Offer ends 23 June", JUNE, None),
        ("Offer ends 5 March, 2026", JUNE, datetime(2026, 3, 5, 18)),
        ("Offer ends 31 June", JUNE, None),
        ("PROMOTION! Offer ends in 47:12:09", JUNE, None),
        ("Offer ends in 5 days", JUNE, None),
    ],
)
def test_the_year_and_the_hour(sentence, fetched_at, end):
    assert read_end_sentence(sentence, fetched_at) == end


@given(st.datetimes(datetime(2015, 1, 1), datetime(2040, 1, 1)), st.integers(0, 180))
def test_the_end_is_the_next_such_day(fetched_at, days):
    last = fetched_at + timedelta(days)
    assert read_end_sentence(f"Offer ends {last:%B} {last.day}", fetched_at).date() == last.date()


@given(st.datetimes(datetime(2015, 1, 1), datetime(2040, 1, 1)), st.integers(1, 180))
def test_an_overdue_sale_never_ends_next_year(fetched_at, days):
    last = fetched_at - timedelta(days)
    end = read_end_sentence(f"Offer ends {last:%B} {last.day}", fetched_at)
    assert end is None or end.date() == last.date()


def test_a_page_is_dated_by_the_fetch_or_else_by_its_own_clock():
    sentence = '<p class="game_purchase_discount_countdown">Offer ends 5 July</p>'
    offer = block("Buy Moss Garden", sale("$20", "$10"), sub=1, extra=sentence)
    dated = app(offer, main="<script>g_ServerTime = 1530000000;</script>")
    assert product(dated, fetched_at=JUNE).headline_offer.sale_ends_at.year == 2025
    assert product(dated).headline_offer.sale_ends_at.year == 2018
    assert product(app(offer)).headline_offer.sale_ends_at is None
