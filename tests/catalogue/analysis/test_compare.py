"""Products side by side."""

from datetime import date

from steamstore.catalogue.analysis.compare import compare_products
from steamstore.items import Kind, ProductKey
from tests.catalogue.analysis.conftest import store_review_months
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, product, scanned, store


def test_reviews_are_counted_from_release_or_from_early_access(small_catalogue, data_config):
    store_review_months(small_catalogue, 10, (date(2011, 5, 1), 9, 1), (date(2011, 7, 1), 3, 0))
    store_review_months(small_catalogue, 20, (date(2020, 3, 1), 5, 0), (date(2020, 5, 1), 70, 7))
    store(small_catalogue, scanned(product(10, kind=Kind.SUB)))
    keys = [app(10), app(20), ProductKey(Kind.SUB, 10), app(30)]
    found = small_catalogue.read(compare_products, data_config, keys)
    counts = [[month.count for month in each.reviews_by_month] for each in found.items]
    assert counts == [[0, 10, 0, 3], [5, 0, 77], [], []]
    assert (found.history_command, found.countries) == ("steamstore demand 30", ["US", "DE"])


@sqlite_only
def test_the_command_prints_each_comparison_and_says_what_is_missing(small_catalogue, data_command):
    store_review_months(small_catalogue, 10, (date(2011, 4, 1), 1200, 34))
    ran = data_command("compare", 10, "app/20", "bundle/5")
    for line in (
        "app/10\tPórtal™ 2\t2011-04-18\t6,000\t98%\t240,000–600,000 (estimate)",
        "app/10\tPórtal™ 2\tUS\t$4.99 (-75%)",
        "app/10\tPórtal™ 2\tDE\t19,50€ (seen 3 days ago)",
        "app/10\tPórtal™ 2\t1\t0 of 1\t75%\t75%\t2026-03-02",
        "app/10\tPórtal™ 2\twindows, linux\t1\tEnglish",
        "0\t1,234",
    ):
        assert line in ran.out.splitlines()
    assert "not validated" in ran.err
    assert "`steamstore demand 20`" in ran.err
    in_germany = data_command("compare", 10, 20, "--country", "de", "--json").json
    assert [each["discounts"] and each["discounts"]["sales"] for each in in_germany["items"]] == [0, None]
    assert "app/9 is not in the database" in data_command("compare", 10, 9).err
