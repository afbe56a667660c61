import json
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy.http import HtmlResponse

from steamstore import settings
from steamstore.items import Kind, ProductKey
from steamstore.steam.document import parse_html
from steamstore.steam.links import LinkExtractor
from tests.steam.markup import STORE

ORIGIN = "http://127.0.0.1:8000"
ALLOWLIST = settings.STEAMSTORE_ALLOWLIST.split(",")
extractor = LinkExtractor(ORIGIN, ALLOWLIST)


def anchors(*addresses):
    return "".join(f'<a href="{escape(address)}">x</a>' for address in addresses)


def extract(html, base_path="/", using=extractor):
    return using.extract(parse_html(html.encode()), base_path)


def met(html):
    return [str(key) for key in extract(html).products]


@pytest.mark.parametrize(
    ("address", "path"),
    [
        (ORIGIN, "/"),
        (f"{STORE}/?snr=1_4", "/"),
        (f" {STORE}//app/10/Some_Title/?utm_source=x#top ", "/app/10/"),
        ("HTTP://STORE.steampowered.com:80/agecheck/sub/7", "/sub/7/"),
        ("store.steampowered.com/bundle/3", "/bundle/3/"),
        ("/search/results/?tags=1&page=2", "/search/"),
        ("/dlc/10/Some_Title/list/4", "/dlc/10/"),
        ("/tags/en/Open%20World?l=german", "/tags/en/Open%20World/"),
        ("/tags/fr/Rétro gaming/", "/tags/fr/R%C3%A9tro%20gaming/"),
        ("/developer/about", "/developer/about/"),
        ("/legal/../genre/./Action", "/genre/Action/"),
        ("/app/10/?" + "x" * 1000, "/app/10/"),
    ],
    ids=lambda value: value[:50],
)
def test_canonical_paths(address, path):
    assert extractor.canonical(address) == path


@pytest.mark.parametrize(
    "address",
    [
        *("", "#", "?l=german", "javascript:addToCart(5)", "steam://store/10", "mailto:a@b.test", "//[/"),
        *("https://steamcommunity.com/app/10", "http://127.0.0.1:9/app/10/", f"{STORE}.example.com/app/10/"),
        *("/legal/", "/apple/", "/app/", "/app/0/", "/developer/Fern/about/", "/genre/%2e%2e/login/"),
        *("/sale/a/b/c/d/e/f", "/sale/" + "x" * 600),
    ],
    ids=lambda value: value[:50],
)
def test_what_is_not_followed(address):
    assert extractor.canonical(address) is None


@given(st.lists(st.sampled_from([*ALLOWLIST, "", "..", "10", "about", "a b", "%"]) | st.text(max_size=4)))
def test_a_canonical_path_is_its_own_canonical_path(segments):
    path = extractor.canonical(f"{STORE}/{'/'.join(segments)}")
    assert path is None or (extractor.canonical(path) == path and path.isascii())


def test_links_are_sorted_into_products_listings_and_ignored():
    links = extract(
        anchors(
            "/app/10/A/", "/app/10/?snr=2", "/dlc/20/B/", "/recommended/morelike/bundle/3/", "/search/?a=1"
        )
        + anchors("/search/?a=2", "/news/", "/news/", "/news/app/593110/", "https://other.test/app/1/")
        + f"<a></a><a href></a><!-- {anchors('/app/98/')} --><script>'{anchors('/app/99/')}'</script>"
    )
    assert [str(key) for key in links.products] == ["app/10", "app/20", "bundle/3"]
    assert links.browse_pages == ["/dlc/20/", "/recommended/morelike/bundle/3/", "/search/"]
    assert links.ignored == {"/news": 3}


def test_a_relative_link_depends_on_its_page():
    assert extract(anchors("../Indie"), "/genre/Action/").browse_pages == ["/genre/Indie/"]
    assert extract(anchors("../Indie"), "/tags/en/2D/").browse_pages == ["/tags/en/Indie/"]


def test_the_allowlist_limits_what_is_followed_but_not_what_is_met():
    narrow = LinkExtractor(ORIGIN, ["app", "/tags/en/"])
    links = extract(anchors("/", "/sub/7/", "/tags/en/2D/", "/tags/english/", "/dlc/20/"), using=narrow)
    assert links.products == [(Kind.SUB, 7), (Kind.APP, 20)]
    assert (links.browse_pages, links.ignored) == (["/", "/tags/en/2D/"], {"/sub": 1, "/tags": 1, "/dlc": 1})
    assert [narrow.allows(ProductKey(kind, 1)) for kind in Kind] == [True, False, False]


def test_forms_and_data_attributes():
    assert met(
        '<div data-ds-itemkey="Sub_7" data-ds-appid="10,80" data-ds-tagids="[19]"></div>'
        "<div data-ds-bundleid='3' data-ds-appid=\"0\"></div>"
        '<input name="subid" value="8"><input name="subid" value=""><input name="bundleid" value="4">'
        '<input name="sessionid" value="55">'
    ) == ["sub/7", "app/10", "app/80", "bundle/3", "sub/8", "bundle/4"]


def test_a_hubs_json_gives_only_ids_of_a_known_kind():
    data = {
        "main": [{"id": "new", "apps": [{"item_type": "app", "id": 10}, {"id": 3, "item_type": "bundle"}]}],
        "deals": [{"item": {"type": "sub", "id": 7}}, {"type": "tag", "id": 19}],
        "section": {"appids": [20, 4], "store_item_keys": ["app_20", "bundle_4"]},
        "older": {"appids": [30, 0]},
        "mixed": {"appids": ["5", "40"]},
        "events": [{"appid": 593110, "clanid": 6}],
    }
    attributes = " ".join(f'data-{name}="{escape(json.dumps(value))}"' for name, value in data.items())
    found = met(f'<div id="application_config" {attributes}></div>')
    assert found == ["app/10", "bundle/3", "sub/7", "app/20", "bundle/4", "app/30"]


def test_it_has_scrapys_interface():
    hrefs = (
        "/app/10/Name/?snr=1",
        "/app/10/",
        "/sub/7/",
        "Indie/",
        "/legal/",
        "https://elsewhere.invalid/app/1/",
    )
    body = "".join(f'<a href="{href}">x</a>' for href in hrefs).encode()
    extractor = LinkExtractor("http://store.test", ["app", "genre"])
    links = extractor.extract_links(HtmlResponse("http://store.test/genre/", body=body))
    assert [link.url for link in links] == ["http://store.test/app/10/", "http://store.test/genre/Indie/"]
    assert [extractor.matches(f"http://store.test{path}") for path in ("/app/1", "/legal/")] == [True, False]
