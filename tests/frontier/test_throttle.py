from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from scrapy.http import Response

from steamstore.config import Config
from steamstore.frontier.throttle import Throttle
from steamstore.middlewares.budget import retry_after

KEY = "steamstore:budget:default"


def throttle(server, egress="default"):
    return Throttle(server, Config.load({"STEAMSTORE_EGRESS": egress}))


def let_pass(server, seconds):
    server.hincrby(KEY, "until", -1000 * seconds)


def test_workers_share_evenly_spaced_turns_per_egress_and_lane(server):
    waits = [throttle(server).book("store", 0.01).wait for _ in range(3)]
    assert waits == pytest.approx([0, 100, 200], abs=10)
    assert throttle(server).book("api", 0.01).wait == throttle(server, "other").book("store", 0.01).wait == 0


def test_a_refusal_pauses_every_lane_of_its_egress_alone(server):
    assert throttle(server).pause() == (60, True)
    assert throttle(server).book("api", 1).paused > 50
    assert throttle(server, "other").look().paused == 0


def test_refusals_already_on_their_way_do_not_compound(server):
    throttle(server).pause()
    seconds, is_new = throttle(server).pause()
    assert (seconds <= 60, is_new, throttle(server).look().slowdown) == (True, False, 2)


def test_the_pause_grows_while_refusals_go_on_and_retry_after_overrules_it(server):
    budget = throttle(server)
    lengths = []
    for quiet in (0, 0, 9000, 0):
        lengths.append(budget.pause()[0])
        let_pass(server, int(lengths[-1]) + quiet)
    assert lengths == [60, 120, 240, 60]
    assert budget.pause(7)[0] == 7
    assert budget.pause(500)[0] == pytest.approx(500, abs=5)


def test_it_resumes_slower_and_recovers_gradually(server):
    budget = throttle(server)
    budget.pause()
    let_pass(server, 60)
    budget.book("store", 0.01)
    assert budget.book("store", 0.01).wait == pytest.approx(200, abs=10)
    let_pass(server, 900)
    assert budget.look().slowdown == pytest.approx(2**0.5, abs=0.02)
    let_pass(server, 9000)
    assert budget.look().slowdown == 1


@pytest.mark.parametrize(
    ("header", "seconds"), [("30", 30), (" 1.5", 1.5), ("", None), ("-3", None), ("soon", None)]
)
def test_retry_after_as_a_number(header, seconds):
    assert retry_after(Response("http://127.0.0.1", headers={"Retry-After": header})) == seconds


def test_retry_after_as_a_date():
    header = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after(Response("http://127.0.0.1", headers={"Retry-After": header})) == pytest.approx(
        3600, abs=30
    )
