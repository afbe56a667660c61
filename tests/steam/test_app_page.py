import json
from datetime import date
from html import escape

import pytest

from steamstore.items import Language
from tests.steam.markup import app, block, product, tag


def company_row(label, *companies, css_id=""):
    links = ", ".join(f'<a href="/curator/1">{name}</a>' for name in companies)
    return f'<div class="dev_row"><div>{label}</div><div class="summary" {css_id}>{links}</div></div>'


def rating(count, verdict, explanation, css=""):
    return (
        f'<div itemprop="aggregateRating"><span class="game_review_summary {css}">{verdict}</span>'
        f'<span class="responsive_reviewdesc">{explanation}</span>'
        f'<meta itemprop="reviewCount" content="{count}"></div>'
    )


def test_the_summary_beside_the_trailer():
    found = product(
        app(
            title=" Moss  &\tGarden™\u200e",
            glance='<img class="game_header_image_full" src="https://cdn.test/h.jpg?t=1">'
            '<div class="game_description_snippet"> Grow &lt;moss&gt;. </div>'
            '<div class="release_date"><div class="date">3. Mai 2021</div></div>'
            + company_row("Entwickler:", "Fern, Inc.", "Lichen", css_id='id="developers_list"')
            + company_row("Publisher:", "Spore House")
            + '<a class="app_tag"> Cozy </a><a class="app_tag">2D</a><div class="app_tag">+</div>',
        )
    )
    assert (found.title, found.type) == ("Moss & Garden™", "game")
    assert (found.banner_url, found.short_description) == ("https://cdn.test/h.jpg?t=1", "Grow <moss>.")
    assert (found.release_text, found.release_date) == ("3. Mai 2021", date(2021, 5, 3))
    assert (found.developers, found.publishers) == (["Fern, Inc.", "Lichen"], ["Spore House"])
    assert found.tags == ["Cozy", "2D"]
    assert (found.is_coming_soon, found.is_early_access, found.review_count) == (False, False, None)


def test_the_head_stands_in_for_a_saved_image_and_a_missing_snippet():
    found = product(
        app(
            glance='<img class="game_header_image_full" src="./page_files/h.jpg">',
            head='<link rel="image_src" href="https://cdn.test/h.jpg">'
            '<meta property="og:description" content="More &amp;quot;moss&amp;quot;">',
        )
    )
    assert (found.banner_url, found.short_description) == ("https://cdn.test/h.jpg", 'More "moss"')


def test_the_column_of_details():
    found = product(
        app(
            column='<div class="game_area_details_specs"><a class="name">Co-op</a></div>'
            '<div class="game_area_details_specs learning_about"><a class="name">Learning</a></div>'
            '<div class="details_block"><b>Headsets</b></div>'
            '<div class="details_block"><b>类型:</b><a href="/genre/Indie/">独立</a>'
            '<b>开发者:</b><a href="/curator/1">Fern</a><a href="/search/?developer=Lichen">Lichen</a>'
            '<b>Publisher:</b><a href="/curator/2">Spore House</a></div>'
            '<table class="game_language_options"><tr><th></th><th>a</th><th>b</th><th>c</th></tr>'
            '<tr class="unsupported"><td>English</td><td colspan="3">No</td></tr>'
            "<tr><td> Czech </td><td>✔</td><td> </td><td>✔</td></tr></table>"
            '<div id="achievement_block"><div class="block_title">Includes 1,200 achievements</div></div>'
            '<div id="game_area_metascore"><div class="score"> 81 </div></div>',
            main='<div class="early_access_header"></div><div>'
            '<div class="game_area_sys_req" data-os="linux"></div>'
            '<div class="game_area_sys_req" data-os="win"></div></div>',
        )
    )
    assert (found.features, found.genres) == (["Co-op"], ["独立"])
    assert (found.developers, found.publishers) == (["Fern", "Lichen"], ["Spore House"])
    assert found.languages == [Language(name="Czech", interface=True, subtitles=True)]
    assert (found.achievement_count, found.metacritic) == (1200, 81)
    assert (found.platforms, found.is_early_access) == (["windows", "linux"], True)


def test_a_points_shop_block_is_known_by_its_words_too():
    column = '<div id="achievement_block"><div class="block_title">9 Points Shop Items</div></div>'
    assert product(app(column=column)).achievement_count is None


def test_points_shop_items_are_not_achievements():
    column = (
        '<div id="achievement_block"><div class="block_title">9 items</div>'
        '<div class="communitylink_points_shop_images"></div></div>'
    )
    assert product(app(column=column)).achievement_count is None


def test_platforms_come_from_the_icons_without_system_requirements():
    icons = '<div class="game_area_purchase_platform"><span class="platform_img mac"></span></div>'
    assert product(app(block("Buy it", tag("$1"), sub=1, extra=icons))).platforms == ["mac"]


