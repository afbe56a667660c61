"""Default settings on the full-size model of the live store, compared with the model's own truth."""

import json
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from importlib import import_module
from subprocess import PIPE, Popen, check_output
from typing import Any

from benchmarks.harness import STEAMSTORE, TOOLS, Replay, Usage, Workplace, measure, show, size, workplace

APPS = size(260_000, tiny=400)
SMALL_APPS = size(20_000, tiny=400)
SMALL_BUDGET = size(3800, tiny=300)
MOST_REVIEWED = size(500, tiny=10)
TIGHT_DAYS = size(4, tiny=1)
MOST_REQUESTS = {"US": 4600, "DE": 2000}


class Model:
    def __init__(self, apps: int, store: Replay, api: Replay) -> None:
        sys.path.append(str(TOOLS))
        self._module = import_module("model_catalogue")
        self.truth = self._module.Catalogue(apps)
        self.store, self.api, self.day = store, api, 0

    def go_to_day(self, day: int) -> None:
        self.day = day
        self.store.get(f"/__day?n={day}")

    def environment(self, place: Workplace, countries: str) -> dict[str, str]:
        today = self._module.FIRST_DAY + timedelta(self.day)
        return place.environment(self.store, API_URL=self.api.url, COUNTRIES=countries, TODAY=today)

    def run(self, place: Workplace, countries: str, *arguments: object) -> tuple[Usage, Counter[str]]:
        before = self._routes()
        usage = measure([*STEAMSTORE, *arguments], self.environment(place, countries))
        assert self.api.requests() == 0, "the API host was asked for more than robots.txt"
        return usage, self._routes() - before

    def prices(self, country: str, day: int) -> dict[int, tuple[str, int, int]]:
        prices = ((each, self.truth.price(each, country, day)) for each in self.truth.apps)
        return {each: price[:3] for each, price in prices if price}

    def check_prices(self, place: Workplace, country: str) -> None:
        query = (
            "SELECT product_id, currency, regular, final FROM current_prices WHERE kind = ? AND country = ?"
        )
        stored = {
            each: tuple(price) for each, *price in select(place, query + " AND final > 0", "app", country)
        }
        assert stored == self.prices(country, self.day), f"the prices of apps in {country} are not exact"
        bundles = {each: final for each, *_, final in select(place, query, "bundle", country)}
        finals = {
            each: self.truth.bundle_price(each, country, self.day)[1].final for each in self.truth.bundles
        }
        assert bundles == finals, f"the prices of bundles in {country} are not exact"

    def check_titles(self, place: Workplace) -> None:
        titles = {each.id: each.title for each in self.truth.apps.values()}
        assert dict(select(place, "SELECT id, title FROM apps")) == titles, "not every app is known by title"

    def sales(self, country: str) -> dict[int, tuple[str, int, int]]:
        return {each: price for each, price in self.prices(country, self.day).items() if price[2] < price[1]}

    def _routes(self) -> Counter[str]:
        stats = json.loads(self.store.get("/__stats"))
        routes = Counter(stats["routes"])
        return (
            routes
            + Counter(bundle_prices=stats["hits"].get("/actions/ajaxresolvebundles", 0))
            - Counter(actions=stats["hits"].get("/actions/ajaxresolvebundles", 0))
        )


@contextmanager
def model(apps: int) -> Iterator[Model]:
    with Popen(
        [sys.executable, str(TOOLS / "model_store.py"), f"--apps={apps}"], stdout=PIPE, text=True
    ) as server:
        try:
            assert server.stdout
            yield Model(apps, *map(Replay, server.stdout.readline().split()))
        finally:
            server.kill()


def select(place: Workplace, query: str, *values: object) -> list[Any]:
    with closing(sqlite3.connect(place.folder / "steamstore.db")) as connection:
        return connection.execute(query, values).fetchall()


def first_minutes(store: Model) -> None:
    with workplace() as place:
        usage, routes = store.run(place, "US", "run", "--limit", size(300, tiny=20))
        listed = check_output(
            [*STEAMSTORE, "export", "--format=jsonl", "--min-discount=1"], env=store.environment(place, "US")
        )
    sales = store.sales("US")
    found = sum(json.loads(line)["id"] in sales for line in listed.splitlines())
    assert found >= 0.95 * len(sales), f"{found} of {len(sales)} sales are known"
    row = (routes.total(), f"{found:,} of {len(sales):,}", round(usage.megabytes))
    show(f"A first trial on {APPS:,} apps", ("Requests", "Sales known", "Peak MB"), [row])


