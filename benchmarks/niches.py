"""`market` and `similar --like` on the model of the live store, compared with the model's own truth."""

import json
from collections import Counter
from math import ceil
from subprocess import check_output
from typing import Any

from benchmarks.breadth import Model, model, select
from benchmarks.harness import STEAMSTORE, Workplace, show, size, workplace

APPS = size(20_000, tiny=400)
BUDGET = size(3000, tiny=250)
# A week before the model's seasonal sale, its eve and first day, within it, and the day after it.
DAYS = size((14, 20, 21, 28, 35), tiny=(21,))
NICHES = size(20, tiny=1)
# Each of the model's niches has six tags of its own.
FIRST_TAG, TAGS_IN_A_NICHE, GAME = 1000, 6, 998
MAIN_TAGS = 7


def ask(store: Model, place: Workplace, *arguments: str) -> Any:
    return json.loads(check_output([*STEAMSTORE, *arguments, "--json"], env=store.environment(place, "US")))


def check_report(store: Model, place: Workplace, tag: int) -> tuple[object, ...]:
    read = {each for (each,) in select(place, "SELECT id FROM apps WHERE read_at IS NOT NULL")}
    games = [
        app
        for app in store.truth.apps.values()
        if app.category == GAME
        and tag in (list(store.truth.tag_votes(app))[:MAIN_TAGS] if app.id in read else app.tags)
    ]
    found = ask(store, place, "market", f"--main-tag=Tag {tag}", "--type=game")
    assert found["total"] == len(games), f"tag {tag} has {len(games)} games, not {found['total']}"

    paid = sorted(app.reviews for app in games if app.state == "paid")
    reviews = found["earnings"]["reviews"]
    for name, percent in {"median": 50, "top_quarter": 75, "top_tenth": 90}.items():
        true = paid[ceil(len(paid) * percent / 100) - 1]
        is_right = true <= 9 if reviews["bounds"].get(name) == "at_most" else true == reviews[name]
        assert is_right, f"the {name} of tag {tag} is {true}, not {reviews[name]}"

    languages: Counter[str] = Counter()
    for app in games:
        languages.update(store.truth.reviews_by_language(app))
    first_two = [each["language"] for each in found["languages"][:2]]
    assert first_two in ([], [name for name, _ in languages.most_common(2)]), f"the languages of tag {tag}"
    return len(games), reviews["median"], reviews["top_tenth"], ", ".join(first_two) or "too few games"


def nearest_in_niche(store: Model, place: Workplace, niche: int) -> int:
    first = FIRST_TAG + TAGS_IN_A_NICHE * niche
    nearest = ask(store, place, "similar", *(f"--like=Tag {first + n}" for n in range(3)))
    return sum(first <= store.truth.apps[each["id"]].tags[0] < first + TAGS_IN_A_NICHE for each in nearest)


def main() -> None:
    with model(APPS) as store, workplace() as place:
        for day in DAYS:
            store.go_to_day(day)
            store.run(place, "US", "run", "--limit", BUDGET)
        tags = [FIRST_TAG + TAGS_IN_A_NICHE * niche for niche in range(NICHES)]
        rows = [
            (tag, *check_report(store, place, tag), nearest_in_niche(store, place, niche))
            for niche, tag in enumerate(tags)
        ]
        lifts = ask(store, place, "market")["sale_lift"]
    header = (
        "Tag",
        "Games",
        "Median reviews",
        "Top tenth",
        "First languages",
        "Of the nearest ten, in the niche",
    )
    show(f"Niches among {APPS:,} apps", header, rows)
    truth = {each["discount"]: 1 + each["discount"] / 25 for each in lifts}
    show(
        "What a sale does",
        ("Discount", "Ratio", "In truth", "Sales"),
        [(each["discount"], each["ratio"], truth[each["discount"]], each["sales"]) for each in lifts],
    )
    assert all(abs(each["ratio"] / truth[each["discount"]] - 1) <= 0.2 for each in lifts), "a lift is wrong"
    assert 50 in truth or size(False, tiny=True), "no sale of 50% was measured"
    assert min(row[-1] for row in rows) >= size(8, tiny=1), "too few of the nearest games are in their niche"
