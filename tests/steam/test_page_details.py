import json
from html import escape

import pytest

from tests.steam.markup import app, product

FILTER = "https://steamcommunity.com/linkfilter/"


def props(attributes, **values):
    return f'<div {attributes} data-props="{escape(json.dumps(values))}"></div>'


def system(name, **columns):
    cells = "".join(f'<div class="game_area_sys_req_{side}">{text}</div>' for side, text in columns.items())
    return f'<div class="game_area_sys_req" data-os="{name}">{cells}</div>'


def test_long_texts_are_plain_with_a_line_for_each_paragraph():
    found = product(
        app(
            main='<div id="game_area_description"><h2>Über das Spiel</h2>Grow\n <b>moss</b>.<br><br>'
            '<h2>More</h2><img alt="a>b"><ul><li>&lt;b&gt;&nbsp;&amp; ferns</li></ul>'
            "<script>x()</script><!-- a > b --></div>"
            '<div id="game_area_content_descriptors"><h2>Mature</h2><p>They say:</p><p><i>Slugs</i></p></div>'
        )
    )
    assert (found.description, found.content_notes) == ("Grow moss.\nMore\n<b> & ferns", "Slugs")


def test_requirements_by_platform_and_level():
    systems = (
        system("win", leftCol="<b>最低配置:</b><ul><li><b>OS:</b> 7</li><li>1 GB</li></ul>", rightCol="2 GB")
        + system("mac", full="<p><b>Minimum:</b> 1 GB</p><p><b>Recommended:</b> 4 GB</p>")
        + system("linux", full="<b>Empfohlen:</b><br>8 GB")
    )
    assert product(app(main=f"<div>{systems}</div>")).requirements == {
        "windows": {"minimum": "OS: 7\n1 GB", "recommended": "2 GB"},
        "mac": {"minimum": "1 GB", "recommended": "4 GB"},
        "linux": {"recommended": "8 GB"},
    }


@pytest.mark.parametrize(
    ("listed", "ids", "votes"),
    [
        (
            '{"tagid":7,"name":"2D ","count":3},{"tagid":9,"name":"Cozy","count":5}',
            [9, 7],
            {"2D": 3, "Cozy": 5},
        ),
        ('{"tagid":9,"name":"Cozy","count":5}', [], {"Cozy": 5}),
        ('{"tagid":9,"name":"Cozy","count":"many"}', [], {}),
        ("", [], {}),
    ],
)
def test_tag_ids_are_parallel_to_the_tags_or_absent(listed, ids, votes):
    glance = '<a class="app_tag">Cozy</a><a class="app_tag">2D</a>'
    found = product(app(glance=glance, main=f"<script>InitAppTagModal( 10,\n[{listed}], [] );</script>"))
    assert (found.tag_ids, found.tag_votes) == (ids, votes)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("95% of the 1,982 user reviews in the last 30 days are positive.", (95, 1982)),
        ("过去 30 天内的 5,809 篇用户评测中有 30% 为好评。", (30, 5809)),
        ("Son 30 gündeki 30 incelemenin %80 kadarı olumlu.", (80, 30)),
        ("95% of the 30 user reviews for this game are positive.", (None, None)),
    ],
)
def test_recent_reviews(sentence, expected):
    found = product(app(glance=f'<a class="user_reviews_summary_row" data-tooltip-html="{sentence}"></a>'))
    assert (found.recent_review_percent, found.recent_review_count) == expected


def test_what_a_new_page_holds_as_json():
    carousel = 'data-featuretarget="storeitems-carousel"'
    labels = '<label for="review_type_positive">(1.200)</label><label for="review_type_negative">(7)</label>'
    html = app(
        top=props('class="gamehighlight_desktopcarousel"', trailers=[{"hlsManifest": "https://v.test/1"}, 5]),
        column=props(
            'data-featuretarget="store-sidebar-controller-support-info"', bFullXboxControllerSupport=1
        ),
        main=props(carousel, seeAllLink="/franchise/moss", appIDs=[1])
        + props(carousel, seeAllLink="/recommended/morelike/app/10/", appIDs=[30, 20])
        + labels,
    )
    found = product(html.replace("data-config", """data-deckcompatibility='{"resolved_category":2}' x"""))
    assert (found.trailers, found.controller_support) == (["https://v.test/1"], "full")
    assert (found.similar_app_ids, found.deck_status) == ([30, 20], "playable")
    assert (found.review_positive, found.review_negative) == (1200, 7)


def test_the_same_on_an_old_page():
    found = product(
        app(
            top='<div class="highlight_movie" data-webm-source="https://v.test/1.webm"></div>',
            column='<img src="/ico/ico_partial_controller.png"><img src="/images/ratings/esrb_m.gif">',
            main='<script>RenderMoreLikeThisBlock( ["30","20"], true );</script>',
        )
    )
    assert (found.trailers, found.controller_support) == (["https://v.test/1.webm"], "partial")
    assert (found.similar_app_ids, found.age_rating, found.deck_status) == ([30, 20], "ESRB M", None)


@pytest.mark.parametrize(
    ("link", "label", "website"),
    [
        (
            f'href="{FILTER}?u=https%3A%2F%2Fmoss.test%2F%3Fa%3D1"',
            "Visit the website",
            "https://moss.test/?a=1",
        ),
        (f'href="{FILTER}?url=http://moss.test/?a=1&b=%20"', "Посетить сайт", "http://moss.test/?a=1&b=%20"),
        ('href="https://moss.test/m.pdf"', "View the manual", None),
        ('href="https://video.test/moss" data-tooltip-text="x"', "Cobweb on Video", None),
        (f'href="{FILTER}?u=javascript%3Ax()"', "Visit the website", None),
    ],
)
def test_the_website_is_told_from_other_links(link, label, website):
    assert product(app(column=f'<a class="linkbar" {link}>{label}</a>')).website == website


@pytest.mark.parametrize(
    ("drm", "account"),
    [
        ("Incorporates 3rd-party DRM: ", "Requires 3rd-Party Account:&nbsp;"),
        ("Nutzt Drittanbieter-DRM: ", "Benötigt Drittanbieteraccount: "),
        ("包含第三方数字版权管理：", "需要第三方帐户："),
    ],
)
def test_third_party_notices_the_rating_and_the_franchise(drm, account):
    found = product(
        app(
            column=f'<div class="DRM_notice"><div>{drm}Padlock</div><div>5 machines</div></div>'
            f'<div class="DRM_notice">{account}Fern ID</div>'
            '<div class="DRM_notice">Agree to <a href="/eula/10">Moss DRM: EULA</a></div>'
            '<div class="DRM_notice"><script>drm:1</script></div>'
            '<div class="anticheat_section DRM_notice"><div>Uses anti-cheat</div>'
            '<div class="anticheat_name">Otter<span> - stays installed</span></div></div>'
            '<img src="/game_ratings/PEGI/16.png?v=3">'
            '<div class="details_block"><b>系列:</b><a href="/franchise/fern">Gardens</a></div>'
        )
    )
    assert (found.drm_notice, found.account_notice) == ("Padlock; 5 machines", "Fern ID")
    assert (found.anti_cheat_notice, found.age_rating, found.franchise) == ("Otter", "PEGI 16", "Gardens")
