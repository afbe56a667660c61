import json
from datetime import datetime
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.steam.document import parse_html
from steamstore.steam.pages.embedded import read_own_store_item
from tests.steam.markup import app, block, product, read, sale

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


@pytest.mark.parametrize(
    "name",
    [
        "None.",
        "none",
        "N/A",
        "-",
        "No",
        "No DRM",
        "DRM-Free",
        "Not required",
        "无",
        "Keine",
        "None (Links to Steam)",
    ],
)
def test_a_notice_that_names_nothing_is_no_notice(name):
    found = product(
        app(
            column=f'<div class="DRM_notice"><div>3rd-party DRM: {name}</div><div>5 machines</div></div>'
            f'<div class="DRM_notice">Requires 3rd-Party Account: {name}</div>'
            f'<div class="anticheat_name">{name}</div>',
            main=f'<div id="game_area_content_descriptors"><p><i>{name}</i></p></div>',
        )
    )
    assert {found.drm_notice, found.account_notice, found.anti_cheat_notice, found.content_notes} == {None}


@pytest.mark.parametrize(
    "name", ["Nonesuch", "NoCopy", "No Limits ID", "(Own) Lock", "Fern (Links to Steam)"]
)
def test_a_name_that_begins_like_a_placeholder_is_kept(name):
    assert product(app(column=f'<div class="DRM_notice">3rd-party DRM: {name}</div>')).drm_notice == name


def headline(label="English Reviews:", scope="in your language", words="Very Positive", text=None):
    explanation = f'<span class="responsive_reviewdesc">- 92% 900 {text}</span>' if text else ""
    return (
        f'<a class="user_reviews_summary_row" itemprop="aggregateRating" data-tooltip-html="92% 900 {scope}">'
        f'<div class="subtitle">{label}</div><span class="game_review_summary">{words}</span>{explanation}'
        '<meta itemprop="reviewCount" content="900"></a>'
    )


def summary(total, positive, score, **others):
    return {"nReviews": total, "nReviewsPositive": positive, "eReviewScore": score, **others}


def review_data(filters=None, **summaries):
    return props('data-featuretarget="appreviews"', summary_options=summaries, filter_options=filters)


def figures(found):
    return found.review_count, found.review_percent, found.review_summary


def test_reviews_come_from_the_json_and_not_from_the_headline():
    languages = [summary(2500, 1500, 5, strLanguage="schinese"), summary(900, 828, 8, strLanguage="english")]
    data = review_data(
        {"nReviewsPositive": 3300, "nReviewsNegative": 950, "rgLanguageOutliers": languages},
        summaryDisplayed=summary(900, 828, 8),
        summaryGlobalNoOutliers=summary(4000, 3199, 6),
        summaryRecent=summary(30, 20, 5),
    )
    found = product(app(glance=headline(), main=data))
    assert figures(found) == (4000, 79, "Mostly Positive")
    assert (found.review_positive, found.review_negative) == (3300, 950)
    assert (found.recent_review_count, found.recent_review_percent) == (30, 66)
    assert found.review_languages == {"schinese": 2500, "english": 900}


@pytest.mark.parametrize(
    ("overall", "expected"),
    [
        (summary(4000, 3600, 8), (4000, 90, "Sehr positiv")),
        (summary(4000, 2000, 5), (4000, 50, "Mixed")),
        (summary(4, 3, 0), (4, None, None)),
        ({"nReviews": 4000, "nLiked": 3600, "eReviewScore": 8}, (None, None, None)),
        (summary(4000, 4001, 8), (None, None, None)),
    ],
)
def test_the_score_takes_the_headline_s_words_only_if_it_is_the_same(overall, expected):
    data = review_data(summaryDisplayed=summary(900, 828, 8), summaryGlobalNoOutliers=overall)
    glance = headline("Rezensionen:", "in Ihrer Sprache", "Sehr positiv")
    assert figures(product(app(glance=glance, main=data))) == expected


@pytest.mark.parametrize(
    ("glance", "main"),
    [
        (headline(), ""),
        (headline(scope="for this game"), ""),
        (headline("简体中文评测：", "篇您语言的用户评测"), ""),
        (headline("Обзоры:", "обзоров на вашем языке"), ""),
        (headline("Umsagnir:", "á þínu máli", text="um þennan leik"), ""),
        (headline("Umsagnir:", "á þínu máli"), review_data(bIsReviewLanguageOutlier=True)),
    ],
)
def test_one_language_s_count_never_passes_for_the_total(glance, main):
    assert figures(product(app(glance=glance, main=main))) == (None, None, None)


