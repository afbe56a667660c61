import logging
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from steamstore.config import Config
from steamstore.storage.schema import watching
from steamstore.storage.schema.operating import troubles
from steamstore.watching import deliveries
from steamstore.watching.alerts import queue_notification
from steamstore.watching.notifier import (
    MISTYPED,
    Notifier,
    Target,
    deliver_all,
    report_database_state,
    targets_of,
)
from steamstore.watching.target_states import target_states
from steamstore.watching.troubles import Trouble, clear_troubles, report_trouble
from tests.support.findings import at, rows


@pytest.fixture
def notifier(database, json_webhook):
    def start(url=json_webhook.url, now=None):
        config = Config.load({"STEAMSTORE_TODAY": (now or at()).isoformat(), "STEAMSTORE_RETRY_SECONDS": 60})
        return Notifier(database, config, Target(url, 1))

    return start


def queue(database, *titles, now=None):
    for title in titles:
        database.write(queue_notification, title, title, "Body", now or at())


def drain(notifier):
    while notifier.deliver_next():
        pass


def titles(webhook):
    return [message["title"] for message in webhook.received]


def test_several_workers_deliver_each_notification_once(database, notifier, json_webhook):
    queue(database, *"abcdefghij")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(drain, [notifier() for _ in range(3)]))
    drain(notifier())
    assert sorted(titles(json_webhook)) == list("abcdefghij")


def test_a_failing_target_rests_and_holds_up_no_other(database, notifier, json_webhook):
    queue(database, "a", "b")
    json_webhook.failures = 1
    drain(notifier())
    assert (json_webhook.refused, titles(json_webhook)) == (1, [])
    ((error, retry_at),) = rows(database, watching.deliveries, "error", "retry_at")
    assert (error, retry_at >= at(0, 60)) == ("it answered HTTP 500", True)
    drain(notifier(f"{json_webhook.url}/other"))
    assert titles(json_webhook) == ["a", "b"]
    drain(notifier())
    drain(notifier(f"{json_webhook.url}/other"))
    assert titles(json_webhook) == ["a", "b", "b", "a"]


@pytest.mark.parametrize("separator", [" ", ",", ", ", ";"])
def test_a_retry_never_tells_the_next_url_in_the_list_again(database, json_webhook, separator):
    urls = separator.join((f"{json_webhook.url}?:to=a,b", f"{json_webhook.url}/other"))
    config = Config.load({"STEAMSTORE_TODAY": at().isoformat(), "STEAMSTORE_NOTIFY_URLS": urls})
    queue(database, "a")
    json_webhook.failures = 1
    for target in targets_of(config) * 2:
        drain(Notifier(database, config, target))
    assert sorted(message.get("to", "") for message in json_webhook.received) == ["", "a,b"]


def test_a_new_target_hears_no_old_news_but_a_known_one_catches_up(database, notifier, json_webhook):
    queue(database, "stale", now=at(-1))
    queue(database, "fresh", now=at(0, -60))
    drain(notifier())
    queue(database, "expired", now=at(1))
    queue(database, "missed", now=at(5))
    drain(notifier(now=at(9)))
    assert titles(json_webhook) == ["fresh", "missed"]


def test_a_claim_holds_until_its_worker_must_be_dead(database):
    queue(database, "a")
    since = database.write(deliveries.open_target, "t", at())
    notification = database.read(deliveries.next_notification, "t", since, at())
    assert [database.write(deliveries.claim, "t", notification, at()) for _ in range(2)] == [True, False]
    database.write(deliveries.open_target, "t", at())
    assert database.read(deliveries.next_notification, "t", since, at(0, 60)) is None
    later = at() + deliveries.CLAIM_LIFE + timedelta(seconds=1)
    assert database.write(
        deliveries.claim, "t", database.read(deliveries.next_notification, "t", since, later), later
    )


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_no_url_is_stored_or_logged(database, notifier, json_webhook, closed_url, caplog):
    caplog.set_level(logging.DEBUG)
    queue(database, "a")
    json_webhook.failures = 1
    unreachable = f"{closed_url.replace('http', 'json')}/secret-path"
    for url in (json_webhook.url, json_webhook.url, unreachable, "nonsense://hunter2/secret-path"):
        drain(notifier(url))
    errors = rows(database, watching.deliveries, "error")
    assert (len(errors), errors.count(None), "does not understand" in caplog.text) == (3, 1, True)
    # pytest also listens to loggers that do not propagate, which a crawl's log does not.
    logged = [each.getMessage() for each in caplog.records if reaches_the_root(logging.getLogger(each.name))]
    kept = f"{logged}{rows(database, watching.deliveries)}{rows(database, watching.notify_targets)}"
    assert not [secret for secret in ("hunter2", "secret-path", "127.0.0.1") if secret in kept]


