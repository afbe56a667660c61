"""Every price region on a day's budget, through a seasonal sale, compared with the model's own truth."""

import json
import math
from datetime import date
from subprocess import check_output

from benchmarks.breadth import Model, model, select
from benchmarks.harness import STEAMSTORE, Workplace, show, size, workplace
from steamstore.steam.countries import PRICE_REGIONS

APPS = size(8000, tiny=300)
BUDGET = size(1600, tiny=120)
COUNTRIES = size(PRICE_REGIONS, tiny=PRICE_REGIONS[:3])
FIRST_SWEEP, SALE_BEGINS, SALE_HAS_ENDED = 19, 21, 35
NAMED_DAYS = {20: "before the sale", 21: "its first", 22: "its second", 35: "after it"}
LEAST_RIGHT, MOST_SEARCH, LEAST_PAGES = size((0.995, 0.5, 0.35), tiny=(0.98, 1, 0))
_LISTED = ",".join(COUNTRIES)


def first_sweep(store: Model, place: Workplace) -> None:
    store.go_to_day(FIRST_SWEEP)
    for name in ("catalog", "prices"):
        store.run(place, _LISTED, "crawl", name, "-L", "ERROR")


def share_right(store: Model, place: Workplace, country: str) -> float:
    """Of all paid apps and bundles, and the subs that have a price. Stored prices count, not those shown."""
    query = (
        "SELECT kind, product_id, currency, regular, final FROM current_prices"
        " WHERE country = ? AND final > 0"
    )
    stored = {(kind, each): tuple(price) for kind, each, *price in select(place, query, country)}
    apps = store.prices(country, store.day)
    right = [stored.get(("app", each)) == price for each, price in apps.items()]
    right += [price == apps.get(each - 1) for (kind, each), price in stored.items() if kind == "sub"]
    for each in store.truth.bundles:
        _, price = store.truth.bundle_price(each, country, store.day)
        right.append(stored.get(("bundle", each), [None])[-1] == price.final)
    return sum(right) / len(right)


def oldest_price_day(store: Model, place: Workplace) -> int:
    """The day on which the stalest price was asked for. Each must have been true since it was asked for."""
    query = "SELECT country, product_id, swept_on, currency, regular, final FROM current_prices"
    today = date.fromisoformat(store.environment(place, _LISTED)["STEAMSTORE_TODAY"])
    oldest = store.day
    for country, each, swept_on, *price in select(place, query + " WHERE kind = 'app' AND final > 0"):
        asked = store.day - (today - date.fromisoformat(swept_on)).days
        truths = (store.truth.price(each, country, day)[:3] for day in range(asked, store.day + 1))
        assert tuple(price) in truths, f"app {each} in {country} is older than it says"
        oldest = min(oldest, asked)
    return oldest


def a_day(store: Model, place: Workplace, day: int) -> tuple[object, ...]:
    store.go_to_day(day)
    before = _price_rows(place)
    usage, routes = store.run(place, _LISTED, "run", "--limit", BUDGET)
    added = _price_rows(place) - before
    worst = min(share_right(store, place, country) for country in COUNTRIES)
    search, pages = 2 * routes["search"] / BUDGET, (routes["app"] + routes["bundle"]) / BUDGET
    by_id = routes["api"] + routes["actions"] + routes["bundle_prices"]
    assert worst >= LEAST_RIGHT, f"on day {day}, only {worst:.2%} of a region's prices are right"
    assert search <= MOST_SEARCH, f"on day {day}, search takes {search:.0%}"
    assert day != SALE_BEGINS + 1 or pages >= LEAST_PAGES, f"on the sale's second day, pages get {pages:.0%}"
    shares = (f"{worst:.2%}", f"{search:.0%}", f"{by_id / BUDGET:.0%}", f"{pages:.0%}")
    return (day, NAMED_DAYS.get(day, ""), *shares, f"{added:,}", round(usage.cpu))


def _price_rows(place: Workplace) -> int:
    return int(select(place, "SELECT count(*) FROM prices")[0][0])


def through_a_sale(store: Model, place: Workplace) -> None:
    command = [*STEAMSTORE, "plan", "--json", f"--limit={BUDGET}"]
    plan = json.loads(check_output(command, env=store.environment(place, _LISTED)))
    bound = plan["seasonal_sale"]["price_round_days"]
    rows, day, oldest = [], FIRST_SWEEP, FIRST_SWEEP
    # A change on the day after the first sweep is the last to be found.
    while day <= SALE_BEGINS or oldest == FIRST_SWEEP:
        day += 1
        rows.append(a_day(store, place, day))
        oldest = oldest_price_day(store, place)
        assert day - oldest < bound, f"on day {day} a price is from day {oldest}, and the plan says {bound}"
    # The days between are left out, which only makes the prices staler.
    rows.append(a_day(store, place, SALE_HAS_ENDED))
    header = (
        "Day",
        "",
        "Worst region",
        "Search, twice",
        "By id",
        "Pages",
        "New prices",
        "CPU s",
    )
    show(f"{len(COUNTRIES)} regions of {APPS:,} apps, with {BUDGET:,} requests a day", header, rows)
    query = "SELECT sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name) WHERE tbl_name = ?"
    sizes = [
        math.ceil(select(place, query, table)[0][0] / select(place, f"SELECT count(*) FROM {table}")[0][0])
        for table in ("prices", "current_prices")
    ]
    header = ("Days to ask for every price", "The plan's bound", "Bytes a row of prices", "Of current_prices")
    show("The round of prices, and their size", header, [(day - FIRST_SWEEP, bound, *sizes)])


def main() -> None:
    with model(APPS) as store, workplace() as place:
        first_sweep(store, place)
        through_a_sale(store, place)
