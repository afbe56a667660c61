from datetime import date, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from steamstore.guard.checks import WINDOW, CheckState
from steamstore.items import Check, Comparison, Evidence
from steamstore.steam.consistency import amount_mismatch, percent_mismatch
from tests.support.findings import app

DAY = date(2026, 3, 2)
DRM = Check("page", "drm_notice", Evidence.TIME, "drm_notice")
AMOUNT = Check("appdetails", "price", Evidence.REPLY, "amount", "US")


def judge(state, outcomes, day=DAY, first=1):
    """`outcomes` has an x for each product that differs."""
    comparisons = [
        Comparison(state.check, app(first + place), "gone" if mark == "x" else None)
        for place, mark in enumerate(outcomes)
    ]
    state.judge(comparisons, day, 0.4)
    return state.is_failing


def test_a_check_is_judged_over_many_batches():
    state = CheckState(DRM)
    assert [judge(state, "x", first=each) for each in range(1, 6)] == [False] * 4 + [True]
    assert state.example == "app/5: gone"


def test_a_retry_is_no_new_evidence():
    state = CheckState(DRM)
    assert not any(judge(state, "xx") for _ in range(10))


def test_yesterdays_agreement_hides_nothing_today():
    state = CheckState(DRM)
    judge(state, "=" * WINDOW)
    assert judge(state, "xxxxx", DAY + timedelta(1))
    assert judge(state, "==", DAY + timedelta(2))
    assert not judge(state, "=", DAY + timedelta(2))


def test_an_accepted_check_fails_again_only_after_it_has_passed():
    state = CheckState(AMOUNT, accepted_at=datetime(2026, 3, 2))
    days = ("x" * 20, "x" * 20, "=" * 20, "x" * 20)
    assert [judge(state, each, DAY + timedelta(n)) for n, each in enumerate(days)] == [False] * 3 + [True]


@given(st.lists(st.integers(2, 30), max_size=60))
def test_scattered_changes_never_fail(gaps):
    assert not judge(CheckState(DRM), "".join("=" * gap + "x" for gap in gaps))


@given(st.integers(0, 500), st.integers(0, 500))
def test_a_change_for_all_fails_wherever_in_a_batch_it_comes(before, after):
    assert judge(CheckState(DRM), "=" * before + "x" * 70 + "=" * after)


@given(st.integers(99, 10**7), st.integers(5, 90))
def test_a_real_sale_agrees_with_itself(regular, percent):
    final = regular * (100 - percent) // 100
    assert percent_mismatch(percent, regular, final) is amount_mismatch(final, final) is None
    assert percent_mismatch(percent, final, final)
    assert amount_mismatch(regular // 100, regular)
