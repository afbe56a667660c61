import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.items import Kind, Outcome
from steamstore.steam.document import MAX_PAGE_BYTES, Document, page_title, parse_html
from steamstore.steam.pages.reading import read_page
from tests.steam.markup import STORE, app, block, package, page, product, read, tag

PAID = app(block("Buy Moss Garden", tag("$5.00"), sub=1), stated="5.00", main="<script>'</html>'</script>")
LOGIN_LINK = '<a href="/login/?redir=agecheck%2Fapp%2F44%2F&redir_ssl=1">Sign in</a>'


def error(message):
    return page(f'{LOGIN_LINK}<div id="error_box">Oops: <span class="error">{message}</span></div>')


def test_a_page_names_its_own_identity_on_any_host():
    reading = read(PAID.replace(STORE, "http://127.0.0.1:9"))
    assert (reading.outcome, reading.key, reading.country) == (Outcome.OK, (Kind.APP, 10), "US")
    assert page_title(parse_html(PAID.encode())) == "A page"


def test_a_document_that_a_caller_builds_reads_like_a_parsed_one():
    parsed = parse_html(PAID.encode())
    reading = read_page(Document(parsed.source, parsed.root))
    assert (reading, reading.country) == (read_page(parsed), "US")


@pytest.mark.parametrize(
    "clue",
    [
        {"head": '<meta property="og:url" content="/app/33/">'},
        {"glance": '<div class="glance_tags" data-appid="33"></div>'},
        {"top": '<div class="breadcrumbs"><a href="/app/2/">Base</a><a href="/app/33/">It</a></div>'},
    ],
)
def test_identity_without_a_canonical_link(clue):
    assert product(app(address="", **clue)).id == 33


def test_a_sub_without_a_canonical_link_is_known_by_its_form():
    html = package("", '<img class="package_header" src="/a.jpg">', block("Buy Garden Set", tag("$1"), sub=8))
    assert product(html).key == (Kind.SUB, 8)


def test_an_unknown_country_is_not_passed_on():
    assert read(app(country="??")).country is None


def test_a_page_cut_at_any_byte_is_unrecognized():
    whole = PAID.encode()
    for length in range(len(whole)):
        reading = read_page(parse_html(whole[:length]))
        assert (reading.outcome, reading.product) == (Outcome.UNRECOGNIZED, None), whole[:length][-40:]
        assert reading.reason


@pytest.mark.parametrize(
    "trailer", ["\r\n", "<!-- " + "saved " * 100 + "-->", "<script>run()</script>", "\0"]
)
def test_what_follows_the_end_does_no_harm(trailer):
    assert product(PAID + trailer).price_final == 500


def test_upper_case_tags_and_a_byte_order_mark_do_no_harm():
    assert product("\ufeff" + PAID.replace("html>", "HTML>")).price_final == 500


@pytest.mark.parametrize(
    ("html", "why"),
    [
        (" \n", "empty"),
        ('{"success": 2}', "not a product"),
        (page(block("Buy Moss Garden", tag("$5.00"), sub=1), address="/"), "not a product"),
        (page('<h2 class="pageheader">All Products</h2>'), "not a product"),
        (page("Back soon", address="/app/10/"), "no title"),
        (package("/bundle/3/"), "neither contents nor a price"),
        (PAID + " " * MAX_PAGE_BYTES, "larger than 10 MB"),
        (app(main="<div>" * 90_000), "nested"),
        (app(main="<div><b>" * 500_000), "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_understood_says_why(html, why):
    reading = read(html)
    assert reading.outcome is Outcome.UNRECOGNIZED
    assert why in reading.reason


@pytest.mark.parametrize("offset", range(3))
def test_nesting_is_refused_wherever_its_tags_fall(offset):
    # No tag begins at a multiple of 61 bytes, unless the offset moves it there.
    row = b" " + b"<div>" * 12
    assert "nested" in parse_html(b" " * offset + row * 3400).refusal


@pytest.mark.parametrize(
    "unit",
    [
        "<span><div></span>",
        "<div><!--</div>-->",
        '<div title="</div>">',
        "<div><script></div></script>",
        "<li><dd>",
        "<svg><div/>",
        "<x-a></x-b>",
        "<table><td>",
        "<DIV>" + "<br>" * 50,
    ],
)
def test_nesting_is_refused_however_it_is_written(unit):
    assert "nested" in parse_html(unit.encode() * 11_000).refusal


def test_many_tags_side_by_side_are_fine():
    assert product(app(main="<div><p>a<br><span>b</div>" * 10_000)).id == 10


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        ("Not available in your region", Outcome.REGION_LOCKED),
        ("Dieser Artikel ist in Ihrer Region nicht verfügbar", Outcome.REGION_LOCKED),
        ("Este item não está disponível na sua região", Outcome.REGION_LOCKED),
        ("Недоступно в вашем регионе", Outcome.REGION_LOCKED),
        ("您所在的地区无法购买", Outcome.REGION_LOCKED),
        ("You must login first.", Outcome.LOGIN_REQUIRED),
        ("Необходимо войти", Outcome.LOGIN_REQUIRED),
        ("Please try again later.", Outcome.STORE_ERROR),
        ("", Outcome.STORE_ERROR),
    ],
)
def test_error_boxes(message, outcome):
    reading = read(error(message))
    assert (reading.outcome, reading.key, reading.product) == (outcome, (Kind.APP, 44), None)


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        (f'<div id="app_agegate"><select></select>{LOGIN_LINK}</div>', Outcome.AGE_GATE),
        ('<div class="apphub_AppName">It</div><div id="agegate_box"></div>', Outcome.AGE_GATE),
        (f'<div id="app_agegate">{LOGIN_LINK}</div>', Outcome.LOGIN_REQUIRED),
        ('<div data-featuretarget="login"></div>', Outcome.LOGIN_REQUIRED),
    ],
)
def test_a_gate_is_not_the_product_that_it_names(content, outcome):
    reading = read(page(content, address="/sub/5/"))
    assert (reading.outcome, reading.key, reading.product) == (outcome, (Kind.SUB, 5), None)


@given(st.integers(0, len(PAID)), st.integers(0, 80), st.binary(max_size=8))
def test_a_damaged_page_never_raises(start, length, noise):
    whole = PAID.encode()
    reading = read_page(parse_html(whole[:start] + noise + whole[start + length :]))
    assert (reading.outcome is Outcome.OK) == bool(reading.product) != bool(reading.reason)
