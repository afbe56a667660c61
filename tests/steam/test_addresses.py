from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.errors import InputError
from steamstore.items import MAX_ID, Kind, ProductKey
from steamstore.steam.addresses import localized, product_key, product_path, read_reference

keys = st.builds(ProductKey, st.sampled_from(Kind), st.integers(1, MAX_ID))


@given(
    keys,
    st.sampled_from(["", "https://store.steampowered.com", "http://127.0.0.1:8000/", "/agecheck"]),
    st.sampled_from(["", "Some_Title/", "?snr=1_5", "#reviews", "/2/10/"]),
)
def test_every_spelling_of_an_address_gives_the_same_key(key, before, after):
    address = before + product_path(key) + after
    assert product_key(address) == read_reference(address) == read_reference(str(key)) == key


@pytest.mark.parametrize(
    "address",
    [
        "",
        "/",
        "/app/",
        "/app/0/",
        f"/app/{MAX_ID + 1}/",
        "/app/12x/",
        "/app/١٢/",
        "/news/app/10/",
        "/?a=/app/1/",
    ],
)
def test_other_addresses_have_no_key(address):
    assert product_key(address) is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" 620 ", "app/620"),
        ("Sub 7", "sub/7"),
        ("package 7", "sub/7"),
        ("bundle:232", "bundle/232"),
        ("App_620", "app/620"),
        ("app/620/Some_Title", "app/620"),
        ("store.steampowered.com/app/620", "app/620"),
        ("<HTTPS://Store.SteamPowered.com/sub/7/?l=german>", "sub/7"),
        ("localhost:8000/bundle/2", "bundle/2"),
        ("steam://store/620", "app/620"),
        ("steam://openurl/https://store.steampowered.com/app/620", "app/620"),
    ],
)
def test_what_people_paste(typed, meant):
    assert str(read_reference(typed)) == meant


def test_only_a_bare_id_takes_the_default_kind():
    assert read_reference("7", Kind.SUB) == (Kind.SUB, 7)
    assert read_reference("steam://store/7", Kind.SUB) == (Kind.APP, 7)


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("portal", "give an id"),
        ("", "give an id"),
        ("-5", "give an id"),
        ("0", "ids run from 1"),
        ("9" * 5000, "ids run from 1"),
        ("https://example.com/app/620", "not an address on"),
        ("store.steampowered.com.example.com/app/620", "not an address on"),
        ("https://store.steampowered.com@example.com/app/620", "not an address on"),
    ],
)
def test_a_bad_reference_says_why(typed, why):
    with pytest.raises(InputError, match=why):
        read_reference(typed)


@given(st.text() | st.text("aps/:[]@.0123 ").map(lambda text: f"//{text}/app/1"))
def test_no_text_raises_anything_but_an_input_error(text):
    with suppress(InputError):
        assert 0 < read_reference(text).id <= MAX_ID


@given(st.lists(st.tuples(st.sampled_from(["cc", "l", "acc", "start"]), st.sampled_from(["de", "5"]))))
def test_localized_sets_the_locale_once_and_keeps_the_rest(pairs):
    query = "&".join(map("=".join, pairs))
    address = localized(f"http://h/app/1/{'?' if pairs else ''}{query}", "US", "english")
    kept = [pair for pair in pairs if pair[0] not in {"cc", "l"}]
    assert parse_qsl(urlsplit(address).query) == [*kept, ("cc", "US"), ("l", "english")]


def test_localized_drops_a_fragment():
    assert localized("/app/1/#top", "US", "english") == "/app/1/?cc=US&l=english"
