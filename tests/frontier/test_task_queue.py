import json
import time
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.frontier.task_queue import Action, Counts, Settlement, TaskQueue
from steamstore.frontier.tasks import Task

DAY = date(2026, 3, 2)
LONG, INSTANT = 600, 0


@pytest.fixture
def queue(server):
    return TaskQueue(server, "store", DAY)


def urls(taken):
    return [task.url for task in taken.tasks]


def test_best_first_then_first_in_and_each_only_once(queue):
    assert (
        queue.push([Task("/b"), Task("/a"), Task("/top", priority=9), Task("/low", priority=-1), Task("/a")])
        == 4
    )
    assert urls(queue.take("w", 9, LONG)) == ["/top", "/b", "/a", "/low"]
    assert queue.push([Task("/a")]) == 0


def test_keys_are_dated_expire_and_hold_json(queue, server):
    queue.begin()
    queue.push([Task("/a", {"row": 1}), Task("/b")])
    assert [json.loads(each) for each in server.zrange(queue.keys["queue"], 0, -1)] == [
        {"url": "/a", "row": 1},
        {"url": "/b"},
    ]
    queue.settle("w", [Settlement(Action.GIVE_UP, task, "no") for task in queue.take("w", 1, LONG).tasks])
    assert all(b"2026-03-02" in key and server.ttl(key) > 86_400 for key in server.scan_iter())
    assert TaskQueue(server, "store", date(2026, 3, 3)).push([Task("/a", {"row": 1})]) == 1


def test_a_dead_workers_request_returns_and_its_late_word_changes_nothing(queue):
    queue.push([Task("/a")])
    [task] = queue.take("dead", 1, INSTANT).tasks
    assert urls(queue.take("living", 1, LONG)) == ["/a"]
    for action in Action:
        queue.settle("dead", [Settlement(action, task, 0)])
    assert queue.counts() == Counts(queued=0, leased=1, seen=1, set_aside=0)
    queue.settle("living", [Settlement(Action.DONE, task)] * 2)
    assert queue.take("living", 1, LONG).left == 0


def test_a_renewed_lease_holds(queue):
    queue.push([Task("/a")])
    [task] = queue.take("slow", 1, INSTANT).tasks
    queue.settle("slow", [Settlement(Action.RENEW, task, 60_000)])
    taken = queue.take("other", 1, LONG)
    assert (taken.tasks, taken.left) == ([], 1)


def test_a_request_that_is_handed_back_keeps_its_place(queue):
    queue.push([Task("/a", priority=500), Task("/b", priority=500)])
    queue.settle("w", [Settlement(Action.RETURN, *queue.take("w", 1, LONG).tasks)])
    assert urls(queue.take("w", 2, LONG)) == ["/a", "/b"]


def test_retries_back_off_and_end(queue):
    queue.push([Task("/a")])
    retry = [Settlement(Action.RETRY, *queue.take("w", 1, LONG).tasks, "time-out")]
    assert queue.settle("w", retry, max_attempts=2, first_delay=0.3) == []
    assert queue.take("w", 1, LONG).tasks == []
    time.sleep(0.31)
    assert urls(queue.take("w", 1, LONG)) == ["/a"]
    assert queue.settle("w", retry, max_attempts=2) == [Task("/a")]
    assert queue.dead_letters() == [(Task("/a"), "time-out")]
    queue.revive()
    assert urls(queue.take("w", 1, LONG)) == ["/a"]


def test_the_request_that_kills_workers_is_a_dead_letter_and_those_beside_it_are_not(queue):
    queue.push([Task(url) for url in ("/a", "/poison", "/b")])
    done = []
    for number in range(9):
        worker = f"w{number}"
        taken = queue.take(worker, 9, INSTANT)
        if "/poison" not in urls(taken):
            queue.settle(worker, [Settlement(Action.DONE, task) for task in taken.tasks])
            done += urls(taken)
    queue.revive()
    assert (done, queue.take("w", 9, LONG).left) == (["/a", "/b"], 0)
    assert queue.dead_letters() == [(Task("/poison"), "its worker died 3 times")]


def test_a_plan_is_taken_only_by_an_idle_queue(queue):
    assert queue.push([Task("/a")], only_if_idle=True) == 1
    queue.take("w", 1, LONG)
    assert queue.push([Task("/b")], only_if_idle=True) == 0


@given(
    st.lists(
        st.tuples(st.sampled_from(["push", "take", "done", "return", "die"]), st.integers(0, 5)), max_size=40
    )
)
def test_whatever_workers_do_no_request_is_lost_or_held_twice(server, queue, steps):
    server.flushdb()
    pushed, done, held = set(), set(), {}
    for step, number in steps:
        worker = f"w{number % 2}"
        own = [Task(url) for url, holder in held.items() if holder == worker]
        if step == "push":
            pushed.add(f"/{number}")
            queue.push([Task(f"/{number}")])
        elif step == "take":
            for url in urls(queue.take(worker, 2, LONG)):
                assert url not in held.keys() | done
                held[url] = worker
        else:
            action = {"done": Action.DONE, "return": Action.RETURN, "die": Action.RENEW}[step]
            queue.settle(worker, [Settlement(action, task, 0) for task in own])
            done.update(task.url for task in own if step == "done")
            held = {url: holder for url, holder in held.items() if holder != worker}
    left = queue.take("last", 0, LONG).left
    assert left + len(done) + len(queue.dead_letters()) == len(pushed)


@given(st.dictionaries(st.sampled_from(["url", "data", "steamstore_data", "row"]), st.text() | st.none()))
def test_no_data_changes_a_tasks_address(data):
    task = Task("/app/1000/", data)
    assert Task.decode(task.encode()) == task


def test_a_leased_task_is_settled_even_if_its_data_was_changed(queue):
    queue.push([Task("/a", {"url": "/b"})])
    [task] = queue.take("w", 1, LONG).tasks
    assert (task.url, task.data.pop("url")) == ("/a", "/b")
    queue.settle("w", [Settlement(Action.DONE, task)])
    assert (queue.counts().queued, queue.counts().leased) == (0, 0)
