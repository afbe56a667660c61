"""The real parsers read the model's values from pages and from batch replies alike."""

from datetime import date, timedelta

import pytest

from steamstore.items import Kind, Outcome, PriceClaim, ProductKey, Status
from steamstore.sandbox.banners import banner_url
from steamstore.sandbox.reviews import InventedReviews
from steamstore.sandbox.store import Store
from steamstore.steam.countries import COUNTRIES, currency_of
from steamstore.steam.routes.api import items_path, read_items_reply
from steamstore.steam.routes.prices import read_resolved_bundles, read_resolved_subs
from steamstore.steam.routes.search import read_rows, read_search_results
from tests.sandbox.visiting import ask, read

DAY = date(2026, 3, 2)
ONE_COUNTRY_A_CURRENCY = sorted({currency_of(code): code for code in sorted(COUNTRIES)}.values())


def listings(store, keys, country="US"):
    return read_items_reply(
        ask(store, items_path(keys, country=country, language="english")).content, country
    )


def both_sources(store, country):
    keys = store.readable(country=country)
    for key, listing in zip(keys, listings(store, keys, country), strict=True):
        reading = read(store, f"/{key}/?cc={country}")
        assert (reading.outcome, reading.key, reading.country) == (Outcome.OK, key, country), reading.reason
        yield store.products[key], reading.product, listing.product


def assert_prices_agree(store, country):
    for sold, page, item in both_sources(store, country):
        truth = store.price(sold.key, country)
        for product in (page, item):
            found = (product.currency, product.price_regular, product.price_final)
            assert found == (truth[:3] if truth else (None, None, None)), (sold.key, store.today)
            assert product.is_free == bool(truth and truth.regular == 0)
            if truth and truth.regular:
                offer = product.headline_offer
                assert (offer.kind, offer.id) == (sold.own_sub or sold.key)
                assert offer.is_free_to_keep == truth.is_free_to_keep
        if truth and truth.regular:
            ends = item.headline_offer.sale_ends_at
            assert (ends and ends.date()) == truth.sale_ends


@pytest.mark.parametrize("country", ["US", "DE"])
def test_every_fact_of_every_product(country):
    store = Store(today=DAY)
    for sold, page, item in both_sources(store, country):
        reviews = store.reviews(sold.key) or (None, None)
        for product in (page, item):
            assert (product.title, product.banner_url) == (sold.title, banner_url(sold.key))
            assert (product.developers, product.publishers) == (sold.developers, sold.publishers)
            assert product.app_ids == [app.key.id for app in store.on_show(sold.contents, country)]
            if sold.is_app:
                assert (product.type, product.short_description) == (sold.type, sold.description)
                assert product.release_date == store.release_date(sold.key)
                assert product.is_coming_soon == store.is_coming_soon(sold.key)
                assert product.is_early_access == sold.early_access
                assert product.base_game_id == (sold.base_game and sold.base_game.id)
                assert (product.review_count, product.review_percent) == reviews
                assert product.platforms == sold.platforms or sold.type == "music"
        for name in ("sub_ids", "bundle_ids", "review_summary", "standing_discount", "bundle_type"):
            assert getattr(page, name) == getattr(item, name), (sold.key, name)
        assert (page.genres, page.tags, page.features) == (sold.genres, sold.tags, sold.features)
        assert page.dlc_ids == [key.id for key in sold.dlc]
        assert (page.metacritic, page.achievement_count) == (sold.metacritic, None)
        if sold.is_app:
            assert [language.name for language in page.languages] == sold.languages
        if sold.key.kind is Kind.BUNDLE:
            assert page.standing_discount == sold.standing_discount
            apart = sum(price.regular for _, price in store.parts(sold, country))
            assert page.price_of_parts == item.price_of_parts == apart


@pytest.mark.parametrize("country", ["US", "GB", "DE", "JP", "BR"])
@pytest.mark.slow
def test_prices_over_a_season(country):
    store = Store(30)
    for step in range(13):
        store.today = DAY + timedelta(5 * step)
        assert_prices_agree(store, country)


@pytest.mark.parametrize("country", ["US", "JP"])
def test_the_demo_s_prices_in_a_store_wide_sale(country):
    assert_prices_agree(Store(today=date(2026, 12, 25)), country)


@pytest.mark.parametrize("country", ONE_COUNTRY_A_CURRENCY)
def test_prices_in_every_currency(country):
    assert_prices_agree(Store(10, today=DAY), country)


def test_plain_apps_read_as_priced_apps_that_name_no_sub():
    store = Store(20, plain=True)
    assert list(store.products) == [ProductKey(Kind.APP, number) for number in range(10, 210, 10)]
    for sold, *products in both_sources(store, "US"):
        for product in products:
            assert (product.title, product.price_final, product.sub_ids) == (sold.title, sold.price, [])


