import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from steamstore.config import Config
from steamstore.storage.schema import watching
from steamstore.watching import deliveries
from steamstore.watching.alerts import queue_notification
from steamstore.watching.notifier import Notifier, Target, targets_of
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
