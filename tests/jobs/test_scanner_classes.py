from itertools import pairwise

import pytest

from steamstore.errors import InputError
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from tests.support.crawl_fixtures import DAY, sqlite_only

pytestmark = sqlite_only


@pytest.fixture
def site(open_site, tmp_path):
    path = tmp_path / "classes.toml"
    path.write_text(
        '[early]\nhours = "05:00-06:00"\n[slow]\ndelay = 0.15\nmax_fetches = 2\nunlock_after = 900'
    )
    opened = open_site(apps=4, plain=True)
    opened.env["CLASSES_FILE"] = path
    return opened


def test_a_scanner_ends_if_its_hours_do_not_come_again_today(site):
    site.crawl("apps", ids=10, TODAY=f"{DAY}T12:00", **{"class": "early"})
    assert not site.sandbox.requests
    site.crawl("apps", ids=10, TODAY=f"{DAY}T12:00", priority_class="early", timezone="America/Denver")
    assert site.page_hits() == {"/app/10/": 1}


def test_a_scanner_waits_for_its_hours(site):
    spider = site.crawl("apps", ids=10, TODAY=f"{DAY}T04:59:58.8", priority_class="early")
    assert site.page_hits() == {"/app/10/": 1}
    assert spider.config.clock.now().hour == 5


def test_a_scanner_keeps_its_classs_delay_attempts_and_lease(site):
    leases = []
    site.sandbox.override("/app/10/", lambda _: leases.append(site.redis.ttl("steamstore:reserved:app:10")))
    site.sandbox.override("/app/20/", Reply(500))
    site.sandbox.override("/app/30/", faults.too_many_requests(retry_after=0), times=1)
    site.crawl("apps", ids="10,20,30", priority_class="slow")
    assert site.page_hits() == {"/app/10/": 1, "/app/20/": 2, "/app/30/": 2}
    assert min(b.time - a.time for a, b in pairwise(site.sandbox.requests[1:])) >= 0.14
    assert 800 < leases[0] <= 900


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"class": "nope"}, "no priority class 'nope', only normal"),
        ({"class": "night", "timezone": "Moon"}, "not an IANA time zone"),
        ({"timezone": "UTC"}, "give a class too"),
    ],
)
def test_bad_arguments_are_named(site, arguments, message):
    with pytest.raises(InputError, match=message):
        site.crawl("apps", **arguments)
