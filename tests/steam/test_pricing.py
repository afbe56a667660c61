from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.items import Kind, Offer, Outcome
from tests.steam.markup import (
    app,
    block,
    bundle_data,
    dropdown,
    package,
    prices,
    product,
    read,
    sale,
    sale_icon,
    tag,
)

OWN = block("Buy Moss Garden", sale("$20.00", "$10.00", exact=1000), sub=1)
PLAY = "<a href=\"javascript:ShowGotSteamModal('steam://run/10')\">Play</a>"
FREE = block("Play Moss Garden", tag("Darmowa") + PLAY)
DEMO = block("Download Moss Garden Demo", tag("Free Demo 2"), css="demo_above_purchase")
SOON = '<div class="game_area_comingsoon game_area_bubble"></div>'
BUNDLE = block("Buy Garden Set <span>BUNDLE</span>", sale(None, "$10.00", standing=10), bundle=3)
DISTRACTIONS = [
    DEMO,
    BUNDLE,
    block("Play Moss Garden", PLAY, css="free_weekend"),
    block("Buy Moss Garden 4-Pack", tag("$10.00"), sub=2),
    block("Buy Moss Garden Deluxe", sale("$40.00", "$10.00"), sub=4),
    dropdown("Included with a pass", {5: "$10.00 / month"}),
]


@given(st.permutations([OWN, OWN, *DISTRACTIONS]), st.sampled_from(["10.00", None]))
def test_the_apps_own_offer_wins_in_any_order(blocks, stated):
    found = product(app(*blocks, stated=stated))
    assert (prices(found), found.currency, found.headline_offer.id) == ((1000, 2000, False), "USD", 1)
    assert (sorted(found.sub_ids), found.bundle_ids) == ([1, 2, 4, 5], [3])


@pytest.mark.parametrize("heading", ["Moss Garden kaufen", "购买 Moss Garden™", "Pre-Purchase MOSS GARDEN"])
def test_the_own_offer_is_known_in_other_languages(heading):
    assert (
        product(app(DISTRACTIONS[4], block(heading, tag("$12.00"), sub=1), stated="10")).price_final == 1200
    )


def test_the_stated_price_picks_among_editions():
    blocks = block("Buy Moss Garden Art", tag("$2.00"), sub=6), block("Buy Gold", tag("$9.00"), sub=7), BUNDLE
    assert product(app(*blocks, stated="9.00")).headline_offer.id == 7
    assert product(app(*blocks, stated="10.00")).headline_offer.kind is Kind.BUNDLE


def test_a_single_copy_beats_the_multi_pack_that_the_page_states():
    blocks = block("Buy Moss 2-Pack", tag("$8.00"), sub=2), block("Buy Moss", tag("$9.00"), sub=1)
    assert product(app(*blocks, stated="8.00")).price_final == 900


def test_an_app_sold_only_in_a_drop_down_list():
    entries = {6: 'One - Two - <span class="discount_original_price">$8.00</span> $4.00', 7: "$9.99 / month"}
    found = product(app(dropdown("Buy a licence", entries), stated="4.00"))
    assert (prices(found), found.headline_offer.name) == ((400, 800, False), "One - Two")
    assert found.offers[1].price_final == 999


@pytest.mark.parametrize("stated", ["0.00", None])
def test_free_to_play_stays_free_beside_paid_options(stated):
    found = product(app(FREE, OWN, BUNDLE, stated=stated))
    assert (prices(found), found.currency, found.headline_offer) == ((0, 0, True), "USD", None)
    assert len(found.offers) == 2


@pytest.mark.parametrize("word", ["Free", "Zdarma"])
def test_a_free_licence_is_free(word):
    assert prices(product(app(block("Download it", tag(word), sub=9), stated="0"))) == (0, 0, True)


def test_a_demos_own_page_is_free():
    found = product(app(DEMO, stated="0", column='<img src="/ico/ico_demo.gif">'))
    assert (found.type, prices(found)) == ("demo", (0, 0, True))


@pytest.mark.parametrize("final", ["$0.00", "Free"])
def test_a_giveaway_keeps_its_regular_price(final):
    giveaway = block("Get Moss Garden", sale("$20.00", final, exact=2000).replace("-50%", "-100%"), sub=9)
    found = product(app(OWN, giveaway, stated="0.00"))
    assert (prices(found), found.headline_offer.is_free_to_keep) == ((0, 2000, False), True)


