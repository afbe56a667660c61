import pytest

from steamstore.storage.schema.watching import watches
from tests.support.browser_fixtures import PHONE, assert_fits_every_width
from tests.support.findings import rows
from tests.web.site import HOSTILE, attributes, client_of, fill, serving, texts


@pytest.fixture
def client(database):
    fill(database)
    return client_of(database)


def test_a_rule_is_edited_confirmed_and_never_erased_by_blank_fields(client, database):
    added = client.post("/watches", data={"product": "10", "country": "DE", "below": "9,99"})
    assert texts(added, "[role=status]") == ["Watching Lantern™ Café in Germany for 9,99€ or less."]
    client.post("/watches", data={"product": "10", "country": "DE", "below": "", "replaces_rule": "false"})
    editor = client.get(attributes(added, ".row-actions a", "href")[0])
    assert attributes(editor, "[name=below]", "value") == ["9.99"]

    refused = client.post("/watches", data={"product": "app/10", "country": "DE", "below": "cheap"})
    assert attributes(refused, ".rule-editor [name=below]", "value") == ["cheap"]
    assert rows(database, watches, "threshold") == [999]
    removed = client.post("/watches/app/10/remove", data={"country": "DE"})
    assert texts(removed, "[role=status]") == ["No longer watching app/10."]


def test_a_country_that_is_not_crawled_is_warned_of_everywhere(client, data_config, data_command):
    warning = "Prices in FR are not crawled: add FR on the Settings page, or to STEAMSTORE_COUNTRIES."
    assert client.post("/api/watches", json={"product": 10, "country": "FR"}).json()["warning"] == warning
    assert client.post("/api/watches", json={"product": 10}).json()["warning"] is None
    page = client.post("/watches", data={"product": "20", "country": "FR"})
    assert texts(page, "[role=alert]") == [warning]
    assert warning in data_command("watch", "add", 30, "--country", "fr").err
    assert warning in data_command("watch", "list").err


def test_a_list_is_pasted_or_uploaded(client, database):
    pasted = client.post("/watches/import", data={"pasted": "10\tCafé\r\n<b>oops", "ceiling": "5"})
    assert texts(pasted, "[role=status]") == [
        "Added 1 to the watch list; 0 already on it. Prices in United States: 1 on sale now."
    ]
    assert texts(pasted, ".problems li")[0].startswith("line 2: '<b>oops' is not a product")

    userdata = f'{{"rgOwnedApps": {list(range(1, 50_000))}, "rgWishlist": [10, 20]}}'
    client.post("/watches/import", files={"file": ("userdata.json", userdata)})
    assert rows(database, watches, "product_id", "threshold") == [(10, 500), (20, None)]

    advised = client.post("/watches/import", data={"pasted": "76561190000000001"})
    assert attributes(advised, "[role=status] a", "href")[0].endswith("/v1/?steamid=76561190000000001")
    for form in ({}, {"pasted": "{}"}, {"pasted": "words"}, {"pasted": "10", "country": "XX"}):
        assert client.post("/watches/import", data=form).status_code == 422


@pytest.mark.services
@pytest.mark.parametrize(
    ("database_url", "screen"), [("sqlite", {}), ("postgresql", PHONE)], indirect=["database_url"]
)
def test_importing_and_editing_in_a_browser(database, open_page, screen):
    from playwright.sync_api import expect

    fill(database)
    with serving(database) as url:
        page = open_page(url, **screen)
        page.goto("/watches")
        page.get_by_text("Import a list or a Steam wishlist").click()
        wishlist = {
            "name": "list.json",
            "mimeType": "application/json",
            "buffer": b'{"rgWishlist": [10, 66]}',
        }
        page.get_by_label("upload a file").set_input_files(wishlist)
        page.get_by_label("Ceiling for all").fill("4.50")
        page.get_by_role("button", name="Import").click()
        expect(page.get_by_role("status")).to_contain_text("Added 2")

        page.get_by_role("link", name="Edit the rule for Lantern").click()
        expect(page.get_by_label("Price at most")).to_have_value("4.50")
        page.get_by_role("button", name="Change the rule").click()
        expect(page.get_by_role("status")).to_contain_text("for $4.50 or less")

        page.goto("/watches?edit=app/66/US&saved=app/66/US")
        expect(page.get_by_role("status")).to_contain_text(HOSTILE)
        assert_fits_every_width(page)

        page.goto("/app/10")  # Still at a phone's width.
        page.locator(".hero h1 ~ .chips").evaluate("tags => tags.append('A long description. '.repeat(60))")
        for part in (".tiles > div", "#verdict .badge"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=1)
