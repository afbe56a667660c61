from importlib import import_module
from pkgutil import iter_modules

import pytest
from sqlalchemy import event

from steamstore.catalogue.search.conditions import watched_ids
from steamstore.errors import InputError
from steamstore.items import Kind, Status
from steamstore.storage.lowest import lowest_prices
from steamstore.storage.migrations import versions
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import apps
from steamstore.storage.schema.watching import notifications
from steamstore.watching import watches
from steamstore.watching.alerts import queue_alerts, queue_notification
from steamstore.watching.rules import Rule, read_rule
from tests.support.findings import app, at, product, rows, save_and_alert, scanned, store, swept

PRICES = [1000, 800, 1000, 800, 500, 600, None, 400, 0, 1000, 450]


@pytest.mark.parametrize(
    ("rule", "days"),
    [
        (Rule(), [1, 3, 4, 7, 8]),
        (read_rule("US", below="6"), [4, 7, 8, 10]),
        (read_rule("US", below="10,00"), [0, 1, 3, 4, 7, 8, 10]),
        (read_rule("US", discount="60%"), [7, 8]),
    ],
    ids=str,
)
def test_a_rule_notifies_once_for_each_drop_that_meets_it(database, rule, days):
    database.write(watches.add_watch, app(10), "US", rule, at())
    for day, final in enumerate(PRICES):
        others = [product(20, final, 1000), product(10, final, 1000, kind=Kind.SUB)]
        seen = [product(10, final, 1000), *others]
        store(database, scanned(seen[0], at(day)), swept(seen, at(day, 5)), swept(seen, at(day), "CA"))
    assert [(moment - at()).days for moment in rows(database, notifications, "created_at")] == days


def test_an_alert_says_what_happened_in_plain_text(database):
    database.write(watches.add_watch, app(10), "JP", read_rule("JP", below="1,000"), at())
    for day, final in enumerate((198000, 99000)):
        store(
            database, swept([product(10, final, 198000, currency="JPY", title="A\x1b\n<b>")], at(day), "JP")
        )
    ((title, body),) = rows(database, notifications, "title", "body")
    assert title == "A  <b> is ¥990 (50% off)"
    assert body.splitlines() == [
        f"{title} in JP.",
        "It was ¥1,980.",
        "The lowest price before was ¥1,980.",
        "You asked to hear of ¥1,000 or less.",
        "https://store.steampowered.com/app/10/",
    ]


def test_a_threshold_says_nothing_of_another_currency(database):
    database.write(watches.add_watch, app(10), "US", read_rule("US", below="10"), at())
    store(database, scanned(product(10, 500, currency="EUR")))
    assert rows(database, notifications) == []


def test_an_alert_is_lost_only_with_its_price(database):
    database.write(watches.add_watch, app(10), "US", read_rule("US", below="10"), at())

    def save_and_fail(connection):
        save_and_alert(connection, [scanned(product(10))], at())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        database.write(save_and_fail)
    assert rows(database, notifications) == []
    store(database, scanned(product(10)))
    assert len(rows(database, notifications)) == 1


def test_with_no_watches_a_thousand_changes_cost_one_statement(database):
    changes = store(database, swept([product(number) for number in range(1, 1001)])).price_changes
    statements = []
    with database.connect() as connection:
        event.listen(connection, "before_execute", lambda *call: statements.append(call))
        assert queue_alerts(connection, changes) == 0
    assert (len(changes), len(statements)) == (1000, 1)


def test_a_key_is_queued_once_however_long(database):
    keys = ["job/1", "job/1", "x" * 300 + "a", "x" * 300 + "b", "x" * 300 + "b"]
    queued = [database.write(queue_notification, key, "t" * 999, "b" * 9999, at()) for key in keys]
    assert queued == [True, False, True, True, False]


