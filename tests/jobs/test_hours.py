from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.errors import InputError
from steamstore.worker.priority import Hours, read_zone

# A change of each zone's clocks, in UTC: by an hour, by half an hour, at midnight, and by a whole day.
CHANGES = [
    ("Europe/Berlin", datetime(2026, 3, 29, 1)),
    ("Europe/Berlin", datetime(2026, 10, 25, 1)),
    ("America/New_York", datetime(2026, 11, 1, 6)),
    ("Australia/Lord_Howe", datetime(2026, 10, 3, 15, 30)),
    ("America/Santiago", datetime(2026, 9, 6, 4)),
    ("Pacific/Apia", datetime(2011, 12, 30, 10)),
    ("Asia/Kathmandu", datetime(2026, 1, 1)),
]
quarters = st.integers(0, 95)
spans = st.lists(st.tuples(quarters, st.integers(1, 95)), min_size=1, max_size=3)


@given(spans, st.sampled_from(CHANGES), st.integers(-30 * 3600, 6 * 3600))
def test_hours_follow_the_wall_clock_and_open_at_the_first_chance(spans, change, offset):
    def clock(quarter):
        return f"{quarter % 96 // 4:02}:{quarter % 4 * 15:02}"

    def is_open(moment):
        wall = moment.replace(tzinfo=UTC).astimezone(zone)
        return wall.hour * 4 + wall.minute // 15 in covered

    hours = Hours.read(",".join(f"{clock(start)}-{clock(start + length)}" for start, length in spans))
    covered = {(start + step) % 96 for start, length in spans for step in range(length)}
    zone, moment = read_zone(change[0]), change[1] + timedelta(seconds=offset)
    assert hours.is_open(moment, zone) == is_open(moment)
    opening = hours.next_opening(moment, zone)
    assert opening >= moment
    assert is_open(opening)
    earlier = (opening - timedelta(seconds=1 + 300 * step) for step in range(900))
    assert not any(is_open(each) for each in earlier if each >= moment)


@pytest.mark.parametrize(
    ("hours", "moment", "opening"),
    [
        ("22:00-06:00", "2026-01-10 04:59", "2026-01-10 04:59"),
        ("22:00-06:00", "2026-01-10 05:00", "2026-01-10 21:00"),
        ("22:00-06:00", "2026-07-10 05:00", "2026-07-10 20:00"),
        ("22:00-06:00, 12:00-13:00", "2026-07-10 05:00", "2026-07-10 10:00"),
        # 02:00 to 03:00 never happens on 29 March, and happens twice on 25 October.
        ("02:30-04:00", "2026-03-29 00:00", "2026-03-29 01:00"),
        ("02:00-03:00", "2026-03-29 00:00", "2026-03-30 00:00"),
        ("02:00-02:30", "2026-10-25 00:45", "2026-10-25 01:00"),
    ],
)
def test_openings_in_berlin(hours, moment, opening):
    found = Hours.read(hours).next_opening(datetime.fromisoformat(moment), read_zone("europe/berlin"))
    assert found == datetime.fromisoformat(opening)


@pytest.mark.parametrize("text", ["9-17:30", "09:00 – 17:30", " 9.00 to 17.30;"])
def test_a_range_as_people_type_it(text):
    assert str(Hours.read(text)) == "09:00-17:30"


@pytest.mark.parametrize("text", ["9", "9am-5pm", "25:00-03:00", "08:60-09:00", "8-8", "24:00-01:00"])
def test_what_is_no_range_is_refused(text):
    with pytest.raises(InputError, match=text):
        Hours.read(text)


@pytest.mark.parametrize("name", ["", "Mars/Olympus", "Europe", "../UTC", "+02:00", "localtime", "x" * 9999])
def test_what_is_no_zone_is_refused(name):
    with pytest.raises(InputError, match="not an IANA time zone"):
        read_zone(name)