def test_a_countdown_gives_the_end_of_a_sale():
    script = "<script>InitDailyDealTimer( $Countdown, 86400 );</script>"
    found = product(
        app(block("Buy Moss Garden", sale("¥ 1,980", "¥ 990"), sub=1, extra=script), country="JP")
    )
    assert found.currency == "JPY"
    assert found.offers == [
        Offer(
            kind=Kind.SUB,
            id=1,
            name="Moss Garden",
            price_regular=198000,
            price_final=99000,
            sale_ends_at=datetime(1970, 1, 2),
        )
    ]


@pytest.mark.parametrize(
    "html",
    [
        app(),
        app(stated="0.00"),
        app(block("Download Moss Garden Demo", sub=9, css="demo_above_purchase")),
        app(BUNDLE),
        app(DEMO, SOON, stated="0.00"),
        app(SOON, block("Join the playtest", extra='<div class="game_pt_note"></div>')),
    ],
    ids=["delisted", "delisted-at-zero", "demo", "only-in-a-bundle", "coming-soon", "playtest"],
)
def test_nothing_to_buy_is_not_free(html):
    found = product(html)
    assert (prices(found), found.currency) == ((None, None, False), None)


@pytest.mark.parametrize(
    "html",
    [
        app(block("Buy Moss Garden", tag("ten dollars"), sub=1)),
        app(block("Buy Moss Garden", tag("??"))),
        app(block("Buy Moss Garden", sub=1), DISTRACTIONS[4], stated="10.00"),
        app(block("Buy Moss Garden", sale("twenty", "$10.00"), sub=1), stated="10.00"),
        app(OWN.replace("discount_original_price", "was"), stated="10.00"),
        app(OWN.replace("game_area_purchase_game", "buy_box"), stated="10.00"),
        app(OWN.replace("game_area_purchase_game", "buy_box")),
        app(OWN).replace("game_area_purchase", "buy"),
        app(FREE.replace("game_area_purchase_game", "buy_box"), stated="0.00"),
        app(stated="ten"),
        package("/sub/1/", block("Buy Garden Set", tag("??"), sub=1)),
        package("/bundle/3/", block("Buy Garden Set", sale(None, "??"), bundle=3)),
    ],
    ids=range(12),
)
def test_a_price_that_cannot_be_read_is_not_a_fact(html):
    reading = read(html)
    assert (reading.outcome, reading.reason) == (Outcome.UNRECOGNIZED, "the price cannot be read")


def test_a_price_in_no_known_currency_is_not_a_fact():
    html = package("/sub/1/", block("Buy Garden Set", tag("5 ¤"), sub=1), country="")
    assert read(html).reason == "the currency cannot be told"


def test_the_stated_price_serves_where_nothing_hints_at_a_sale():
    assert prices(product(app("<div>Reserve yours</div>", stated="399.00"))) == (39900, 39900, False)


@pytest.mark.parametrize(
    ("price", "data", "expected"),
    [
        (sale(None, "$27.00", standing=10), bundle_data(10, (1000, 1000), (2000, 2000)), (2700, 2700, 3000)),
        (
            sale("$27.00", "$18.00", standing=10),
            bundle_data(10, (1000, 1000), (2000, 1000)),
            (1800, 2700, 3000),
        ),
        (sale("$30.00", "$18.00", standing=10), 'data-ds-bundle-data="{"', (1800, 2700, 3000)),
        (sale("$30.00", "$26.98", standing=10), "", (2698, 2698, 3000)),
        (sale("¥ 1,234", "¥ 500", standing=10), "", (50000, 111100, 123400)),
    ],
)
def test_a_bundles_regular_price_includes_its_standing_discount(price, data, expected):
    found = product(package("/bundle/3/", block("Buy Garden Set", price, bundle=3, wrapper=data)))
    assert (found.price_final, found.price_regular, found.price_of_parts) == expected
    assert (found.standing_discount, found.bundle_ids) == (10, [])


def test_a_bundles_contents_and_terms():
    found = product(
        package(
            "/bundle/3/",
            '<img class="package_header" src="https://cdn.test/b.jpg">',
            block("Buy", tag("¥ 9"), bundle=3, wrapper=bundle_data(0, (900, 900), together=True)),
            '<div class="tab_item" data-ds-appid="10"></div>',
            '<div class="tab_item" data-ds-packageid="7" data-ds-appid="10,80"></div>',
            '<div class="tab_item"><a href="/app/90/"></a></div><a class="small_cap" data-ds-appid="99"></a>',
            country="CN",
        )
    )
    assert (found.title, found.banner_url, found.currency) == ("Garden Set", "https://cdn.test/b.jpg", "CNY")
    assert (found.app_ids, found.sub_ids, found.bundle_type) == ([10, 80, 90], [7], "must_buy_together")


