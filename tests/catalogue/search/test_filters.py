from datetime import date
from urllib.parse import parse_qsl, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.catalogue.search import FILTERS, Filters, matching_ids, read_filters, write_filters
from steamstore.catalogue.search.matching import select_matching
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.steam.periods import read_period
from steamstore.storage.schema.products import apps
from tests.support.findings import product, scanned, store
from tests.support.processes import CHECKOUT


def values_of(declared):
    value = declared.value
    one = {
        "text": st.sampled_from(["DE", "jp"]) if declared.name == "country" else st.text(max_size=8),
        "choice": st.sampled_from(getattr(value, "choices", [None])),
        "number": st.integers(0, getattr(value, "most", 0)),
        "price": st.integers(0, 10**9),
        "day": st.dates(),
    }.get(value.widget, st.booleans())
    return st.lists(one, max_size=3).map(tuple) if declared.repeats else one


@given(st.lists(st.sampled_from(FILTERS), max_size=8), st.data())
def test_filters_survive_a_query_string(chosen, data):
    values = {each.name: data.draw(values_of(each)) for each in chosen}
    for least, most in (("min_price", "max_price"), ("released_from", "released_to")):
        if least in values and most in values:
            values[least], values[most] = sorted((values[least], values[most]))
    filters = Filters(**values)
    assert read_filters(parse_qsl(urlencode(write_filters(filters))), "US") == filters


def test_parameters_are_read_as_people_give_them():
    typed = {"tag": "RPG", "ids": ["10, 20", 30], "max_price": 9.99, "min_rating": "90%", "kind": "APP"}
    typed |= {"released_from": "Q4 2021", "released_to": "2021-q4", "giveaway": "no", "q": None, "type": " "}
    assert read_filters(typed, "US") == Filters(
        tags=("RPG",),
        ids=(10, 20, 30),
        max_price=999,
        min_rating=90,
        kind=Kind.APP,
        released_from=date(2021, 10, 1),
        released_to=date(2021, 12, 31),
    )
    for parameters, reason in [
        ({"tags": "RPG"}, r"not a filter \(did you mean tag\?\)"),
        ({"ids": ","}, "whole number"),
        ({"ids": range(20_001)}, "at most 20,000"),
        ({"max_price": "$5", "country": "DE"}, "not an amount in EUR"),
        ({"coming_soon": "perhaps"}, "true or false"),
    ]:
        with pytest.raises(InputError, match=reason):
            read_filters(parameters, "US")


def test_a_search_can_be_kept_to_any_number_of_ids(small_catalogue, data_config):
    def among(ids, kind=Kind.APP, /, **filters):
        return small_catalogue.read(matching_ids, data_config, Filters(**filters), kind, ids)

    assert among(range(15, 25_000), tags=("co-op",)) == {20}
    assert among(None, tags=("co-op",)) == {10, 20}
    assert among([10, 20], ids=(20, 30)) == {20}
    assert among([]) == among([5], Kind.BUNDLE, tags=("co-op",)) == set()


def test_every_filter_is_in_the_manual():
    page = (CHECKOUT / "docs/commands.md").read_text("utf-8")
    options = ["TEXT" if each.name == "text" else f"--{each.parameter.replace('_', '-')}" for each in FILTERS]
    assert [option for option in options if f"`{option}`" not in page] == []


def test_a_vague_release_date_is_a_period():
    months = {
        (10, 12): [
            "Q4 2021",
            "2021 Q4",
            "4th Quarter 2021",
            "4. Quartal 2021",
            "2021 年第四季度",
            "2021年第4四半期",
        ],
        (4, 6): ["2e trimestre 2021", "2021년 2분기", "2 квартал 2021"],
        (11, 11): ["Nov 2021", "November 2021", "2021 年 11 月", "ноябрь 2021"],
        (1, 12): ["2021", "Coming 2021", "Late 2021"],
    }
    for expected, texts in months.items():
        assert {text: tuple(day.month for day in read_period(text)) for text in texts} == dict.fromkeys(
            texts, expected
        )
    assert read_period("Feb 2024") == (date(2024, 2, 1), date(2024, 2, 29))
    assert read_period("Coming soon") is read_period("2021 or 2022") is read_period("5 May, 2021") is None


def test_the_parts_of_a_word_follow_each_other_in_a_description(database, data_config):
    texts = ["Online CO-OP!", "Compete in an open world", "A co op game", "Acme Co. Disco opera", "Jeu-vidéo"]
    store(database, *(scanned(product(number, description=text)) for number, text in enumerate(texts, 1)))
    for typed, ids in {"co-op": {1, 3}, "co-op online": {1}, "open-world": {2}, "jeu-video": {5}}.items():
        assert database.read(matching_ids, data_config, Filters(description=typed), Kind.APP) == ids, typed


def test_no_filter_binds_values_that_it_looked_up(database, data_config):
    pages = [product(each, title=f"el{each}", drm_notice=f"Lock {each}") for each in range(1, 61)]
    store(database, *map(scanned, pages))
    filters = Filters(text="el", drm="lock")
    query = database.read(select_matching, data_config, filters, Kind.APP, apps.c.id)
    assert len(query.compile(compile_kwargs={"render_postcompile": True}).params) < 10
    assert len(database.read(matching_ids, data_config, filters, Kind.APP)) == 60


def test_an_unknown_name_suggests_the_nearest(small_catalogue, data_command):
    assert "No app has the tag 'puzle'. Did you mean Puzzle?" in data_command("search", "--not-tag=puzle").err
    assert "No app has" not in data_command("search", "--tag=PUZZLE").err
