import json

import pytest

from steamstore.items import Kind
from steamstore.storage.fields import FIELDS
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import at, product, scanned, store

PRICES = ("currency", "price_final", "price_regular", "discount_percent", "is_free", "price_lowest")
OTHERS = ("price_lowest_at", "price_since", "review_count", "review_percent", "is_active")


@pytest.fixture
def exported(data_command):
    def export(*options):
        ran = data_command("export", "-f", "jsonl", *options)
        assert ran.code == 0, ran.err
        return [json.loads(line) for line in ran.out.splitlines()]

    return export


@pytest.mark.slow
@sqlite_only
def test_each_of_thirty_days_is_exported_as_it_was_on_that_day(open_site, exported, monkeypatch):
    site = open_site(apps=48)

    def catalogue(*options):
        for name, value in site.env.items():
            monkeypatch.setenv(f"STEAMSTORE_{name}", str(value))
        found = []
        for kind in (Kind.APP, Kind.BUNDLE):
            names = [name for name, field in FIELDS[kind].items() if field.has_history]
            columns = ",".join(("kind", "id", *names, *PRICES, *OTHERS))
            found += exported("--kind", kind, "--columns", columns, *options)
        return found

    taken = {}
    for number in range(30):
        # On most days one source alone speaks, as it does of most real products.
        for spider in ("catalog", "apps", "bundles") if number % 7 == 0 else ("catalog",):
            site.crawl(spider)
        taken[site.env["TODAY"]] = catalogue()
        site.next_day()
    for day, expected in taken.items():
        assert catalogue("--as-of", day) == expected, day
    first, *later = ({(row["kind"], row["id"]): row for row in rows} for rows in taken.values())
    changed = {
        name for rows in later for key in first for name in first[key] if rows[key][name] != first[key][name]
    }
    assert changed >= {
        "title",
        "release_date",
        "tags",
        "price_final",
        "price_lowest",
        "review_count",
        "is_active",
    }


def test_since_and_as_of_bound_an_export(small_catalogue, exported, data_command):
    store(
        small_catalogue,
        scanned(product(30, 0, title="Portal Zero"), at(3)),
        scanned(product(90), at(3)),
        now=at(3),
    )

    def ids(*options):
        return [row["id"] for row in exported(*options)]

    assert ids("--since", "2026-03-04") == [30, 90]
    assert ids("--since", "2026-03-03") == [20, 30, 60, 90]
    assert ids("--since", "2026-03-02", "--as-of", "2026-03-02") == [10]
    assert ids("--as-of", "2026-02") == []
    columns = ("--columns", "id,title,price_final,price_lowest,is_active", "--ids", "10,30,60,90")
    assert [tuple(row.values()) for row in exported("--as-of", "2026-03-01", *columns)] == [
        (10, "Pórtal™ 2", 1999, 1999, True),
        (30, "Portal", 0, 0, True),
        (60, "Gone", 200, 200, True),
    ]
    history = exported("--history", "--since", "2026-03-02", "--as-of", "2026-03-02")
    assert [(row["product_id"], row["final"]) for row in history] == [(10, 499)]
    assert "Known from 2026-03-01 at the earliest: title" in data_command("export", "--as-of", "today").err
    assert "did you mean title" in data_command("export", "--columns", "titel").err
    assert "is after" in data_command("export", "--since", "today", "--as-of", "2025").err