@pytest.mark.parametrize(
    ("glance", "main", "expected"),
    [
        (rating(1200, "Mixed", "- 55% of the 1,200"), "", (1200, 55, "Mixed")),
        (rating(1200, "Karışık", "1.200 incelemenin %55 kadarı"), "", (1200, 55, "Karışık")),
        (rating(3, "3 user reviews", "Need more", "not_enough_reviews"), "", (3, None, None)),
        ('<div itemprop="aggregateRating">No user reviews</div>', "", (0, None, None)),
        (
            rating(1200, "Mixed", "55%"),
            '<div class="outlier_totals global"><span class="review_summary_count">9.000</span>'
            '<span class="game_review_summary" data-tooltip-html="88% of 9.000">Positive</span></div>',
            (9000, 88, "Positive"),
        ),
    ],
)
def test_reviews_are_those_in_all_languages(glance, main, expected):
    found = product(app(glance=glance, main=main))
    assert (found.review_count, found.review_percent, found.review_summary) == expected


@pytest.mark.parametrize(("bubble", "kind"), [("dlc", "dlc"), ("soundtrack", "music"), ("mod", "mod")])
def test_an_add_on_names_its_base_game(bubble, kind):
    found = product(
        app(f'<div class="game_area_bubble game_area_{bubble}_bubble"><a href="/app/7/">x</a></div>')
    )
    assert (found.type, found.base_game_id) == (kind, 7)


@pytest.mark.parametrize(("category", "kind"), [(994, "software"), (992, "video"), (993, "hardware")])
def test_the_first_breadcrumb_gives_the_type(category, kind):
    top = f'<div class="breadcrumbs"><a href="/search/?category1={category}">全部</a></div>'
    assert product(app(top=top)).type == kind


def test_dlc_is_listed_but_not_taken_for_an_offer():
    rows = (
        '<a class="game_area_dlc_row" data-ds-appid="11"><input name="subid[]" value="5"></a>'
        f'<a class="game_area_dlc_row" href="/app/12/x/"></a>{tag("$3.00")}'
    )
    found = product(app(rows))
    assert (found.dlc_ids, found.sub_ids, found.price_final) == ([11, 12], [], None)


@pytest.mark.parametrize(
    ("props", "expected"),
    [
        (json.dumps({"screenshots": [{"full": "https://cdn.test/1.jpg"}, {"full": 5}, None]}), ["1.jpg"]),
        ('{"screenshots": 5}', []),
        ("[" * 5000, []),
    ],
    ids=["list", "number", "deep"],
)
def test_screenshots_in_a_carousel(props, expected):
    top = f'<div class="gamehighlight_desktopcarousel" data-props="{escape(props)}"></div>'
    assert product(app(top=top)).screenshots == [f"https://cdn.test/{name}" for name in expected]


def test_screenshots_as_links_lose_the_link_filter():
    top = '<a class="highlight_screenshot_link" href="https://c.test/linkfilter/?url=https://cdn.test/1.jpg"></a>'
    assert product(app(top=top)).screenshots == ["https://cdn.test/1.jpg"]


@pytest.mark.parametrize(
    ("category", "trail", "icon", "expected"),
    [
        ("", '<a href="/app/20/"></a><a href="/dlc/20/"></a>', "", ("dlc", 20)),
        ("category1=994", '<a href="/dlc/20/"></a>', "", ("dlc", 20)),
        ("", '<a href="/app/20/"></a>', "ico_dlc", ("dlc", 20)),
        ("category1=990", '<a href="/dlc/20/"></a>', "ico_dlc", ("music", 20)),
        ("category1=997", '<a href="/app/20/"></a>', "", ("mod", 20)),
        ("", "", "ico_coop", ("game", None)),
    ],
)
def test_a_withdrawn_add_on_keeps_its_type_and_base_game(category, trail, icon, expected):
    top = f'<div class="breadcrumbs"><a href="/search/?{category}"></a>{trail}<a href="/app/10/"></a></div>'
    found = product(app(top=top, column=f'<img src="/ico/{icon}.png">'))
    assert (found.type, found.base_game_id) == expected


def test_placeholders_are_not_companies():
    placeholders = ("N/A", "n.a.", "(none)", "TBD", "-", "???", "Unknown", "无")
    real = ["Unknown Ferns", "None Such", "NAN", "+"]
    found = product(
        app(
            glance=company_row("Developer:", *placeholders, *real, css_id='id="developers_list"'),
            column='<div class="details_block"><b>Publisher:</b><a href="/publisher/x">N/A</a></div>',
        )
    )
    assert (found.developers, found.publishers) == (real, [])


@pytest.mark.parametrize(
    ("score", "expected"),
    [("<span>81</span><span>/</span><span>100</span>", 81), ("7/100", 7), ("<span>NA</span>/100", None)],
)
def test_metacritic_on_older_pages(score, expected):
    assert product(app(column=f'<div id="game_area_metascore">{score}</div>')).metacritic == expected
