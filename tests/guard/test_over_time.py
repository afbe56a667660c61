import pytest

from steamstore.guard.over_time import compare_with_stored
from tests.support.findings import at, product, store, swept


@pytest.mark.parametrize(("app_type", "differs"), [("game", True), ("music", False)])
def test_only_a_soundtrack_may_lose_its_platforms(database, app_type, differs):
    store(database, swept([product(platforms=["windows"])], at(0), source="search"))
    later = swept([product(type=app_type)], at(1), source="search")
    found = database.read(compare_all, later)
    assert [each.check.name for each in found if each.mismatch] == ["platforms"] * differs


def compare_all(connection, findings):
    return list(compare_with_stored(connection, [findings], {}))
