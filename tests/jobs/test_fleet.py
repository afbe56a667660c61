"""Jobs with real processes, and with a worker that outlives its day."""

import re
import threading
from dataclasses import replace
from datetime import datetime, time, timedelta

import httpx
import pytest

from steamstore.items import Kind
from steamstore.sandbox import faults
from steamstore.spiders.jobs import JobsSpider
from steamstore.storage.schema.products import apps
from tests.jobs.support import HandClock, links_on
from tests.support.crawl_fixtures import DAY, sqlite_only
from tests.support.findings import rows
from tests.support.waiting import wait_until

SEED = "/genre/Indie/"


@pytest.mark.slow
def test_a_job_survives_a_killed_worker_and_notifies_once(site, steamstore, json_webhook):
    sandbox = site.sandbox
    steamstore.env = site.env | {"NOTIFY_URLS": json_webhook.url, "LEASE_SECONDS": 2}
    server = steamstore.start("serve", "--port", 0)
    address = wait_until(lambda: re.search(r"http://\S+", server.output()), timeout=120)[0]
    request = {"url": sandbox.url + SEED, "depth": 2, "scope": "allowlist"}
    created = httpx.post(f"{address}/api/jobs", json=request, timeout=60).json()
    assert created["state"] == "NEW"

    def report():
        return httpx.get(f"{address}/api/jobs/{created['id']}", timeout=60).json()

    # The first worker is killed holding pages of depth 1, while the second is alive.
    held = faults.Held()
    sandbox.override("/app/", held)
    victim = steamstore.start("crawl", "jobs")
    wait_until(lambda: held.requests, timeout=120)
    survivor = steamstore.start_scrapy("crawl", "jobs")
    wait_until(lambda: site.redis.scard("steamstore:workers") == 2, timeout=120)
    assert (report()["state"], report()["tree"]["title"]) == ("IN_PROGRESS", "Indie")
    victim.end()
    sandbox.clear_overrides()
    assert survivor.wait(timeout=180) == 0, survivor.output()
    assert sandbox.hits[held.requests[0].path] > 1
    assert not sandbox.hits["/legal/"]

    job = report()
    assert (job["state"], job["failures"]) == ("COMPLETED", [])
    assert [message["title"] for message in json_webhook.received] == [f"Job {job['id']} completed"]
    again = httpx.post(f"{address}/api/jobs", json=request, timeout=60)
    assert (again.status_code, again.json()["id"], again.json()["state"]) == (200, job["id"], "COMPLETED")
    assert f"Job {job['id']} submitted: {sandbox.url}{SEED}" in server.output()

    def path_of(page):
        return page["url"].removeprefix(sandbox.url)

    def allowed_links(path):
        return {link.rstrip("/") + "/" for link in links_on(sandbox, path)} - {"/legal/", "/login/", "/cart/"}

    first = {path_of(page): page for page in job["tree"]["children"]}
    second = {path_of(child): child for page in first.values() for child in page["children"]}
    links = {path: allowed_links(path) for path in first}
    assert first.keys() == allowed_links(SEED) - {SEED}
    assert second.keys() == set().union(*links.values()) - {SEED, *first}
    assert all(path_of(child) in links[path] for path, page in first.items() for child in page["children"])
    assert job["progress"]["done"] == job["progress"]["total"] == 1 + len(first) + len(second)
    pages, stored = first | second, dict(rows(site.database, apps, "id", "title"))
    met = [sandbox.products[key] for key in sandbox.readable(Kind.APP) if f"/{key}/" in pages]
    assert len(met) > 10
    assert all(pages[f"/{ware.key}/"]["title"] == stored[ware.key.id] == ware.title for ware in met)


@sqlite_only
def test_forever_waits_for_new_jobs_and_carries_on_past_midnight(site, service):
    clock = HandClock(datetime.combine(DAY, time(23, 59)))
    before, after = site.sandbox.readable(Kind.APP)[:2]
    spiders = []

    class Clocked(JobsSpider):
        def configure(self):
            super().configure()
            self.worker.config = replace(self.config, clock=clock)
            spiders.append(self)

    def next_day():
        wait_until(lambda: service.get(first.id).is_finished)
        clock.advance(minutes=2)
        wait_until(lambda: spiders[0].day > DAY)
        service.add(f"/{after}/", depth=0)

    first = service.add(f"/{before}/", depth=0).job
    (later := threading.Thread(target=next_day)).start()
    site.crawl(Clocked, forever=True, limit=2)
    later.join()
    scanned = dict(rows(site.database, apps, "id", "last_scanned_on"))
    assert scanned == {before.id: DAY, after.id: DAY + timedelta(days=1)}
    assert site.sandbox.hits["/robots.txt"] == 2
