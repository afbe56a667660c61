from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import event

from steamstore.catalogue.search import Filters
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Findings, Kind
from steamstore.operations.up.housekeeping import housekeeping
from steamstore.storage import runs
from steamstore.storage.schema.watching import follow_matches
from steamstore.watching import follows, watches
from steamstore.watching.alerts import queue_notification
from steamstore.watching.messages import Message, summary_message
from steamstore.watching.notifier import Notifier, Target, deliver_all
from steamstore.watching.target_states import undelivered_follows
from tests.support.data_fixtures import AWKWARD_TITLE
from tests.support.findings import app, at, product, rows, scanned, store, swept

MINUTE, HOUR = 60, 3600
only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


class Installation:
    """A database, a webhook, and a clock that each call sets."""

    def __init__(self, database, webhook):
        self.database, self.webhook, self.digest = database, webhook, False
        self.target = Target(webhook.url, 1)
        self.heard(at())

    def config(self, now):
        return Config.load({"STEAMSTORE_TODAY": now.isoformat(), "STEAMSTORE_DIGEST": self.digest})

    def follow(self, name, now=None, **filters):
        return self.database.write(follows.add_follow, self.config(now or at(0, 9)), name, Filters(**filters))

    def watch(self, ids):
        self.database.write(watches.add_watches, [(app(each), "US", watches.Rule()) for each in ids], at())

    def sweep(self, now, ids, final=1000, **fields):
        store(self.database, swept([product(each, final, 1000, **fields) for each in ids], now), now=now)

    def read(self, now, number, final=1000, **fields):
        store(self.database, scanned(product(number, final, 1000, **fields), now), now=now)

    def heard(self, now, workers=1):
        """The titles that arrive when so many workers look at once."""
        self.webhook.received.clear()
        notifiers = [Notifier(self.database, self.config(now), self.target) for _ in range(workers)]
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(Notifier.finish, notifiers))
        return [message["title"] for message in self.webhook.received]

    @contextmanager
    def crawl(self, began):
        """Gives a function that looks as the crawl's own worker does."""
        run_id = self.database.write(runs.begin_run, self.config(began), "run", "host")

        def record(now, outcome):
            self.database.write(runs.update_run, run_id, now, outcome, None, {})

        def heard(now):
            record(now, runs.RunOutcome.RUNNING)
            return self.heard(now)

        yield heard
        self.database.write(runs.interrupt_all, "ended")


@pytest.fixture
def home(database, json_webhook):
    return Installation(database, json_webhook)


def test_each_sale_is_told_once_by_three_workers_and_what_matched_before_never(home):
    home.sweep(at(), [10])
    home.sweep(at(), [20], 500)
    assert home.follow("Half", min_discount=50).matches == 1
    heard = []
    for day, final in enumerate([1000, 400, 400, 300, 1000, 500], 1):
        home.sweep(at(day), [10], final)
        heard.append(home.heard(at(day, MINUTE), workers=3))
    assert heard == [
        [],
        ["Half: Game 10 is $4.00 (60% off)"],
        [],
        [],
        [],
        ["Half: Game 10 is $5.00 (50% off)"],
    ]
    assert home.webhook.received[0]["message"].endswith("https://store.steampowered.com/app/10/")


def test_the_first_import_is_no_news_but_a_publishers_new_game_is(home):
    home.follow("Wick", at(0, -9), publisher="Wick")
    home.read(at(), 10, publishers=["Wick"])
    home.sweep(at(0, HOUR), [20, 30])
    assert home.heard(at(0, 2 * HOUR)) == []
    home.read(at(5), 20, publishers=["Wick"])
    home.read(at(5), 30, publishers=["Other"])
    store(home.database, Findings(discovered=[app(40)]), now=at(5))
    assert home.heard(at(5, MINUTE)) == []
    home.read(at(6), 40, None, publishers=["Wick"])
    assert home.heard(at(6, MINUTE)) == ["Wick: Game 40"]
    home.read(at(7), 30, publishers=["Wick"])
    assert home.heard(at(7, MINUTE)) == ["Wick: Game 30 is $10.00"]


