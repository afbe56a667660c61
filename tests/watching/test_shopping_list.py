"""Verdicts, the order of the watch list and of summaries, and lists that are kept in step."""

import pytest

from steamstore.catalogue.analysis.verdicts import verdict_on
from steamstore.catalogue.search import product_record
from steamstore.items import Kind
from steamstore.storage.lowest import recompute_lowest
from steamstore.storage.schema.history import prices
from steamstore.storage.schema.watching import notifications, watches
from steamstore.watching.gathering import gather_news
from steamstore.watching.rules import Rule
from steamstore.watching.watch_files import read_watch_file
from steamstore.watching.watches import add_watches
from tests.support.findings import app, at, offer, product, rows, store, swept
from tests.web.site import client_of, configure, texts

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

# Each game's price, by the day on which it began. The regular price is 2000, and today is day 40.
GAMES = {
    1: ("never_cheaper", {0: 2000}),
    2: ("has_been_cheaper", {0: 2000, 5: 1000, 10: 2000}),
    3: ("has_been_cheaper", {0: 2000, 5: 200, 10: 2000, 40: 400}),
    4: ("usual_sale", {0: 2000, 5: 500, 10: 2000, 20: 1000, 25: 2000, 40: 1000}),
    5: ("matches_low", {0: 2000, 5: 1200, 10: 2000, 40: 1200}),
    6: ("new_low", {0: 2000, 5: 1800, 10: 2000, 40: 1500}),
    7: ("too_little_history", {25: 2000, 40: 1000}),
    8: ("free", {0: 2000, 40: 0}),
    9: ("no_price", {}),
}


def watch(database, ids, rule=None):
    database.write(add_watches, [(app(each), "US", rule or Rule()) for each in ids], at())


def live_through(database, days=(0, 5, 10, 20, 25, 40)):
    for day in days:
        begun = {
            id: [p for start, p in history.items() if start <= day] for id, (_, history) in GAMES.items()
        }
        store(
            database,
            swept([product(id, so_far[-1], 2000) for id, so_far in begun.items() if so_far], at(day)),
        )


def test_the_list_has_verdicts_and_puts_the_best_deals_first(database):
    watch(database, GAMES)
    live_through(database)
    client = client_of(database)

    def listed(query):
        return [each["id"] for each in client.get(f"/api/watches?{query}").json()["items"]]

    verdicts = {each["id"]: each["verdict"] for each in client.get("/api/watches").json()["items"]}
    assert {id: each["type"] for id, each in verdicts.items()} == {id: game[0] for id, game in GAMES.items()}
    assert verdicts[6]["evidence"] == "Its lowest before this sale was $18.00."
    assert client.get("/api/apps/4/verdict").json() == verdicts[4]
    assert listed("sort=best") == [8, 6, 5, 4, 3, 7, 1, 2, 9]
    assert listed("sort=price&on_sale=true") == [8, 3, 4, 7, 5, 6]
    assert listed("verdict=has_been_cheaper") == [2, 3]
    assert (listed("q=GAME+5"), listed("met=true"), listed("country=de")) == ([5], [5, 6, 7], [])

    page = client.get("/watches?q=&verdict=&on_sale=true&per_page=2")
    assert texts(page, "#count") == ["9 watched, 6 on sale now, 3 at the lowest recorded price."]
    assert texts(page, "td.evidence .badge") == ["Free", "A new low"]
    assert texts(client.get("/app/4"), "#verdict p") == [
        "Its usual sale 50% off, against its usual 50%. Its lowest is $5.00, first seen 6 Mar 2026.",
        "Last on sale 21 Mar 2026. 2 past sales in 40 days of history, usually 50% off and at most 75%.",
    ]


def test_a_summary_names_the_best_deals_first(database):
    live_through(database, (0, 5, 10, 20, 25))
    watch(database, GAMES)
    live_through(database, [40])
    assert gather_news(database, configure(DIGEST="true"), at_once=True)
    [body] = rows(database, notifications, "body")
    assert [line.split()[1] for line in body.splitlines()] == ["8", "6", "5", "7"]


def test_an_imported_lowest_price_is_judged_and_its_sale_notifies_once(database):
    watch(database, [10])
    store(database, swept([product(10, 2000)], at(38)))
    with database.transaction() as connection:
        series = {"kind": "app", "product_id": 10, "country": "US", "currency": "USD", "source": "import"}
        connection.execute(prices.insert(), series | {"valid_from": at(), "final": 500})
        recompute_lowest(connection, Kind.APP, [10])
    # The store's caches show the full price again in the middle of the sale.
    sale = product(10, offers=[offer(11, 500, 2000, sale_ends_at=at(45))])
    for moment, seen in ((at(39), sale), (at(39, 7200), product(10, 2000)), (at(40), sale)):
        store(database, swept([seen], moment))
    [(created_at, body)] = rows(database, notifications, "created_at", "body")
    assert (created_at, "That matches its lowest price." in body) == (at(39), True)
    verdict = database.read(verdict_on, database.read(product_record, configure(), app(10), "US"), "US")
    assert (verdict.type, verdict.days_observed) == ("matches_low", 40)


def test_a_sync_drops_only_what_came_from_that_list_alone(database, data_command, tmp_path):
    def imported(name, text, *options):
        (tmp_path / name).write_text(text)
        return data_command("watch", "import", tmp_path / name, *options), rows(
            database, watches, "product_id"
        )

    watch(database, [10])
    imported("mine.txt", "10\n20\n30\n40\n50", "--discount", 50)
    imported("theirs.txt", "30\n60")
    watch(database, [40])
    ran, left = imported("mine.txt", "50\noops", "--sync")
    assert (left, "nothing was dropped" in ran.err) == ([10, 20, 30, 40, 50, 60], True)
    ran, left = imported("mine (1).txt", "50", "--sync")
    assert (left, "dropped 1 that left" in ran.out) == ([10, 30, 40, 50, 60], True)

    client = client_of(database)
    assert client.post("/watches/import", data={"pasted": "60", "sync": "true"}).status_code == 422
    client.post("/watches/import", data={"sync": "true"}, files={"file": ("theirs.txt", "60")})
    assert rows(database, watches, "product_id") == [10, 40, 50, 60]


def test_a_saved_list_with_earlier_words_for_the_default_rule_is_read(database_url):
    saved = b"Product\tTitle\tIn\tRule\napp/10\tGame\tUS\ta new lowest price\n"
    assert [each.rule for each in read_watch_file(saved, "US").entries] == [Rule()]
