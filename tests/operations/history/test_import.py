import random
from datetime import timedelta

import pytest

from steamstore.catalogue.exports.streaming import Period, stream_history
from steamstore.catalogue.search.filters import Filters
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.operations.history import merging
from steamstore.operations.history.merging import Outcome, import_history, undo_import
from steamstore.operations.history.reading import DateOrder, HistoryReader
from steamstore.operations.runs.future_dates import repair_future_dates
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.imports import history_imports, imported_prices
from steamstore.storage.schema.products import apps
from steamstore.storage.schema.watching import notifications
from steamstore.watching import watches
from steamstore.watching.follow_checks import repriced_since
from steamstore.watching.rules import Rule
from tests.storage import test_revisions as mirror
from tests.storage.test_corrections import replay
from tests.storage.test_related_prices import misread, resolved
from tests.support.findings import app, at, offer, product, rows, scanned, store, swept

only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def see(database, day, final, number=10):
    store(database, swept([product(number, final, 2000)], at(day)))


def history(database):
    return [
        ((when - at()).days, *rest) for when, *rest in rows(database, prices, "valid_from", "final", "source")
    ]


def contents(database):
    return [rows(database, table) for table in (prices, current_prices, imported_prices, history_imports)]


@pytest.fixture
def bring(database, data_config, tmp_path):
    """Takes (day, price) or (day, price, id) for each row."""

    def run(*table):
        file = tmp_path / "past.csv"
        lines = (f"{(*number, 10)[0]},{at(day)},US,{price},20.00\n" for day, price, *number in table)
        file.write_text("id,date,country,price,regular\n" + "".join(lines))
        run.refused = []
        reader = HistoryReader(at(100))
        return import_history(database, data_config, file, reader, lambda *row: run.refused.append(row))

    return run


@only_sqlite
@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_another_copys_lowest_price_becomes_ours(database, data_command, tmp_path, ending):
    for day, final in ((-90, 2000), (-60, 500), (-53, 2000)):
        see(database, day, final)
    theirs, file = rows(database, prices), tmp_path / f"year.{ending}"
    assert data_command("export", "--history", "-o", file).code == 0
    for table in (prices, current_prices):
        database.write(lambda connection, table=table: connection.execute(table.delete()))
    see(database, -30, 2000)
    database.write(watches.add_watch, app(10), "US", Rule(), at(-30))
    ours = contents(database)

    assert data_command("history", "import", file).out == "Prices added: 3\n"
    assert rows(database, prices) == [row | {"source": "import"} for row in theirs] + ours[0]
    assert rows(database, current_prices) == [ours[1][0] | {"lowest": 500, "lowest_at": at(-60)}]
    assert rows(database, notifications) == []
    assert data_command("history", "import", file).out == "Prices added: 0\nKnown already: 3\n"
    assert data_command("history", "import", "--undo").out == f"Prices taken out: 3, from {file.name}\n"
    assert contents(database) == ours
    assert "no import to undo" in data_command("history", "import", "--undo").err


def test_the_next_sale_at_an_imported_lowest_price_sends_one_alert(database, bring):
    see(database, 0, 2000)
    database.write(watches.add_watch, app(10), "US", Rule(), at(0))
    bring((-60, "5.00"), (-53, "20.00"))
    for day, final in ((10, 1000), (17, 2000), (40, 500), (41, 500), (47, 2000)):
        see(database, day, final)
    assert rows(database, notifications, "created_at", "title") == [(at(40), "Game 10 is $5.00 (75% off)")]


def test_a_sale_between_our_sightings_is_added_and_the_history_ends_in_our_price(database, bring):
    see(database, 0, 2000), see(database, 10, 1000), see(database, 30, 1000)
    counts = bring((0, "3.00"), (2, "20.00"), (9, "10.00"), (15, "5.00"), (31, "1.00"), (-5, "19.99"))
    assert counts == {Outcome.ADDED: 2, Outcome.KNOWN: 2, Outcome.TOO_NEW: 1, Outcome.REFUSED: 1}
    assert bring.refused == [("line 2", "another price is stored for the same moment")]
    assert [row[:2] for row in history(database)] == [
        (-5, 1999),
        (0, 2000),
        (10, 1000),
        (15, 500),
        (29, 1000),
    ]
    assert rows(database, current_prices, "final", "valid_from", "first_from", "lowest") == [
        (1000, at(10), at(0), 500)
    ]


