"""The jobs spider over real HTTP."""

from itertools import pairwise
from time import sleep

import pytest
from sqlalchemy import select

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.jobs import Jobs
from steamstore.pipelines import sql
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.storage.schema.products import PRODUCTS
from tests.jobs.support import OtherSite, depths, notices
from tests.support.crawl_fixtures import sqlite_only
from tests.support.waiting import wait_until

pytestmark = sqlite_only


def run(site, service, url, **options):
    job = service.add(url, **options).job
    site.crawl("jobs")
    return service.report(job.id)


def apps(site, column="status"):
    table = PRODUCTS[Kind.APP]
    with site.database.connect() as connection:
        return dict(connection.execute(select(table.c.id, table.c[column])).all())


def times(server, prefix="/"):
    asked = (each for each in server.requests if each.path != "/robots.txt")
    return [each.time for each in asked if each.path.startswith(prefix)]


def test_with_no_job_it_ends_at_once(site):
    site.crawl("jobs")
    assert not site.sandbox.requests


def test_products_are_stored_even_if_they_were_scanned_today(site, service):
    key = site.sandbox.cases["mature"]
    site.crawl("apps", ids=key.id)
    site.sandbox.products[key].title = "Renamed"
    report = run(site, service, f"/{key}/Some_Slug/?snr=1", depth=2)
    assert (report.state, report.tree.title, report.tree.children) == ("COMPLETED", "Renamed", [])
    assert apps(site, "title")[key.id] == "Renamed"


def test_what_the_store_says_of_a_product_is_stored(site, service):
    cases = site.sandbox.cases
    target = site.sandbox.products[cases["redirected"]].redirects_to
    statuses = {"removed": "removed", "redirected": "redirected", "login_wall": "login_required"}
    jobs = {name: service.add(f"/{cases[name]}/", depth=0).job.id for name in statuses}
    site.crawl("jobs")
    assert apps(site) == {cases[name].id: status for name, status in statuses.items()} | {target.id: "ok"}
    assert {job.state for job in service.list().items} == {"COMPLETED"}
    assert service.report(jobs["removed"]).tree.product_status == "removed"
    assert service.report(jobs["redirected"]).tree.final_url == f"{site.sandbox.url}/{target}/"


def test_a_hub_leads_to_the_products_that_its_script_draws(site, service):
    report = run(site, service, "/category/staff_picks/", scope="allowlist")
    assert sum("/app/" in page.url for page in report.tree.children) > 10


def test_the_page_limit_is_exact(site, service):
    report = run(site, service, "/", depth=3, scope="allowlist", max_pages=7)
    assert (report.state, report.progress.done, report.is_truncated) == ("COMPLETED", 7, True)
    assert len(times(site.sandbox)) == 7


def test_another_host_gets_nothing_of_the_stores_and_gives_no_products(site, service, other):
    key = site.sandbox.cases["ordinary"]
    site.crawl("apps", ids=key.id)
    page = site.sandbox.requests[-1].usual_reply()
    site.sandbox.override("/genre/", Reply(302, headers={"Location": other.url, "Set-Cookie": "a=b"}))
    other.pages = {
        "/robots.txt": Reply(body="User-agent: *\nDisallow: /private"),
        "/": ["app/777/", "private", "gone", "latin", "file", site.sandbox.url + "/legal/"],
        "/app/777/": page,
        "/latin": Reply(
            body=b"<title>caf\xe9</title>", headers={"Content-Type": "text/html; charset=latin-1"}
        ),
        "/file": Reply(body=b"\0<a href='/x'>", headers={"Content-Type": "application/zip"}),
    }
    before = apps(site, "revision")
    service.add("/genre/Indie/", depth=0)
    report = run(site, service, other.url)
    assert [job.state for job in service.list().items] == ["COMPLETED"] * 2
    assert {page.url.removeprefix(other.url): (page.error, page.fetches) for page in report.failures} == {
        "/private": ("forbidden by robots.txt", 1),
        "/gone": ("HTTP 404", 1),
    }
    assert [page.title for page in report.tree.children[3:]] == ["café", None]
    assert apps(site, "revision") == before
    assert not other.hits["/private"]
    assert not any(request.query or request.cookies for request in other.requests)


