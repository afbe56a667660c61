from datetime import date

from steamstore.frontier.reservations import Reservations
from steamstore.items import Kind


def reservations(server, worker):
    return Reservations(server, Kind.APP, date(2026, 3, 2), worker=worker, seconds=60)


def lapse(server):
    server.delete(*server.scan_iter("steamstore:reserved:*"))


def test_a_reservation_is_a_valueless_key_with_a_ttl(server):
    first, second = reservations(server, "a"), reservations(server, "b")
    assert first.reserve([1, 2, 3], 2)[:2] == (2, [1, 2])
    assert second.reserve([1, 2, 3, 4], 9).ids == [3, 4]
    assert server.get("steamstore:reserved:app:1") == b""
    assert 0 < server.ttl("steamstore:reserved:app:1") <= 60
    first.hand_back([1, 2])
    assert (second.count(), second.reserve([1], 1).ids) == (2, [1])


def test_only_the_holder_renews_or_releases(server):
    late, current = reservations(server, "late"), reservations(server, "current")
    late.reserve([1], 1)
    lapse(server)
    assert current.reserve([1], 1).ids == [1]
    late.hand_back([1])
    assert late.reserve([1], 1).ids == []
    current.hand_back([1])
    late.renew([1])
    assert current.count() == 0


def test_rows_that_outlive_workers_are_taken_singly_and_then_set_aside(server):
    for worker in "ab":
        assert reservations(server, worker).reserve([1, 2], 9).ids == [1, 2]
        lapse(server)
    assert reservations(server, "c").reserve([1, 2], 9, allow_quarantined=False).ids == []
    assert reservations(server, "c").reserve([1, 2], 9)[1:] == ([1], [1], [])
    lapse(server)
    assert reservations(server, "d").reserve([1, 2], 9)[1:] == ([1, 2], [2], [1])
