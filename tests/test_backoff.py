from hypothesis import given
from hypothesis import strategies as st

from steamstore.backoff import Halving, backoff


def test_waits_grow_up_to_the_longest():
    assert [backoff(failures, 2, longest=100) for failures in (0, 1, 2, 3, 4, 10**6)] == [
        2,
        2,
        10,
        50,
        100,
        100,
    ]


@given(st.lists(st.integers(0, 9), max_size=40))
def test_halving_writes_every_good_entry_once_and_in_order(batch):
    written, refused = [], []
    for part in (parts := Halving(batch)):
        if 0 not in part:
            written += part
        elif not parts.split(part):
            refused += part
    assert (written, refused) == ([each for each in batch if each], [0] * batch.count(0))
