import csv
import io
import json
from typing import get_type_hints

import pyarrow.parquet as pq
import pytest

from steamstore.catalogue.records import ProductRecord
from steamstore.catalogue.search import Filters, search
from steamstore.storage.fields import FIELDS
from tests.support.findings import at, product, scanned, store

FACTS = {
    "description": "Brew potions in a Café.\n一起探索地牢",
    "requirements": {"windows": {"minimum": "4 GB"}},
    "tag_votes": {"Cozy": 12},
    "similar_app_ids": [2, 3],
    "deck_status": "verified",
    "drm_notice": "Denuvo Anti-tamper",
    "review_positive": 9,
    "review_negative": 1,
}


@pytest.fixture
def described(database, data_config):
    store(
        database,
        scanned(product(1, tags=["Cozy"], **FACTS)),
        scanned(product(2, description="A homebrew dungeon.", deck_status="playable")),
        scanned(product(3, description="Nothing.")),
    )
    return database


def test_filters_by_deck_drm_and_description(described, data_config):
    for filters, expected in [
        ({"deck": ("Verified", "playable")}, [1, 2]),
        ({"deck": ("unknown",)}, [3]),
        ({"drm": "DENUVO"}, [1]),
        ({"drm": "any"}, [1]),
        ({"drm": "none"}, [2, 3]),
        ({"drm": "SecuROM"}, []),
        ({"description": "cafe, BREW potion"}, [1]),
        ({"description": "brew"}, [1]),
        ({"description": "地牢"}, [1]),
        ({"description": "%"}, []),
    ]:
        found = described.read(search, data_config, Filters(**filters))
        assert ([each.id for each in found.items], found.total) == (expected, len(expected)), filters


def test_a_record_has_every_stored_field():
    stored = {name: field.annotation for fields in FIELDS.values() for name, field in fields.items()}
    del stored["offers"]
    assert stored.items() <= get_type_hints(ProductRecord).items()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_they_reach_every_output(described, data_command, tmp_path):
    def facts(row):
        return {name: row[name] for name in FACTS}

    assert facts(data_command("show", 1, "--json").json) == FACTS
    assert facts(json.loads(data_command("export", "-f", "jsonl", "--ids", 1).out)) == FACTS
    data_command("export", "-o", tmp_path / "apps.parquet")
    assert facts(pq.read_table(tmp_path / "apps.parquet").to_pylist(maps_as_pydicts="strict")[0]) == FACTS
    first, second, _ = csv.DictReader(io.StringIO(data_command("export").out, newline=""))
    assert (json.loads(first["requirements"]), second["requirements"]) == (FACTS["requirements"], "{}")

    store(described, scanned(product(1, title="Brewery", tags=["Magic"], **FACTS), at(1)))
    lines = data_command("show", 1, "--all").out.splitlines()
    assert {"Steam Deck\tverified", "windows\tminimum\t4 GB", "Brew potions in a Café."} < set(lines)
    assert {
        "2026-03-02\trenamed\ttitle\tGame 1 -> Brewery",
        "2026-03-02\tchanged\ttags\t+Magic, -Cozy",
    } < set(lines)
