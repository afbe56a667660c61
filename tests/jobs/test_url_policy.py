from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.jobs.records import JobScope
from steamstore.jobs.url_policy import UrlPolicy
from steamstore.steam.document import parse_html

STORE = "https://shop.test"
reach = UrlPolicy(Config.load({"STEAMSTORE_STORE_URL": STORE, "STEAMSTORE_JOB_HOSTS": "A.test, b.test:8080"}))


@pytest.mark.parametrize(
    ("typed", "seed"),
    [
        (" HTTPS://Shop.test:443/app/620/Portal_2/?snr=1#top ", f"{STORE}/app/620/"),
        ("/genre/Indie", f"{STORE}/genre/Indie/"),
        ("store.steampowered.com/search/?term=a b&cc=DE", f"{STORE}/search/?term=a%20b"),
        ("http://a.test", "http://a.test/"),
        ("http://a.test:81/é/../x?snr=1", "http://a.test:81/x?snr=1"),
        ("https://b.test:8080/", "https://b.test:8080/"),
    ],
)
def test_seeds_are_given_one_spelling(typed, seed):
    assert reach.seed(typed) == seed


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        *((url, "neither the store nor") for url in ("http://c.test/", "//c.test/", "http://b.test/")),
        *((url, "neither the store nor") for url in ("https://shop.test:444/", "https://shop.test.c.test/")),
        *((url, "user name or password") for url in ("http://me:secret@a.test/", "http://a.test@c.test/")),
        *((url, "http://") for url in ("", "a.test", "ftp://a.test/", "http://a.test:x/", "http://[/")),
        *(
            (url, "http://")
            for url in ("http://c.test\\@a.test/", "http://a.test/\nx", "http://a.test/\ud800")
        ),
        pytest.param("http://a.test/" + "x" * 1000, "longer than 1,000", id="long"),
        pytest.param("http://a.test/" + "é" * 200, "once encoded", id="long once encoded"),
    ],
)
def test_other_seeds_are_refused(typed, message):
    with pytest.raises(InputError, match=message) as refusal:
        reach.seed(typed)
    assert "secret" not in str(refusal.value)


@given(
    st.lists(st.sampled_from([*"/\\@:.?#[] %", "//", "..", "http:", "a.test", "c.test", "80"]), max_size=9)
)
def test_whatever_resolves_is_on_a_listed_host(parts):
    try:
        url = reach.resolve("".join(parts), "http://a.test/x/")
    except InputError:
        return
    assert (urlsplit(url).hostname, urlsplit(url).username) == ("a.test", None)


def links(seed, hrefs, scope=JobScope.PREFIX, head=""):
    page = parse_html((head + "".join(f'<a href="{href}">x</a>' for href in hrefs)).encode())
    return reach.links(SimpleNamespace(url=seed, scope=scope), page, seed)


@pytest.mark.parametrize("seed", ["/docs", "/docs/", "/docs/index.html", "/docs/?page=1"])
def test_the_prefix_is_the_seeds_folder(seed):
    hrefs = [
        "/docs/a#x",
        "/docs/a",
        "/docs/b?q=1",
        "/docs-old/",
        "/",
        "/docs/%2e%2e/c",
        "//b.test:8080/docs/",
    ]
    assert links(f"http://a.test{seed}", hrefs) == ["http://a.test/docs/a", "http://a.test/docs/b?q=1"]


def test_relative_links_follow_the_base():
    assert links("http://a.test/", ["c", "mailto:a"], head='<base href="/b/">') == ["http://a.test/b/c"]


def test_the_allowlist_leads_only_into_the_store():
    hrefs = [f"{STORE}/app/7/Name/", f"{STORE}/login/", f"{STORE}/tags/en/Cozy?x=1", "/app/8/"]
    assert links("http://a.test/", hrefs, JobScope.ALLOWLIST) == [f"{STORE}/app/7/", f"{STORE}/tags/en/Cozy/"]


def test_a_malformed_list_of_hosts_is_refused():
    with pytest.raises(InputError, match="must list hosts"):
        UrlPolicy(Config.load({"STEAMSTORE_JOB_HOSTS": "*.a.test"}))