@only_sqlite
def test_the_first_import_ends_with_the_first_whole_crawl(home):
    home.follow("All", at(0, -9), kind=Kind.APP)
    run_id = home.database.write(runs.begin_run, home.config(at()), "catalog", "host")
    home.sweep(at(), [10, 20])
    home.database.write(runs.update_run, run_id, at(0, 5), runs.RunOutcome.DONE, None, {})
    home.sweep(at(0, MINUTE), [30])
    assert home.heard(at(0, 2 * MINUTE)) == ["All: Game 30 is $10.00"]


@only_sqlite
def test_a_rating_that_hovers_at_the_bound_is_told_once_a_month(home):
    home.read(at(), 10, review_count=50, review_percent=89)
    home.follow("Liked", min_rating=90)
    told = []
    for day, percent in {1: 90, 2: 89, 3: 90, 4: 89, 40: 90}.items():
        home.read(at(day), 10, review_count=50 + day, review_percent=percent)
        told += [day] * len(home.heard(at(day, MINUTE)))
    assert told == [1, 40]


@only_sqlite
@pytest.mark.slow
def test_five_thousand_matches_over_a_long_sweep_make_one_message(home):
    home.sweep(at(), range(1, 5001))
    home.follow("Sale", min_discount=50)
    with home.crawl(at(1)) as heard:
        for part in range(5):
            now = at(1, part * 20 * MINUTE)
            home.sweep(now, range(part * 1000 + 1, part * 1000 + 1001), 500)
            assert heard(now) == []
        assert heard(at(1, 2 * HOUR)) + heard(at(1, 3 * HOUR)) == ["Sale: 5,000 new matches"]
        assert home.webhook.received[0]["message"].splitlines()[10:] == ["and 4,990 more"]
    assert home.heard(at(1, 4 * HOUR)) == []


def test_a_seasonal_sale_on_a_long_watch_list_is_one_message(home):
    home.watch(range(1, 201))
    home.sweep(at(), range(1, 201))
    with home.crawl(at(1)) as heard:
        for part in range(4):
            home.sweep(at(1, part * 4 * MINUTE), range(part * 50 + 1, part * 50 + 51), 500)
            assert heard(at(1, (part + 1) * 4 * MINUTE)) == []
    assert home.heard(at(1, 17 * MINUTE), workers=3) == ["200 watched prices dropped"]
    *listed, last = home.webhook.received[0]["message"].splitlines()
    assert listed[0] == "Game 1 is $5.00 (50% off) in US. https://store.steampowered.com/app/1/"
    assert last == f"and {200 - len(listed)} more"


def test_a_digest_goes_once_a_day_and_trouble_never_waits_for_it(home):
    home.digest = True
    home.watch([10, 20])
    home.sweep(at(), [10], title=AWKWARD_TITLE)
    home.sweep(at(), [20])
    home.follow("Half", min_discount=50)
    with home.crawl(at(1)) as heard:
        home.sweep(at(1), [10], 500, title=AWKWARD_TITLE)
        home.database.write(queue_notification, "trouble/1", "The disk is full", "", at(1))
        assert heard(at(1, 30 * MINUTE)) == ["The disk is full"]
    assert home.heard(at(1, HOUR), workers=3) == [
        "Daily digest: 1 watched price dropped, and 1 followed search has news"
    ]
    lines = home.webhook.received[0]["message"].split("\n")
    assert [('<script>"q"' in line, line.isprintable()) for line in lines] == [(True, True)] * 2

    home.sweep(at(1, 2 * HOUR), [20], 900)
    assert home.heard(at(1, 3 * HOUR)) == []
    assert home.heard(at(2)) == ["Daily digest: 1 watched price dropped"]


@only_sqlite
def test_a_long_lived_notifier_keeps_the_digest_for_the_days_crawl(home):
    home.digest = True
    home.watch([10, 20])
    home.sweep(at(), [10, 20])
    price_day_turned = at(1, 6 * HOUR + MINUTE)
    notifier = Notifier(home.database, home.config(price_day_turned), home.target)
    notifier.finish()
    home.sweep(at(1), [10], 500)
    notifier.finish()
    assert home.webhook.received == []
    home.sweep(price_day_turned, [20], 500)
    notifier.finish()
    assert [each["title"] for each in home.webhook.received] == ["Daily digest: 2 watched prices dropped"]


