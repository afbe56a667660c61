import json
import re
import signal
from datetime import date

import pytest
from fastapi.testclient import TestClient

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.operations.settings import check_plain_target
from steamstore.sandbox import Sandbox
from steamstore.storage.schema.watching import watches
from steamstore.watching.rules import Rule, read_rule
from steamstore.watching.watches import add_watches
from steamstore.web.app import create_app
from tests.support.browser_fixtures import assert_fits_every_width
from tests.support.findings import at, rows
from tests.support.waiting import wait_until
from tests.web.site import attributes, texts

IN_A_SALE = date(2026, 7, 1)


@pytest.fixture
def home(database):
    return TestClient(create_app(Config.load(), database), base_url="http://localhost:8000")


def test_a_new_first_country_offers_to_move_the_watches_that_fit(home, database):
    assert len(texts(home.get("/"), ".first-steps li")) == 3
    wanted = [(1, "US", Rule()), (2, "US", read_rule("US", below="5")), (3, "US", Rule()), (3, "DE", Rule())]
    database.write(add_watches, [(ProductKey(Kind.APP, number), *rest) for number, *rest in wanted], at())
    page = home.post("/settings", data={"country": "DE", "other_countries": "us", "language": "german"})
    assert (Config.load().countries, Config.load().language) == (("DE", "US"), "german")
    assert texts(page, "form.notice button") == ["Move to Germany"]
    page = home.post("/settings/move-watches", data={"source": "US"})
    assert "Moved 1 watch to Germany. Left in United States: 2" in page.text
    assert sorted(rows(database, watches, "product_id", "country")) == [
        (1, "DE"),
        (2, "US"),
        (3, "DE"),
        (3, "US"),
    ]


def test_the_page_changes_only_what_is_its_own(home, tmp_path, monkeypatch):
    monkeypatch.setenv("STEAMSTORE_DIGEST", "true")
    assert attributes(home.get("/settings"), "[disabled]", "name") == ["digest"]
    for form in ({"digest": "false"}, {"token": "mine"}, {"language": "german", "keep_backups": "many"}):
        assert home.post("/settings", data=form).status_code == 422
    assert home.post("/settings/targets", data={"url": "syslog://"}).status_code == 422
    assert not (tmp_path / "settings.toml").exists()


def test_a_target_is_tried_and_removed_and_never_shown(home, json_webhook):
    home.post("/settings/targets", data={"url": f"{json_webhook.url}?user=hunter2"})
    page = home.post("/settings/targets", data={"url": "json://127.0.0.1/second"})
    trial, remove = (
        attributes(page, ".target form", "action")[0],
        attributes(page, "[formaction]", "formaction")[0],
    )
    page = home.post(trial)
    assert [line.split()[0] for line in texts(page, ".target p")] == ["Delivered", "Nothing"]
    assert (len(json_webhook.received), "hunter2" in page.text) == (1, False)
    home.post(remove)
    assert Config.load().notify_urls == ("json://127.0.0.1/second",)


@pytest.mark.parametrize(
    "url",
    [
        *("macosx://", "fcm://project/device?keyfile=key.json", "json://a,macosx://", "json://a macosx://"),
        *(f"discord://1/a?{query}=a.json" for query in ("template", "to=a;TEMPLATE", "%74emplate")),
        "mailto://me:secret@example.invalid?pgpkey=key.asc",
    ],
)
def test_a_target_that_could_run_a_program_or_read_a_file_is_refused(url):
    with pytest.raises(InputError):
        check_plain_target(url)


@pytest.mark.services
def test_from_an_empty_folder_to_deals_in_euros(steamstore, redis_url, json_webhook, open_page, tmp_path):
    from playwright.sync_api import expect

    def start():
        process = steamstore.start("up", "--port", "0")
        return process, open_page(
            wait_until(lambda: re.search(r"Serving on (\S+)", process.output()), timeout=90)[1]
        )

    def discounts_shown():
        page.goto("/watches")
        prices = page.locator("[aria-label=Watches] tbody td.figure").all_inner_texts()
        return [int(found[1]) for row in prices if "€" in row and (found := re.search(r"[-−](\d+)%", row))]

    with Sandbox(apps=12, two_hosts=True, today=IN_A_SALE) as store:
        steamstore.env |= {
            "STORE_URL": store.url,
            "API_URL": store.api_url,
            "REDIS_URL": redis_url,
            "RATE": 0,
        }
        steamstore.env["TODAY"] = IN_A_SALE
        wished = store.readable(Kind.APP)
        prices = [price for key in wished if (price := store.price(key, "DE"))]
        on_sale = sum(price.final < price.regular for price in prices)
        assert on_sale > 1
        (wishlist := tmp_path / "userdata.json").write_text(
            json.dumps({"rgWishlist": [k.id for k in wished]})
        )

        up, page = start()
        page.goto("/")
        page.get_by_role("link", name="Your country").click()
        page.get_by_role("combobox", name="Your country").select_option("DE")
        page.get_by_role("form", name="Country and language").get_by_role("button").click()
        expect(page.get_by_role("status")).to_have_text("Saved.")
        page.get_by_label("New target").fill(json_webhook.url)
        page.get_by_role("button", name="Add").click()
        page.get_by_role("button", name="Send a trial").click()
        expect(page.locator(".target")).to_contain_text("Delivered")
        assert "steamstore can reach you" in [each["title"] for each in json_webhook.received]
        assert_fits_every_width(page)
        page.get_by_role("link", name="Your wishlist").click()
        page.get_by_label("Or upload a file").set_input_files(wishlist)
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.get_by_role("status")).to_be_visible()
        wait_until(lambda: len(discounts_shown()) == on_sale, timeout=150, interval=1)
        before = discounts_shown()
        assert before == sorted(before, reverse=True)
        up.send_signal(signal.SIGINT)
        assert (up.wait(90), "Traceback" in up.output()) == (0, False)

        _, page = start()
        assert discounts_shown() == before
        page.goto("/settings")
        expect(page.get_by_role("combobox", name="Your country")).to_have_value("DE")
        expect(page.locator(".target")).to_contain_text("Delivered")