def test_a_subs_price_is_that_of_its_own_block():
    found = product(
        package(
            "/sub/8/",
            BUNDLE.replace("$", "€"),
            block("Buy Garden Set", sale("20,--€", "9,99€"), sub=8),
            '<div class="tab_item" data-ds-appid="10"></div>',
            '<div class="package_totals_area"><div class="price">25,--€</div>'
            '<div class="price">9,99€</div></div>',
        )
    )
    assert (prices(found), found.currency) == ((999, 2000, False), "EUR")
    assert (found.app_ids, found.price_of_parts, found.bundle_type) == ([10], 2500, None)


def test_a_sub_that_is_no_longer_sold():
    found = product(package("/sub/8/", '<div class="tab_item" data-ds-appid="10"></div>'))
    assert prices(found) == (None, None, False)


@pytest.mark.parametrize(
    ("table", "final", "expected"),
    [
        ('<table><tr><td class="normal_price">19,98€</td></tr></table>', "5,99€", (1998, 0)),
        ("", "5,99€", (1999, 4)),
        ("", "6,--€", None),
    ],
)
def test_a_sale_that_shows_an_icon_is_no_price_cut(table, final, expected):
    offer = block("Buy Moss Garden", sale_icon(final, 70), sub=1, extra=table)
    for html in (app(offer, country="DE"), package("/sub/1/", offer, country="DE")):
        found = read(html).product
        assert (found and (found.price_regular, found.headline_offer.regular_margin)) == expected


@pytest.mark.parametrize(
    "free",
    [
        block("Play Moss Garden Free Trial", tag("Free"), sub=9),
        block("Play Moss Garden Demo", PLAY),
        block("Moss Garden – Testversion spielen", tag("Kostenlos")),
        block("Moss Garden 試玩", PLAY),
        block("Get Moss Garden Character Creator", tag("Free"), sub=9),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("stated", ["0.00", None])
def test_a_trial_does_not_make_a_paid_game_free(free, stated):
    assert prices(product(app(free, OWN, stated=stated))) == (1000, 2000, False)


def test_a_free_game_may_have_trial_in_its_title():
    assert product(app(block("Play Time Trial", PLAY), title="Time Trial", stated="0")).is_free


@pytest.mark.parametrize(("other", "expected"), [("79.99", 3), ("19.99", 4)])
def test_a_bundle_named_like_the_app_beats_any_sub_but_a_cheaper_one_that_steam_names(other, expected):
    blocks = (
        block("Buy Moss Garden Art", tag("$2.00"), sub=6),
        block("Buy Moss Garden Saga", tag(f"${other}"), sub=4),
        block("Buy Moss Garden", tag("$59.99"), bundle=3),
    )
    assert product(app(*blocks, stated=other)).headline_offer.id == expected


@pytest.mark.parametrize(
    ("text", "served", "asked", "expected"),
    [
        ("¥ 58", "", "CN", (None, "CNY")),
        ("¥ 58", "JP", "CN", ("JP", "JPY")),
        ("£5.00", "", "US", ("GB", "GBP")),
        ("$20.00", "JP", "JP", None),
        ("$20.00", "JP", None, None),
        ("$20.00", "", "JP", None),
        ("20,--€", "JP", "JP", None),
        ("20 ¤", "PL", "PL", None),
    ],
)
def test_the_sign_and_the_country_must_agree(text, served, asked, expected):
    found = read(package("/sub/1/", block("Buy", tag(text), sub=1), country=served), country=asked).product
    assert (found and (found.country, found.currency)) == expected


def test_the_sign_and_the_currency_that_the_page_names_must_agree():
    assert "not in JPY" in read(app(OWN, stated="10.00", currency="JPY", country="JP")).reason


def test_a_sum_of_discounted_parts_is_not_the_price_of_the_parts():
    totals = '<div class="package_totals_area"><div class="price">$15</div><div class="price">$9</div></div>'
    part = f'<div class="tab_item" data-ds-appid="10">{sale("$20", "$10")}</div>'
    assert product(package("/sub/8/", block("Buy", tag("$9"), sub=8), part, totals)).price_of_parts is None