@only_sqlite
def test_up_does_not_spend_the_digest_on_yesterdays_news_as_it_starts(home):
    home.digest = True
    home.watch([10, 20])
    home.sweep(at(), [10, 20])
    home.sweep(at(1), [10], 500)
    started = at(1, 8 * HOUR)
    config = replace(home.config(started), notify_urls=(home.webhook.url,))
    (notify,) = (task.work for task in housekeeping(config, home.database) if task.name == "notify")
    notify()
    home.sweep(started, [20], 500)
    notify()
    assert [each["title"] for each in home.webhook.received] == ["Daily digest: 2 watched prices dropped"]


@only_sqlite
def test_a_crawl_that_spans_the_turn_of_the_price_day_keeps_the_digest_for_the_new_prices(home):
    home.digest = True
    home.watch([10, 20])
    home.sweep(at(), [10, 20])
    with home.crawl(at(1, -12 * HOUR)) as heard:
        home.sweep(at(1), [10], 500)
        assert heard(at(1, 6 * HOUR + MINUTE)) == []
        home.sweep(at(1, 6 * HOUR + 20 * MINUTE), [20], 500)
        assert heard(at(1, 7 * HOUR + 30 * MINUTE)) == ["Daily digest: 2 watched prices dropped"]


@only_sqlite
def test_a_jobs_worker_that_never_ends_holds_back_no_news(home):
    home.watch([10])
    home.sweep(at(), [10])
    home.follow("Half", min_discount=50)
    home.database.write(runs.begin_run, home.config(at(1)), "jobs", "host")
    home.sweep(at(1), [10], 500)
    Notifier(home.database, home.config(at(1, MINUTE)), home.target, at_once=False).finish()
    assert sorted(each["title"] for each in home.webhook.received) == [
        "Game 10 is $5.00 (50% off)",
        "Half: Game 10 is $5.00 (50% off)",
    ]


