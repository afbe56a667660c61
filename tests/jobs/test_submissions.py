from steamstore.web.submissions import MOST_SUBMISSIONS, SubmissionLimit


def test_the_limit_makes_room_as_time_passes():
    now = 0
    limit = SubmissionLimit(lambda: now)
    assert not any(limit.admit() for _ in range(MOST_SUBMISSIONS))
    now = 59.5
    assert limit.admit() == 1
    now = 60
    assert limit.admit() == 0
