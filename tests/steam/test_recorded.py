"""What must hold on real pages, beyond the fields that have expected values."""

import random

import pytest

from steamstore import settings
from steamstore.items import Kind, Outcome
from steamstore.steam.document import parse_html
from steamstore.steam.links import LinkExtractor
from steamstore.steam.pages.reading import read_page
from steamstore.steam.routes.search import read_search_results
from tests.steam.markup import STORE, prices


@pytest.fixture(scope="module")
def recorded(shared):
    def load(pattern):
        found = {path.name: path.read_bytes() for path in sorted(shared.glob(f"steam-pages/{pattern}"))}
        assert found
        return found

    return load


def test_every_app_has_the_fields_that_its_page_shows(recorded):
    for name, body in recorded("app/*").items():
        app = read_page(parse_html(body)).product
        assert all([app.short_description, app.screenshots, app.review_count is not None]), name
        assert app.type == "music" or (app.platforms and app.languages), name
        assert bool(app.base_game_id) == (app.type in {"dlc", "music"}), name
        assert app.is_coming_soon == (app.price_final is None), name
        assert app.is_early_access == ("Early Access" in app.genres), name
        assert (app.review_percent is not None) == (app.review_count >= 10), name
        assert all(0 < offer.price_final <= offer.price_regular for offer in app.offers), name


def test_a_cut_anywhere_is_noticed(recorded):
    cuts = random.Random(0)
    for name, body in (recorded("app/*") | recorded("bundle/*") | recorded("gate/*")).items():
        for length in (cuts.randrange(len(body) - 10), len(body.rstrip()) - 1):
            assert read_page(parse_html(body[:length])).outcome is Outcome.UNRECOGNIZED, (name, length)


@pytest.mark.parametrize(
    "renamed",
    [
        *(b"game_area_purchase", b"game_area_purchase_game", b"game_purchase_", b"discount_"),
        *(b"discount_original_price", b"price", b"itemprop"),
    ],
)
def test_changed_markup_gives_the_same_price_or_none_at_all(recorded, renamed):
    for name, body in (recorded("app/*") | recorded("bundle/*")).items():
        before = read_page(parse_html(body)).product
        after = read_page(parse_html(body.replace(renamed, b"renamed"))).product
        assert not after or prices(after) == prices(before), name


def test_browse_pages_are_not_products_but_lead_to_them(recorded):
    extractor = LinkExtractor(STORE, settings.STEAMSTORE_ALLOWLIST.split(","))
    for name, body in (recorded("listing/hub-*") | recorded("listing/home-*")).items():
        document = parse_html(body)
        links = extractor.extract(document)
        assert read_page(document).outcome is Outcome.UNRECOGNIZED, name
        assert len(links.products) > 100, name
        assert all(extractor.canonical(path) == path for path in links.browse_pages), name
        # A hub lists this bundle's id among its "appids".
        assert (Kind.APP, 232) not in links.products, name


def test_search_replies(recorded):
    results = map(read_search_results, recorded("json/search-results-*").values())
    assert [(len(each.keys), each.total) for each in results] == [(16, 116), (50, 116), (50, 4199)]
