from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.errors import ShapeError
from steamstore.items import Kind, PriceClaim
from steamstore.steam.document import parse_html
from steamstore.steam.routes.search import read_rows
from tests.steam.markup import bundle_data, prices, row, sale, sale_icon

FREE = '<div class="discount_block"><div class="discount_final_price free">Darmowe</div></div>'
PARTS = bundle_data(10, (1000, 1000), (2000, 1000))


def listings(*rows, country="US", **options):
    return read_rows(parse_html("".join(rows).encode()), country, **options)


def test_what_a_row_says_of_its_product():
    cells = (
        '<span class="platform_img linux"></span><span class="platform_img win"></span>'
        '<div class="search_released"> 2021년 5월 3일 </div><span class="search_review_summary positive"'
        ' data-tooltip-html="긍정적&lt;br&gt;평가 10,095개 중 93%가 긍정적입니다."></span>'
    )
    first, second = listings(
        row(cells=cells, attributes='data-ds-tagids="[19, 7]"'),
        row(key="Sub_8", attributes='data-ds-appid="10,20"'),
        '<span class="platform_img mac"></span><div class="discount_final_price">$1</div>',
        app_type="dlc",
    )
    found = first.product
    assert (found.title, found.type, found.tag_ids, found.banner_url) == ("Moss Garden", "dlc", [19, 7], None)
    assert (found.platforms, found.release_date) == (["windows", "linux"], date(2021, 5, 3))
    assert (found.review_count, found.review_percent, found.review_summary) == (10095, 93, "긍정적")
    assert (second.key, second.product.type, second.product.app_ids) == ((Kind.SUB, 8), None, [10, 20])
    assert (second.price_claim, second.product.platforms) == (PriceClaim.UNSTATED, [])


@pytest.mark.parametrize("note", ["", "<br><br>Counted from reviews in your language."])
def test_a_note_marks_the_reviews_as_partial(note):
    rating = f'<span class="search_review_summary" data-tooltip-html="Good<br>90% of 1,200{note}"></span>'
    (listing,) = listings(row(cells=rating))
    assert (listing.product.review_count, listing.has_partial_reviews) == (1200, bool(note))


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (row(sale(None, "$5.00"), own=500), (500, 500, False)),
        (row(sale("$20.00", "$10.00"), own=1000), (1000, 2000, False)),
        (row(sale("$20.00", "$0.00"), own=0), (0, 2000, False)),
        (row(FREE, own=1375), (0, 0, True)),
        (row('<div class="search_price"><span><strike>$8</strike></span><br>$2</div>'), (200, 800, False)),
        (row('<div class="search_price">Free to Play</div>'), (0, 0, True)),
        (row(sale("$30", "$18", standing=10), key="Bundle_3", attributes=PARTS), (1800, 2700, False)),
        (row(sale("$27", "$18", standing=10), key="Bundle_3", attributes=PARTS), (1800, 2700, False)),
    ],
    ids=range(8),
)
def test_a_stated_price(html, expected):
    (listing,) = listings(html)
    assert (listing.price_claim, prices(listing.product)) == (PriceClaim.STATED, expected)
    assert listing.product.currency == "USD"


@pytest.mark.parametrize(
    ("html", "country"),
    [
        (row(sale("$30.00", "$18.00", standing=10), own=0), "US"),
        (row(sale(None, "$18.00"), own=2500), "US"),
        (row(sale("$30.00", "$18.00", standing=10), key="Bundle_3"), "US"),
        (row(sale_icon("5,99€", 70), own=599), "DE"),
        (row(sale(None, "$20.00")), "JP"),
        (row(sale(None, "20,--€")), "US"),
        (row(sale(None, "20 ¤")), "PL"),
        (row(sale("twenty", "$10.00")), "US"),
        (row(sale(None, "ten")), "US"),
        (row('<div class="renamed">$5.00</div>', own=500), "US"),
    ],
    ids=range(10),
)
def test_a_doubtful_price_is_not_put_on_the_product(html, country):
    (listing,) = listings(html, country=country)
    assert (listing.price_claim, prices(listing.product)) == (PriceClaim.DOUBTFUL, (None, None, False))


def test_an_odd_row_is_left_out_and_changed_markup_is_refused():
    nameless = row().replace('"title"', '"name"')
    assert len(listings(row(), nameless, row(key="App_20"))) == 2
    for rows in (nameless, row().replace("search_result_row", "hit")):
        with pytest.raises(ShapeError):
            listings(rows)


@given(st.text("0123456789.,$€-% Fre", max_size=9), st.text("0123456789.,$€", max_size=7))
def test_any_price_text_gives_a_sound_price_or_none(final, struck):
    (listing,) = listings(row(sale(struck, final)))
    found = listing.product
    if listing.price_claim is PriceClaim.STATED:
        assert (found.currency, found.price_final <= found.price_regular) == ("USD", True)
    else:
        assert found.price_final is None


PRICE = '<div class="discount_final_price">$5.00</div>'
RATING = '<span class="search_review_summary" data-tooltip-html="Good<br>90% of 1,200"></span>'


@pytest.mark.parametrize(
    ("texts", "blank", "priced", "rated"),
    [
        (
            "16 May, 2026|Jun 2026|Q2 2027|2027|2027 年第二季度|2026年9月|2. Quartal 2027|3 июн. 2026",
            True,
            True,
            True,
        ),
        ("May 2026|Q2 2026|2026|2026년 2분기", True, True, False),
        ("Coming soon|To be announced|即将推出|Скоро выйдет|Demnächst", True, True, None),
        ("15 May, 2026|14 May, 2026|2020년 5월 3일|Nov 2018|Q1 2026|Late 2008", None, False, False),
        ("3 Xyz 2026", True, None, False),
        ("|05/03/19", None, None, None),
    ],
)
def test_a_row_says_whether_its_app_is_coming_soon(texts, blank, priced, rated):
    for text in texts.split("|"):
        cell = f'<div class="search_released">{text}</div>'
        rows = row(cells=cell), row(PRICE, cells=cell), row(cells=cell + RATING), row(key="Sub_8", cells=cell)
        found = [each.product.is_coming_soon for each in listings(*rows, today=date(2026, 5, 15))]
        assert found == [blank, priced, rated, None], text
