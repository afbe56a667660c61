"""`similar` and `estimate` on the command line."""

import pytest

from tests.support.crawl_fixtures import sqlite_only

pytestmark = [sqlite_only, pytest.mark.usefixtures("small_catalogue")]


def test_similar_gives_reasons_and_takes_the_filters(data_command):
    header, line = (each.split("\t") for each in data_command("similar", 10).out.splitlines())
    assert (header[-1], line[:2], line[-1]) == ("Why", ["app/20", "Knights of the Portal"], "Shares Co-op")
    (found,) = data_command("similar", "https://store.steampowered.com/app/20/", "--json", "-n", 1).json
    assert (found["id"], found["shared_tags"], found["product"]["price_now"]) == (10, ["Co-op"], 499)
    nothing = data_command("similar", 10, "--platform", "linux", "--json")
    assert (nothing.json, nothing.err) == ([], "No matching game shares a tag with Pórtal™ 2.\n")
    assert data_command("similar", 30).err == "No tags of Portal are known yet.\n"
    assert data_command("similar", 12345).code == 1


def test_similar_takes_tags_in_place_of_a_product(data_command):
    found = data_command("similar", "--like", "CO-OP", "--sort", "title", "--json").json
    assert [(each["id"], each["reason"]) for each in found] == [(20, "Shares Co-op"), (10, "Shares Co-op")]
    nothing = data_command("similar", "--like", "co-op", "--min-reviews", 99_999)
    assert (nothing.code, nothing.err) == (0, "No matching game has any of these tags.\n")
    for arguments, words in [
        (["--like", "coop"], "did you mean Co-op?"),
        ([10, "--like", "co-op"], "not both"),
        ([], "--like TAG"),
    ]:
        refused = data_command("similar", *arguments)
        assert (refused.code, words in refused.err) == (1, True), arguments


def test_an_estimate_is_a_labelled_range_with_the_users_own_multipliers(data_command, monkeypatch):
    assert data_command("estimate", 20).out.splitlines() == [
        "Knights of the Portal: 180,000–500,000 copies, from 9,000 reviews",
        "An estimate of 20 to 55 copies a review (Video Game Insights' range by year of release). "
        "We have not validated it.",
    ]
    monkeypatch.setenv("STEAMSTORE_COPIES_PER_REVIEW", "10-12.5")
    sold = data_command("estimate", 10, "--json").json["copies_sold"]
    assert (sold["low"], sold["high"], sold["copies_per_review"]) == (60_000, 75_000, [10, 12.5])
    assert "your STEAMSTORE_COPIES_PER_REVIEW" in sold["label"]
    assert "as it is free" in data_command("estimate", 30).out
    assert "as no reviews" in data_command("estimate", 50).out