def test_imported_prices_are_no_changes(database, bring, data_command):
    see(database, 0, 2000), see(database, 10, 1000)
    before = data_command("changes", "--since", "2025-01-01", "--json").json
    bring((-9, "4.00"), (3, "5.00"))
    assert data_command("changes", "--since", "2025-01-01", "--json").json == before
    assert "repriced" in str(before)


def test_an_imported_price_is_no_news_to_a_followed_search(database, bring):
    see(database, 0, 2000), see(database, 30, 2000)
    bring((20, "5.00"), (25, "20.00"))
    filters = Filters(country="US", min_discount=10)
    assert database.read(repriced_since, filters, Kind.APP, {10: at(10)}) == set()
    see(database, 31, 1000)
    assert database.read(repriced_since, filters, Kind.APP, {10: at(10)}) == {10}


def test_an_export_of_what_changed_has_them_and_the_document_is_stale(database, data_config, bring):
    see(database, -30, 2000)
    database.write(lambda connection: connection.execute(apps.update().values(document_is_stale=False)))
    period = Period(since=data_config.clock.now() - timedelta(seconds=5))
    bring((-90, "4.00"), (-80, "6.00"))
    batches = stream_history(database, data_config, Filters(kind=Kind.APP), period)
    assert [row["final"] for batch in batches for row in batch] == [400, 600, 2000]
    assert rows(database, apps, "document_is_stale") == [True]


def test_prices_wait_for_a_product_and_give_way_to_its_first_sighting(database, bring):
    assert bring((-9, "4.00"), (0, "3.00")) == {Outcome.WAITING: 2}
    assert rows(database, apps) == []
    see(database, 0, 2000)
    assert history(database) == [(-9, 400, "import"), (0, 2000, "batch")]
    assert rows(database, current_prices, "lowest", "first_from") == [(400, at(0))]
    assert rows(database, imported_prices, "valid_from") == [at(-9)]


def test_a_correction_takes_no_imported_row_for_an_observation(database, bring):
    store(database, scanned(product(10, 2000), at(0)))
    bring((-20, "4.00"), (-10, "6.00"))
    replay(database, scanned(product(10, 400, 2000), at(-10)))
    assert history(database) == [(-20, 400, "import"), (-10, 400, "page"), (0, 2000, "page")]
    assert rows(database, current_prices, "lowest_at", "first_from") == [(at(-20), at(-10))]


@pytest.mark.parametrize("file_returns", [[], [(20, "3.00")]], ids=["our row", "the file's row"])
@pytest.mark.parametrize(("true", "finals", "lowest"), [(1500, [1500, 500, 1500], 500), (None, [500], None)])
def test_the_return_to_our_price_follows_its_correction(
    database, data_config, bring, file_returns, true, finals, lowest
):
    def pages(final):
        return [scanned(product(10, final, 2000), at(day)) for day in (0, 30)]

    store(database, *pages(300))
    bring((15, "5.00"), *file_returns)
    assert rows(database, prices, "final") == [300, 500, 300]
    replay(database, *pages(true))
    assert (rows(database, prices, "final"), rows(database, current_prices, "lowest")) == (finals, [lowest])
    assert not replay(database, *pages(true))
    undo_import(database, data_config, None)
    assert rows(database, prices, "final") == ([true] if true else [])


@pytest.mark.parametrize("confirmed", [300, 1500])
def test_a_provisional_price_leaves_no_trace_among_imported_ones(database, bring, confirmed):
    store(database, swept([product(10, 300, 2000)], at(5), source="appdetails", is_provisional=True))
    bring((2, "5.00"), (6, "4.00"))
    see(database, 8, confirmed)
    assert [row[:2] for row in history(database)] == [(2, 500), (8, confirmed)]
    assert rows(database, current_prices, "lowest") == [min(500, confirmed)]