def test_watches_are_added_replaced_and_removed(small_catalogue, data_config):
    database = small_catalogue
    for number, country, rule in [
        (10, "US", read_rule("US", below="1")),
        (10, "US", read_rule("US", below="4.99")),
        (10, "de", Rule()),
        (20, "US", Rule()),
        (50, "US", read_rule("US", discount="50")),
        (777, "US", Rule()),
    ]:
        database.write(watches.add_watch, app(number), country, rule, at())
    listed = database.read(watches.list_watches, data_config)
    assert [(each.product.id, each.country, each.is_met) for each in listed] == [
        *((50, "US", False), (20, "US", True), (10, "DE", False), (10, "US", True), (777, "US", False))
    ]
    assert rows(database, apps, "title", id=777) == ["Unknown"]
    with database.connect() as connection:
        assert sorted(connection.scalars(watched_ids(Kind.APP))) == [10, 20, 50, 777]
        assert not connection.scalar(watched_ids(Kind.SUB))
    removals = [
        database.write(watches.remove_watch, app(10), country) for country in ("JP", "DE", None, None)
    ]
    assert removals == [0, 1, 1, 0]


@pytest.mark.parametrize("typed", [{"discount": "0"}, {"discount": "0.5"}, {"below": "1", "discount": "5"}])
def test_a_senseless_rule_is_refused(typed):
    with pytest.raises(InputError):
        read_rule("US", **typed)


def sweep_daily(database, prices, number=10):
    """Each price is a final and a regular one."""
    for day, price in enumerate(prices):
        store(database, swept([product(number, *price)], at(day)))


def alert_days(database):
    return sorted((moment - at()).days for moment in rows(database, notifications, "created_at"))


FREE, FULL, HALF, NONE = (0, 0), (2000, 2000), (1000, 2000), (None, None)


@pytest.mark.parametrize(
    ("prices", "rule", "days", "lowest"),
    [
        ([FREE], Rule(), [], 0),
        ([FREE, FULL, HALF], Rule(), [2], 1000),
        ([FULL, FREE, FULL, HALF], Rule(), [1, 3], 1000),
        ([FREE, HALF], read_rule("US", discount="50"), [1], 1000),
        ([FULL, HALF, NONE, HALF], read_rule("US", discount="50"), [1], 1000),
        ([FULL, HALF, NONE, (1100, 2000)], read_rule("US", below="12"), [1], 1000),
        ([FULL, (0, 2000), NONE, (0, 2000)], Rule(), [1], 2000),
        ([FULL, HALF, FULL, HALF], Rule(), [1, 3], 1000),
        ([FULL, HALF, NONE, HALF], Rule(), [1], 1000),
        ([FULL, HALF, (1200, 2000), HALF], Rule(), [1], 1000),
        ([(1000, 1000), FULL, (1000, 1000)], Rule(), [], 1000),
        ([FULL, NONE, HALF], read_rule("US", discount="50"), [2], 1000),
        ([HALF, *[NONE] * 15, HALF], read_rule("US", discount="50"), [0, 16], 1000),
    ],
)
def test_a_time_as_free_or_without_a_price_neither_hides_nor_repeats_a_sale(
    database, prices, rule, days, lowest
):
    database.write(watches.add_watch, app(10), "US", rule, at())
    sweep_daily(database, prices)
    assert (alert_days(database), rows(database, current_prices, "lowest")) == (days, [lowest])
    assert database.read(lowest_prices, Kind.APP, [10])[0]["lowest"] == lowest


def test_a_lowest_price_that_was_stored_as_free_is_corrected(database):
    for number, prices in {10: [FREE, FULL, HALF, FULL, HALF], 20: [FREE]}.items():
        sweep_daily(database, prices, number)
    [migration] = (each.name for each in iter_modules(versions.__path__) if each.name.endswith("_alerts"))
    with database.transaction() as connection:
        connection.execute(current_prices.update().values(lowest=0, lowest_at=at()))
        import_module(f"{versions.__name__}.{migration}")._correct_lowest_prices(connection)
    assert rows(database, current_prices, "lowest", "lowest_at") == [(1000, at(2)), (0, at())]


def test_a_watch_follows_redirects_and_notifies_once(database, data_config):
    for number in (1, 2):
        database.write(watches.add_watch, app(number), "US", read_rule("US", below="12"), at())
    for old, new in ((1, 2), (2, 3), (3, 10)):
        store(database, scanned(app(old), status=Status.REDIRECTED, redirects_to=app(new)))
    sweep_daily(database, [FULL, HALF])
    assert rows(database, notifications, "title") == ["Game 10 is $10.00 (50% off)"]
    listed = [each.record() for each in database.read(watches.list_watches, data_config)]
    assert [(each.id, each.redirects_to, each.is_met) for each in listed] == [
        (1, "app/10", True),
        (2, "app/10", True),
    ]
