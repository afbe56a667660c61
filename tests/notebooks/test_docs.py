"""The examples of docs/notebooks.md run."""

import pandas as pd

from steamstore.catalogue.exports import fronkon
from tests.notebooks.test_catalogue import TABLES
from tests.support.processes import CHECKOUT
from tests.test_data_docs import blocks, only_sqlite, run_commands

PAGE = (CHECKOUT / "docs/notebooks.md").read_text("utf-8")


@only_sqlite
def test_the_python_examples(small_catalogue):
    made = {}
    exec("\n".join(blocks(PAGE, "python")), made)
    made["store"].close()
    assert made["then"].to_pylist()[0] == {"id": 10, "title": "Pórtal™ 2", "price_final": 1999}
    assert made["median_by_tag"].to_dict() == {"Co-op": 14.99, "Puzzle": 19.99}
    assert sorted(made["gained"].rows()) == [(10, 1000), (20, 0)]
    assert made["deepest"] == [("Pórtal™ 2", 75), ("Knights of the Portal", 10)]


@only_sqlite
def test_the_export_example(small_catalogue, data_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_commands(PAGE, data_command)
    assert list(pd.read_csv("games.csv")["AppID"]) == [10, 20]


def test_every_table_and_column_is_named():
    names = [*TABLES, *(name for name in fronkon.COLUMN_TYPES if "playtime" not in name)]
    assert [name for name in names if f"`{name}`" not in PAGE] == []