def test_a_headline_of_all_languages_is_the_total():
    glance = headline("All Reviews:", "for this game<br>Some are off-topic.", text="for this gameSome are")
    assert figures(product(app(glance=glance))) == (900, 92, "Very Positive")


def test_reviews_by_language_on_an_older_page():
    choices = "".join(
        f'<input name="review_language" id="review_language_{code}" value="{code}" {name}>'
        f'<label for="review_language_{code}">Top 10 <b class="user_reviews_count">({count})</b></label>'
        for code, name, count in [("all", "", "9,000"), ("koreana", 'data-language="Korean"', "1,200")]
    )
    assert product(app(main=choices)).review_languages == {"koreana": 1200}


def store_items(*payloads):
    listed = [{"rgStoreItems": items} for items in payloads]
    return props('data-featuretarget="apppage-store-browse-cache"', rgPayloads=listed)


def test_the_app_s_own_store_item_is_found_among_others():
    others = [{"item_type": 1, "id": 10, "name": "Sub"}, {"item_type": 0, "id": 20, "name": "Other"}]
    first, second = {"id": 10, "name": "Moss", "is_free": None}, {"id": 10, "name": None, "is_free": 1}
    document = parse_html(app(top=store_items([], [*others, first], [second])).encode())
    assert read_own_store_item(document, 10) == {"id": 10, "name": "Moss", "is_free": 1}
    assert read_own_store_item(document, 30) is None


@pytest.mark.parametrize(
    ("rating", "expected"),
    [
        ({"agency": 1, "rating": "m", "image_url": None}, "ESRB M"),
        ({"agency": 4, "rating": "12"}, "USK 12"),
        ({"agency": 99, "rating": "m18", "image_url": "images/game_ratings/MDA/M18.png"}, "MDA M18"),
        ({"agency": 99, "rating": "7"}, None),
        (None, None),
    ],
)
def test_the_age_rating_of_a_store_item(rating, expected):
    assert product(app(top=store_items([{"id": 10, "game_rating": rating}]))).age_rating == expected


@pytest.mark.parametrize(("sub", "final", "hour"), [(1, "1000", 21), (2, "1000", 17), (1, "500", 17)])
def test_the_exact_end_is_taken_only_for_the_same_sale(sub, final, hour):
    ends = [{"discount_end_date": 1751749200}]
    item = {
        "id": 10,
        "best_purchase_option": {"packageid": sub, "final_price_in_cents": final, "active_discounts": ends},
    }
    sentence = '<p class="game_purchase_discount_countdown">Offer ends 5 July</p>'
    html = app(block("Buy Moss Garden", sale("$20", "$10"), sub=1, extra=sentence), top=store_items([item]))
    found = product(html, fetched_at=datetime(2025, 6, 26))
    assert (found.price_final, found.headline_offer.sale_ends_at) == (1000, datetime(2025, 7, 5, hour))


KEYS = (
    *("nReviews", "nReviewsPositive", "nReviewsNegative", "eReviewScore", "rgLanguageOutliers"),
    *(
        "strLanguage",
        "agency",
        "rating",
        "image_url",
        "packageid",
        "formatted_final_price",
        "active_discounts",
    ),
)
ODD_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=6,
)


@given(ODD_JSON)
def test_odd_json_never_costs_the_page(odd):
    items = store_items([{"id": 10, "game_rating": odd, "best_purchase_option": odd}], odd)
    data = review_data(odd, summaryGlobalNoOutliers=odd, summaryRecent=odd, summaryDisplayed=odd)
    html = app(block("Buy Moss Garden", sale("$20", "$10"), sub=1), top=items, main=data)
    assert product(html).price_final == 1000


@pytest.mark.parametrize(
    ("top", "unread"),
    [
        ("", set()),
        (store_items([{"id": 10, "game_rating": None}]), {"achievement_count"}),
        (store_items([]), {"achievement_count", "age_rating"}),
    ],
)
def test_what_today_s_page_cannot_state_has_not_ended(top, unread):
    assert read(app(top=top)).unread == unread