def test_changes_to_the_model_show_in_both():
    store = Store(10, today=DAY)
    sold = store.products[store.cases["ordinary"]]
    sold.title = '<script>"x" & %s =1+1</script>'
    sold.fix_price(4000, percent_off=25, ends=DAY + timedelta(2))
    store.products[store.cases["bundle"]].fix_price(1234)
    store.products[store.products[store.cases["emoji"]].own_sub].fix_price(777)
    assert store.price(sold.key) == store.price(sold.own_sub) == ("USD", 4000, 3000, DAY + timedelta(2))
    assert store.price(store.cases["emoji"]).final == 777
    assert_prices_agree(store, "US")
    assert read(store, f"/{sold.key}/").product.title == sold.title
    store.today += timedelta(2)
    assert store.price(sold.key) == ("USD", 4000, 4000, None)


def test_gates_and_absences():
    store = Store(30, today=DAY)
    mature, walled, locked, moved, removed = (
        store.cases[case] for case in ("mature", "login_wall", "locked_abroad", "redirected", "removed")
    )

    def destination(key, **options):
        return ask(store, f"/{key}/?cc=DE", **options).headers["Location"].split("/", 3)[3]

    assert destination(mature, cookie="birthtime=1") == f"agecheck/{mature}/"
    assert read(store, f"/agecheck/{mature}/", cookie="").outcome is Outcome.AGE_GATE
    assert read(store, f"/{destination(walled)}").outcome is Outcome.LOGIN_REQUIRED
    assert read(store, f"/{locked}/?cc=DE").outcome is Outcome.REGION_LOCKED
    assert destination(moved) == f"{store.cases['ordinary']}/"
    assert destination(removed) == destination("bundle/99999") == ""
    assert [store.status(key, "DE") for key in (mature, walled, locked, moved, removed)] == [
        *(Status.OK, Status.LOGIN_REQUIRED, Status.REGION_LOCKED, Status.REDIRECTED, Status.REMOVED)
    ]
    found = [
        (bool(item.product), item.is_region_locked)
        for item in listings(store, [walled, locked, removed], "DE")
    ]
    assert found == [(True, False), (False, True), (False, False)]


def test_the_details_that_only_an_app_s_page_has():
    store = Store(48, today=DAY)
    for key in store.readable(Kind.APP):
        app, page = store.products[key], read(store, f"/{key}/").product
        reviews, recent = store.reviews(key), InventedReviews(store, app).recent()
        expected = {
            "description": "\n".join(app.paragraphs),
            "tag_votes": app.tag_votes,
            "review_positive": reviews and reviews.positive,
            "review_negative": reviews and reviews.total - reviews.positive,
            "review_languages": {code: each.total for code, each in reviews.by_language.items()}
            if reviews
            else {},
            "recent_review_count": recent and recent.total,
            "recent_review_percent": recent and recent.percent,
            "deck_status": app.deck_status,
            "controller_support": app.controller_support,
            "website": app.website or None,
            "franchise": next(iter(app.franchises), None),
            "age_rating": app.pegi_age and f"PEGI {app.pegi_age}",
            "content_notes": app.content_notes or None,
            "drm_notice": app.drm or None,
            "account_notice": app.account or None,
            "anti_cheat_notice": app.anti_cheat or None,
        }
        assert {name: getattr(page, name) for name in expected} == expected
        assert set(page.similar_app_ids) == {other.key.id for other in store.linked(app.similar, "US")}
        assert (len(page.trailers), list(page.requirements)) == (app.trailer_count, app.platforms)
        assert page.requirements["windows"]["recommended"].endswith(f"Memory: {2 * app.memory_gb} GB RAM")


@pytest.mark.parametrize("country", ["US", "DE", "JP"])
def test_rows_and_resolved_packages_state_only_true_prices(country):
    store, claims = Store(48), set()
    for step in range(4):
        store.today = DAY + timedelta(9 * step)
        search = ask(store, f"/search/results/?count=100&category1=996&cc={country}")
        found = read_rows(read_search_results(search.content).document, country)
        for kind, name, read_reply in (
            (Kind.BUNDLE, "bundle", read_resolved_bundles),
            (Kind.SUB, "package", read_resolved_subs),
        ):
            ids = ",".join(str(key.id) for key in store.products if key.kind is kind)
            reply = ask(store, f"/actions/ajaxresolve{name}s?{name}ids={ids}&cc={country}")
            found += read_reply(reply.content, country)
        for listing in found:
            product, truth = listing.product, store.price(listing.key, country)
            assert product.title == store.products[listing.key].title
            claims.add(listing.price_claim)
            if listing.price_claim is PriceClaim.STATED:
                # During a sale, a bundle's regular price is worked out, and its parts are rounded one by one.
                margin = product.headline_offer.regular_margin if listing.key.kind is Kind.BUNDLE else 0
                assert product.price_final == truth.final, (listing.key, store.today)
                assert abs(product.price_regular - truth.regular) <= margin, (listing.key, store.today)
    assert claims >= {PriceClaim.STATED, PriceClaim.DOUBTFUL, PriceClaim.UNSTATED}