def two_days(store: Model) -> None:
    """The second country is added to the first, so that each one's requests are counted apart."""
    rows = []
    with workplace() as place:
        for day in (0, 1):
            store.go_to_day(day)
            for countries in ("US", "US,DE"):
                runs = [
                    store.run(place, countries, "crawl", name, "-L", "ERROR")
                    for name in ("catalog", "prices")
                ]
                country, routes = countries[-2:], runs[0][1] + runs[1][1]
                store.check_prices(place, country)
                added = _check_history(store, place, country)
                usages = [usage for usage, _ in runs]
                walk = runs[0][1]["bundle_prices"]
                cost = (routes.total() - walk, walk, f"{added:,}")
                assert cost[0] <= MOST_REQUESTS[country], f"{country} took {cost[0]:,} requests"
                rows.append(
                    (
                        day + 1,
                        country,
                        *cost,
                        round(sum(each.cpu for each in usages)),
                        round(max(each.megabytes for each in usages)),
                    )
                )
        store.check_titles(place)
    header = (
        "Day",
        "Country",
        "Requests",
        "More for bundle ids",
        "Apps' new prices",
        "CPU seconds",
        "Peak MB",
    )
    show(f"Catalogue and prices of {APPS:,} apps", header, rows)


def _check_history(store: Model, place: Workplace, country: str) -> int:
    query = "SELECT product_id FROM prices WHERE kind = 'app' AND country = ? AND valid_from >= ?"
    query += " AND final IS NOT 0"
    added = select(place, query, country, store.environment(place, country)["STEAMSTORE_TODAY"])
    before = store.prices(country, store.day - 1) if store.day else {}
    changed = [each for each, price in store.prices(country, store.day).items() if before.get(each) != price]
    assert sorted(each for (each,) in added) == sorted(changed), (
        "the history did not gain exactly the changes"
    )
    return len(added)


def a_days_budget(store: Model) -> None:
    with workplace() as place:
        _, routes = store.run(place, "US,DE,JP", "run", "--limit", SMALL_BUDGET)
        store.check_titles(place)
        for country in ("US", "DE", "JP"):
            store.check_prices(place, country)
        read = {each for (each,) in select(place, "SELECT id FROM apps WHERE read_at IS NOT NULL")}
    assert read >= {each.id for each in store.truth.by_reviews[:MOST_REVIEWED]}, "a popular page is unread"
    sweeps = sum(routes[name] for name in ("search", "api", "actions", "bundle_prices", "tagdata"))
    pages = routes["app"] + routes["bundle"]
    histories = routes["appreviewhistogram"]
    others = routes.total() - sweeps - pages - histories
    header = ("Requests", "Sweeps", "Review histories", "Pages of apps and bundles", "Browse and sub pages")
    row = (routes.total(), sweeps, histories, pages, f"{others} ({others / routes.total():.1%})")
    show(f"A day's budget on {SMALL_APPS:,} apps, three countries", header, [row])


def a_tight_budget(store: Model) -> None:
    countries, rows = ("US", "GB", "DE", "JP", "BR"), []
    query = (
        "SELECT product_id, currency, regular, final FROM current_prices WHERE kind = 'app' AND country = ?"
    )
    with workplace() as place:
        for day in range(TIGHT_DAYS):
            store.go_to_day(day)
            _, routes = store.run(place, ",".join(countries), "run", "--limit", size(600, tiny=60))
            for country in countries:
                stored = {
                    each: tuple(price)
                    for each, *price in select(place, query + " AND final < regular", country)
                }
                assert stored == store.sales(country), f"the sales in {country} are wrong on day {day + 1}"
            priced = [len(select(place, query + " AND final > 0", country)) for country in countries]
            rows.append((day + 1, routes.total(), "all right", *(f"{each:,}" for each in priced)))
    header = ("Day", "Requests", "Sales", *(f"Prices in {country}" for country in countries))
    show(f"A tight budget on {SMALL_APPS:,} apps", header, rows)


def main() -> None:
    with model(SMALL_APPS) as store:
        a_days_budget(store)
        a_tight_budget(store)
    with model(APPS) as store:
        first_minutes(store)
        two_days(store)