@only_sqlite
def test_no_commit_and_no_idle_look_runs_a_followed_search(home):
    home.sweep(at(), [10])
    home.follow("Half", min_discount=50)
    notifier = Notifier(home.database, home.config(at(1)), home.target)
    notifier.finish()
    statements = []
    event.listen(home.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    home.sweep(at(1), [10], 500)
    assert not [each for each in statements if "follow" in each]
    statements.clear()
    notifier.finish()
    assert len(statements) == 3


def test_names_and_their_number_are_checked(home, monkeypatch):
    home.sweep(at(), [10])
    assert home.follow(" Café\n list ", max_price=2000) == home.follow("cafe LIST", max_price=2000)
    monkeypatch.setattr(follows, "MAX_FOLLOWS", 1)
    for name, reason in {
        "cafe list": "another search",
        " ": "needs a name",
        "x" * 81: "80",
        "b": "at most 1",
    }.items():
        with pytest.raises(InputError, match=reason):
            home.follow(name)
    assert [home.database.write(follows.remove_follow, "CAFE list") for _ in range(2)] == [True, False]
    assert rows(home.database, follow_matches) == []


@given(st.lists(st.text(st.sampled_from("a悟😀"), min_size=1, max_size=300), min_size=1, max_size=40))
def test_a_summary_always_fits_and_accounts_for_every_alert(titles):
    alerts = [Message(title, f"{title}\naddress") for title in titles]
    body = summary_message([], alerts, is_digest=False).body
    left_out = int(body.split()[-2]) if body.endswith(" more") else 0
    assert body.count("address") + left_out == len(titles)
    assert len(body.encode("utf-16-le")) <= 2 * 2000


@only_sqlite
def test_the_commands(small_catalogue, data_command):
    added = data_command("follow", "add", "My co-op", "portal", "--tag", "Co-op", "--max-price", "4.99")
    assert (
        added.out
        == "Following 'My co-op': q=portal country=US max_price=4.99 tag=Co-op. Matches so far: 1.\n"
    )
    assert "FR are not crawled" in data_command("follow", "add", "fr", "--giveaway", "--country", "FR").err
    assert data_command("follow", "remove", "FR").code == 0
    assert data_command("follow", "remove", "FR").code == 1
    assert [each["filters"]["tag"] for each in data_command("follow", "list", "--json").json] == [["Co-op"]]


@pytest.mark.services
@only_sqlite
def test_three_real_workers_send_one_digest(
    steamstore, sandbox, database, database_url, redis_url, json_webhook
):
    steamstore.env |= {
        "STORE_URL": sandbox.url,
        "DATABASE_URL": database_url,
        "REDIS_URL": redis_url,
        "RATE": 0,
    }

    def crawl(spider, day, workers):
        sandbox.today = at(day).date()
        settings = {"TODAY": sandbox.today, "NOTIFY_URLS": json_webhook.url, "DIGEST": "true"}
        started = [steamstore.start("crawl", spider, **settings) for _ in range(workers)]
        assert [each.wait(120) for each in started] == [0] * workers, [each.output() for each in started]

    game = sandbox.products[sandbox.cases["ordinary"]]
    game.fix_price(2000)
    config = Config.load({"STEAMSTORE_TODAY": at(-1).isoformat()})
    database.write(follows.add_follow, config, "Deep", Filters(min_discount=97, max_price=60, min_price=1))
    crawl("catalog", 1, workers=1)
    game.fix_price(2000, percent_off=97)
    sandbox.delay = 0.1
    crawl("apps", 2, workers=3)
    (digest,) = json_webhook.received
    assert digest["message"].startswith(f"Deep: {game.title} is $0.60 (97% off) https://")


def test_a_first_rating_or_price_is_news_unless_a_page_only_now_shows_it(home):
    home.sweep(at(), [10, 20])
    home.sweep(at(), [30], None)
    home.follow("Loved", min_rating=90)
    home.follow("Cheap", max_price=600)
    home.sweep(at(2), [10], review_count=5000, review_percent=97)
    home.read(at(2), 20, review_count=50, review_percent=97)
    home.sweep(at(2), [30], 500)
    assert sorted(home.heard(at(2, MINUTE))) == [
        "Cheap: Game 30 is $5.00 (50% off)",
        "Loved: Game 10 is $10.00",
    ]


@only_sqlite
def test_a_sale_with_a_day_of_no_price_in_it_is_one_match(home):
    home.sweep(at(), [10])
    home.follow("Half", min_discount=50)
    told = []
    for day, final in enumerate([500, None, 500, 1000, 500], 1):
        home.sweep(at(day), [10], final)
        told += [day] * len(home.heard(at(day, MINUTE)))
    assert told == [1, 5]


@only_sqlite
@pytest.mark.parametrize("digest", [False, True])
def test_an_alert_is_worded_when_it_is_sent(home, digest):
    home.digest = digest
    home.watch([10, 20, 30])
    for day, final in enumerate((1000, 500)):
        home.sweep(at(day), [10, 20, 30], final, title="Unknown")
    home.sweep(at(1, 5), [10], 500)
    home.sweep(at(1, 5), [30])
    home.heard(at(1, MINUTE))
    said = "\n".join(each["message"] for each in home.webhook.received)
    assert "Game 10 is $5.00 (50% off) in US." in said
    assert "app/20 is $5.00" in said
    assert ("Unknown" in said, said.count("That has ended: it is now $10.00.")) == (False, 1)


@pytest.mark.parametrize("digest", [False, True])
def test_refused_news_is_marked_until_it_arrives(home, digest):
    home.digest = digest
    home.sweep(at(), [10])
    home.follow("Half", min_discount=50)
    home.follow("Quiet", min_discount=90)
    home.sweep(at(1), [10], 500)
    config = replace(home.config(at(1, MINUTE)), notify_urls=(home.webhook.url,), retry_seconds=60)
    home.webhook.failures = 1
    for expected in ({"Half"}, set()):
        deliver_all(home.database, config)
        assert home.database.read(undelivered_follows, config) == expected