def reaches_the_root(logger):
    return logger.parent is None or (logger.propagate and reaches_the_root(logger.parent))


def test_text_stays_text_for_a_target_that_renders_markup(json_webhook):
    text = "<script> *b* @everyone"
    for suffix in ("", "?format=html", "?format=markdown"):
        assert Target(json_webhook.url + suffix, 1).send("Title", text) is None
    plain, html, markdown = (message["message"] for message in json_webhook.received)
    assert plain == "<script> *b* @\u200beveryone"
    assert html.startswith("&lt;script&gt;")
    assert "*b*" not in markdown


def config_with(*urls, **settings):
    settings |= {"TODAY": at().isoformat(), "RETRY_SECONDS": 60, "NOTIFY_URLS": " ".join(urls)}
    return Config.load({f"STEAMSTORE_{name}": value for name, value in settings.items()})


def test_a_new_target_hears_once_of_trouble_that_lasts(database, notifier, json_webhook):
    for name in ("lasts", "passed"):
        database.write(report_trouble, Trouble(name, name, ""), at(-30))
    database.write(clear_troubles, at(-29), troubles.c.name == "passed")
    drain(notifier())
    drain(notifier())
    assert titles(json_webhook) == ["lasts"]


def test_a_new_target_hears_once_that_the_database_fails(json_webhook, tmp_path):
    first, second = (f"{json_webhook.url}?:to={name}" for name in "ab")
    for urls in ([first], [first, second], [first, second]):
        report_database_state(config_with(*urls, DATA_DIR=tmp_path), OSError("gone"))
    assert [message["to"] for message in json_webhook.received] == ["a", "b"]


def test_a_target_that_is_still_answering_holds_up_no_other(database, json_webhook):
    queue(database, "a", "b")
    with socket.create_server(("127.0.0.1", 0)) as slow, ThreadPoolExecutor() as pool:
        config = config_with(f"json://127.0.0.1:{slow.getsockname()[1]}/?rto=60", json_webhook.url)
        delivering = pool.submit(deliver_all, database, config)
        with slow.accept()[0]:
            while len(json_webhook.received) < 2 and not delivering.done():
                time.sleep(0.01)
            assert (titles(json_webhook), delivering.done()) == (["a", "b"], False)


def test_a_send_that_is_given_up_cannot_keep_the_process_alive(monkeypatch):
    monkeypatch.setattr("steamstore.watching.notifier.SEND_SECONDS", 0.2)
    before = set(threading.enumerate())
    with socket.create_server(("127.0.0.1", 0)) as slow:
        error = Target(f"json://127.0.0.1:{slow.getsockname()[1]}/?rto=60", 1).send("Title", "Body")
        with slow.accept()[0]:
            assert "did not finish" in error
            assert {each.daemon for each in set(threading.enumerate()) - before} == {True}


@pytest.fixture
def discord(monkeypatch):
    """Sends a message, and returns the posts. Apprise has no setting for Discord's address."""
    from apprise.plugins.discord import NotifyDiscord

    def send(title, body):
        posts = []
        monkeypatch.setattr(
            NotifyDiscord, "_send", lambda _, payload, **__: not posts.append(payload["content"])
        )
        assert Target("discord://1234567890/abcdefghijklmnop", 1).send(title, body) is None
        return posts

    return send


@pytest.mark.parametrize("title_length", [10, 240, 500])
@pytest.mark.parametrize("body", ["x" * 2000, "a line with an x*\n" * 110])
def test_a_long_message_is_split_to_fit_its_service(discord, title_length, body):
    posts = discord("t" * title_length, body)
    assert max(map(len, posts)) <= 2000
    assert "".join(posts).count("x") == body.count("x")


def test_a_title_stays_text_in_discord_and_an_address_stays_whole(discord):
    text, address = "- [a](b) *c* _d_ ||e||", "https://store.steampowered.com/app/10/"
    escaped = r"\- \[a\](b) \*c\* \_d\_ \|\|e\|\|"
    assert discord(text, f"{text} {address}") == [f"{escaped}\r\n{escaped} {address}"]


def test_each_targets_last_result_is_kept(database, json_webhook):
    config = config_with(json_webhook.url, "nonsense://hunter2")

    def errors(config):
        return [(state.number, state.error) for state in database.read(target_states, config)]

    assert errors(config) == [(1, None), (2, MISTYPED)]
    queue(database, "a")
    json_webhook.failures = 1
    deliver_all(database, config)
    assert errors(config) == errors(config_with()) == [(1, "it answered HTTP 500"), (2, MISTYPED)]
    corrected = config_with(json_webhook.url, f"{json_webhook.url}/other")
    deliver_all(database, corrected)
    assert errors(corrected) == errors(config_with()) == [(1, None), (2, None)]