@pytest.mark.parametrize("country", ["US", "DE"])
def test_the_return_to_our_sale_gains_its_end(database, bring, country):
    see(database, 0, 1000), see(database, 6, 1000)
    bring((3, "5.00"))
    page = product(10, offers=[offer(11, 1000, 2000, sale_ends_at=at(9))])
    store(database, scanned(page, at(7), country=country))
    found = rows(database, prices, "final", "sale_ends_at", country="US")
    assert found == [(1000, at(9)), (500, None), (1000, at(9))]


def test_the_return_to_a_misread_bundle_is_mended_with_it(database, bring):
    store(database, misread(4000, at(0)), misread(4000, at(6)))
    [bundle_id] = rows(database, prices, "product_id")
    bring((3, "5.00", f"bundle/{bundle_id}"))
    store(database, resolved(4000, at(7)))
    assert rows(database, prices, "regular", "final") == [(8000, 4000), (2000, 500), (8000, 4000)]


def test_an_import_is_undone_after_a_fast_clock_s_dates_were_repaired(database, data_config, bring):
    see(database, 0, 1000), see(database, 60, 1000)
    bring((3, "5.00"), (50, "4.00"))
    see(database, 61, 800)
    database.write(repair_future_dates, at(10))
    assert rows(database, prices, "final") == [1000, 500, 400, 1000, 800]
    assert undo_import(database, data_config, None) == ("past.csv", 3)
    assert rows(database, prices, "final") == [1000, 800]
    assert rows(database, current_prices, "lowest") == [800]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_failure_leaves_nothing(database, bring, monkeypatch, is_killed):
    def fail(*_):
        raise KeyboardInterrupt

    see(database, 0, 2000), see(database, 0, 2000, 20)
    before, merge = contents(database), merging._merge
    with monkeypatch.context() as patch:
        patch.setattr(merging, "PRODUCTS_PER_TRANSACTION", 1)
        steps = iter([merge, fail])
        patch.setattr(merging, "_merge", lambda *arguments: next(steps)(*arguments))
        if is_killed:
            patch.setattr(merging, "_take_out", fail)
        with pytest.raises(KeyboardInterrupt):
            bring((-9, "4.00", 10), (-9, "4.00", 20))
    if is_killed:
        assert contents(database) != before
        bring()
    assert contents(database) == before


@only_sqlite
def test_any_import_keeps_what_we_saw_adds_nothing_twice_and_is_undone(database, data_config, bring):
    chance, numbers = random.Random(1), range(10, 400, 10)
    for day in range(0, 40, 8):
        store(database, swept([product(each, chance.choice([500, 2000]), 2000) for each in numbers], at(day)))
    ours, states = contents(database), []
    for _ in range(2):
        states.append(contents(database))
        table = [
            (chance.randrange(-20, 45), chance.choice(["0", "3.00", "5.00", "20.00"]), chance.choice(numbers))
            for _ in range(300)
        ]
        assert bring(*table)[Outcome.ADDED] > 50
        merged = contents(database)
        assert [row for row in merged[0] if row["source"] != "import"] == ours[0]
        last = {row["product_id"]: row["final"] for row in merged[0]}
        assert last == {row["product_id"]: row["final"] for row in ours[1]}
        bring(*table)
        assert contents(database) == merged
    for state in reversed(states):
        undo_import(database, data_config, None)
        assert contents(database) == state


@only_sqlite
def test_doubtful_rows_are_named_and_the_rest_is_added(database, data_command, tmp_path):
    see(database, -30, 2000)
    file = tmp_path / "past.csv"
    file.write_text("id,date,price\n10,2025-01-01,1999\n10,2025-02-01,5\n10,2025-03-01,6\n10,2025-03-01,7\n")
    ran = data_command("history", "import", file, "--country", "us")
    assert (ran.code, ran.out) == (1, "Prices added: 1\n")
    assert [line.split(":")[0] for line in ran.err.splitlines()] == [
        "line 2",
        "line 4",
        "line 5",
        "steamstore",
    ]
    assert "which was of past.csv" in data_command("history", "import", "other.csv", "--undo").err