@pytest.mark.parametrize(
    ("answer", "reason", "fetches"),
    [
        (Reply(404), "HTTP 404", 1),
        (Reply(503), "HTTP 503", 3),
        (faults.redirect_loop(), "redirect loop", 3),
        (Reply.redirect("ftp://127.0.0.1/"), "its redirect is not followed", 1),
    ],
)
def test_a_seed_that_cannot_be_fetched_fails_the_job_until_it_is_retried(
    site, service, answer, reason, fetches
):
    site.sandbox.override("/genre/", answer)
    report = run(site, service, "/genre/Indie/")
    assert (report.state, report.tree.fetches) == ("FAILED", fetches)
    assert report.reason.startswith(f"the seed failed: {reason}")
    assert notices(site.database) == [f"Job {report.id} failed"]
    site.sandbox.clear_overrides()
    service.retry(report.id)
    site.crawl("jobs")
    assert (service.get(report.id).state, service.report(report.id).tree.title) == ("COMPLETED", "Indie")


def test_a_host_that_is_down_fails_its_job_and_not_the_worker(site, service, other):
    other.stop()
    assert "robots.txt" in run(site, service, other.url).reason


def test_a_host_that_is_not_listed_is_never_asked(site, service, other):
    with OtherSite() as unlisted:
        other.pages = {"/": ["/out", unlisted.url], "/out": Reply.redirect(unlisted.url)}
        report = run(site, service, other.url)
        assert not unlisted.requests
    assert depths(report, other.url) == {"/": 0, "/out": 1}
    assert "STEAMSTORE_JOB_HOSTS" in report.failures[0].error


def test_the_worker_goes_by_its_own_list_of_hosts(site, service, other):
    job = service.add(other.url).job
    site.crawl("jobs", JOB_HOSTS="")
    assert "STEAMSTORE_JOB_HOSTS" in service.get(job.id).reason
    assert not other.requests


def test_a_cancelled_job_stops_being_fetched(site, service, other):
    other.pages = {"/": [f"/p/{number}" for number in range(200)]}
    job = service.add(other.url).job
    other.override("/p/", lambda request: service.cancel(job.id) and None)
    site.crawl("jobs")
    assert (service.get(job.id).state, service.get(job.id).reason) == ("FAILED", "cancelled")
    assert 1 <= len(times(other, "/p/")) <= 16


def test_a_wiped_redis_costs_no_page(site, service, other):
    other.pages = {"/": [f"/p/{number}" for number in range(40)]} | {f"/p/{n}": [] for n in range(40)}
    other.override("/p/2", lambda request: site.redis.flushall() and Reply(), times=2)
    report = run(site, service, other.url)
    assert (report.state, report.progress.done, len(notices(site.database))) == ("COMPLETED", 41, 1)


@pytest.mark.parametrize(("refusals", "state"), [(3, "COMPLETED"), (4, "FAILED")])
def test_a_failed_import_is_retried_without_a_download(site, service, monkeypatch, refusals, state):
    service.classes_file.write_text("[normal]\nmax_imports = 4\nmax_fetches = 1")
    key, pending = site.sandbox.cases["ordinary"], []

    def refuse(connection, results, *others, commit=sql.commit):
        if any(result.scans for result in results) and len(pending) < refusals:
            pending.append(service.list(pending=True).total)
            raise ValueError("no room")
        return commit(connection, results, *others)

    monkeypatch.setattr(sql, "commit", refuse)
    job = service.add(f"/{key}/").job
    site.crawl("jobs")
    report = service.report(job.id)
    assert (report.state, report.tree.fetches, report.tree.imports) == (state, 1, 4)
    assert (pending[:3], site.page_hits()) == ([0, 1, 1], {f"/{key}/": 1})
    assert apps(site)[key.id] == ("ok" if state == "COMPLETED" else "new")


def test_a_delay_spaces_requests_and_redirects_while_other_hosts_go_on(site, service, other):
    other.pages = {"/": ["/a", "/b"], "/a": Reply.redirect("/c"), "/b": [], "/c": []}
    service.add(other.url, priority_class="slow")
    run(site, service, "/genre/Indie/", depth=0)
    spaced = times(other)
    assert len(spaced) == 4
    assert min(later - earlier for earlier, later in pairwise(spaced)) >= 0.24
    assert times(site.sandbox)[0] < spaced[-1]


def test_a_class_is_never_faster_than_the_budget(site, service, other):
    other.pages = {"/": list("abcde")}
    service.add(other.url, priority_class="quick")
    site.crawl("jobs", RATE=8)
    assert times(other)[-1] - times(other)[0] >= 4 / 8


def test_another_hosts_retry_after_is_honoured_for_that_host_alone(site, service, other):
    other.pages = {"/a": []}
    other.override("/a", faults.too_many_requests(retry_after=1), times=1)
    first = service.add(f"{other.url}/a").job
    run(site, service, "/genre/Indie/", depth=0)
    refused, served = times(other)
    assert served - refused >= 0.99
    assert (service.get(first.id).state, site.redis.exists("steamstore:budget:default")) == ("COMPLETED", 0)


@pytest.mark.parametrize("host", ["store", "other"])
def test_a_long_pause_is_not_waited_for(site, service, other, host):
    other.pages = {"/a": [f"/a/{number}" for number in range(6)]}
    server, seed = (other, "/a") if host == "other" else (site.sandbox, "/genre/Indie/")
    site.sandbox.override(seed, Reply(200, "".join(f'<a href="{seed}{page}/"></a>' for page in "abcdef")))
    for prefix in ("/a/", *(f"{seed}{page}" for page in "abcdef")):
        server.override(prefix, faults.too_many_requests(retry_after=3600))
    job = service.add(server.url + seed, depth=1).job
    site.crawl("jobs", RATE=2)
    assert (service.get(job.id).state, len(times(server))) == ("IN_PROGRESS", 2)


def test_a_page_that_redirects_to_a_paused_host_waits_with_it(site, service, other):
    other.pages = {"/a": []}
    other.override("/a", faults.too_many_requests(retry_after=3600))
    site.sandbox.override("/sale/", Reply.redirect(f"{other.url}/a"))
    assert run(site, service, "/sale/away/", depth=0).state == "IN_PROGRESS"
    assert (site.sandbox.hits["/sale/away/"], len(times(other))) == (2, 1)


def test_a_pause_that_robots_txt_meets_is_not_waited_for(site, service):
    site.sandbox.override("/robots.txt", faults.too_many_requests(retry_after=3600))
    assert run(site, service, "/genre/Indie/", depth=0).state == "IN_PROGRESS"
    assert site.sandbox.hits.total() == 1


def test_a_robots_txt_that_is_refused_is_asked_for_again(site, service, other):
    other.override("/robots.txt", Reply(200, "User-agent: *\nDisallow: /a\n"))
    other.override("/robots.txt", faults.too_many_requests(retry_after=0.1), times=1)
    assert "robots.txt" in run(site, service, f"{other.url}/a").reason
    assert times(other) == []


def test_a_job_of_one_page_outlives_an_outage(site, service):
    job = service.add("/genre/Indie/", depth=0).job
    site.sandbox.override("/", Reply(503))
    site.sandbox.override("/robots.txt", Reply(404))
    site.crawl("jobs", fails=True)
    site.sandbox.clear_overrides()
    site.crawl("jobs")
    assert service.get(job.id).state == "COMPLETED"


def test_a_job_outside_its_hours_is_left_with_those_that_wait_for_it(site, service):
    site.env["TODAY"] += "T12:00"
    night = service.add("/", priority_class="night").job
    assert run(site, service, "/genre/Indie/", after=night.id).state == service.get(night.id).state == "NEW"
    assert not site.sandbox.requests


def test_a_store_that_drops_everything_does_not_empty_the_catalogue(open_site):
    site = open_site(apps=24, plain=True)
    site.crawl("store", scan=True)
    site.sandbox.override("/app/", Reply.redirect("/"))
    service = Jobs(Config.load({"STEAMSTORE_STORE_URL": site.sandbox.url}), site.database)
    service.add("/search/", scope="allowlist")
    assert "protect the catalogue" in str(site.crawl("jobs", fails=True).error)
    assert set(apps(site).values()) == {"ok"}


def test_a_removal_that_the_guard_keeps_back_does_not_wait_for_other_jobs(site, service, other, monkeypatch):
    monkeypatch.setattr("steamstore.spiders.jobs.QUIET_SECONDS", 0)
    key = site.sandbox.cases["ordinary"]
    site.crawl("apps", ids=key.id)
    site.sandbox.products[key].removed = True
    # One page stays on its way, so the worker is never idle, until the removal has been stored.
    other.override("/slow", lambda _: wait_until(lambda: service.get(removal.id).is_finished, 10) and Reply())
    other.override("/quick", lambda _: wait_until(lambda: site.sandbox.hits[f"/{key}/"] == 2) and sleep(0.3))
    removal = service.add(f"/{key}/").job
    service.add(f"{other.url}/quick")
    assert run(site, service, f"{other.url}/slow").tree.fetches == 1
    assert apps(site)[key.id] == "removed"


def test_it_takes_no_class_of_its_own(site):
    with pytest.raises(InputError, match="each job has its own"):
        site.crawl("jobs", priority_class="night")