def read(tmp_path, text, encoding="utf-8", **options):
    (file := tmp_path / "table").write_bytes(text.encode(encoding))
    return [price for _, price in HistoryReader(at(), **options).read(file)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_table_as_a_spreadsheet_saves_it(tmp_path, encoding):
    text = "My prices\r\n\r\nURL;Date;Country;Price;Regular price;Discount\r\n"
    text += "https://store.steampowered.com/sub/7/;01.02.2025 9:30;de;4,99 €;1.019,50 €;75\r\n;;;;;\r\n"
    ((*key, moment, currency, regular, final),) = [price[:7] for price in read(tmp_path, text, encoding)]
    assert (key, str(moment)) == (["sub", 7, "DE"], "2025-02-01 09:30:00")
    assert (currency, regular, final) == ("EUR", 101950, 499)


@pytest.mark.parametrize(
    ("text", "order", "moment"),
    [
        ("2025-02-01T01:00:00+02:00", None, "2025-01-31 23:00:00"),
        ("13/02/2025", None, "2025-02-13 00:00:00"),
        ("2/13/2025 1:05 PM", None, "2025-02-13 13:05:00"),
        ("01/02/2025", DateOrder.DMY, "2025-02-01 00:00:00"),
        ("01/02/25", DateOrder.MDY, "2025-01-02 00:00:00"),
        ("1 Feb 2025", None, "2025-02-01 00:00:00"),
        ("1738368000", None, "2025-02-01 00:00:00"),
    ],
)
def test_dates(tmp_path, text, order, moment):
    (price,) = read(tmp_path, f"id,date,country,price\n10,{text},US,1", date_order=order)
    assert str(price.valid_from) == moment


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("10,01/02/2025,US,1", "two dates"),
        ("10,25-01-02,US,1", "several dates"),
        ("10,45689,US,1", "not a date"),
        ("10,2099-01-01,US,1", "future"),
        ("10,1970-01-01,US,1", "before Steam"),
        ("10,2025-01-01,DE,4.990", "two prices"),
        ("10,2025-01-01,DE,$4.99", "not an amount in EUR"),
        ("10,2025-01-01,DE,4.99,USD", "not the currency of DE"),
        ("10,2025-01-01,DE,4,99", "not the currency"),
        ("10,2025-01-01,TR,49.00", "add a currency column"),
        ("10,2025-01-01,US,-1", "not a price"),
        ("10,2025-01-01,US,", "no price"),
        ("10,2025-01-01,,1", "no country"),
        ("Portal,2025-01-01,US,1", "not a product"),
    ],
)
def test_a_row_is_refused_with_its_reason(tmp_path, row, reason):
    (error,) = read(tmp_path, f"id,date,country,price,currency\n{row}\n")
    assert isinstance(error, InputError)
    assert reason in str(error)


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ("10,2025-01-01,US,1", "no header"),
        ("id,date,price", "--country"),
        ("id,country,price", "named date"),
        ("id,date,country,price,sale price", "may each be"),
        ("id,date,country,price (cents)", "hundredths"),
        ("PAR1", "Parquet"),
    ],
)
def test_a_file_is_refused_with_its_reason(tmp_path, header, reason):
    with pytest.raises(InputError, match=reason):
        read(tmp_path, f"{header}\n")


def test_a_mirror_follows_an_undo_of_rows_before_our_first(database, data_config, bring):
    see(database, 0, 2000)
    bring((-20, "5.00"), (-10, "9.00"))
    copy = mirror.history(database)
    undo_import(database, data_config, None)
    news = mirror.history(database, at(1))
    assert (news[0]["valid_from"], news[0]["source"], news[0]["final"]) == (at(-20), "deleted", None)
    assert mirror.synced(copy, news) == mirror.history(database) != copy
