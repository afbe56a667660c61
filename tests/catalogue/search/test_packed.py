"""Values that SQLite joins into one text must come out as those that it gives row by row."""

from contextlib import closing
from datetime import date
from random import Random

import pytest

from steamstore.catalogue.exports.arrow import arrow_reader
from steamstore.catalogue.search import ProductRecord, id_ranges
from steamstore.catalogue.search.columns import load_columns
from steamstore.catalogue.search.packed import PackedLists, PackedValues
from steamstore.catalogue.search.price_state import PRICE_FIELDS, STORED_PRICE_FIELDS
from steamstore.catalogue.search.records import field_names
from steamstore.items import Findings, Kind, Language
from steamstore.storage.database import Database
from tests.support.findings import app, at, offer, product, scanned, store

TEXTS = ["Plain", "a,b", "パズル🎮", '"quoted"', "0", " "]
ALL = field_names(ProductRecord)
WITH_STORED_PRICE = [
    name for name in ALL if name not in PRICE_FIELDS - {"is_free", *STORED_PRICE_FIELDS.values()}
]


def invented(chance, app_id, texts):
    languages = [
        Language(name=name, **{flag: chance.random() < 0.5 for flag in ("interface", "audio", "subtitles")})
        for name in chance.sample(texts, 2)
    ]
    return product(
        app_id,
        title=chance.choice(texts),
        offers=chance.choice(([], [offer(1, 0)], [offer(2, 500, 999, sale_ends_at=at(9))])),
        release_date=chance.choice((None, date(2026, 1, 2))),
        is_early_access=chance.choice((None, True, False)),
        languages=languages,
        dlc_ids=chance.sample(range(1, 5), chance.randint(0, 2)),
        **{name: chance.sample(texts, chance.randint(0, 3)) for name in ("tags", "screenshots")},
    )


@pytest.mark.parametrize("odd", [[], ["unit\x1fseparator"], ["group\x1dseparator", "record\x1eseparator"]])
@pytest.mark.parametrize("names", [ALL, WITH_STORED_PRICE])
def test_packed_columns_equal_plain_ones(tmp_path, data_config, monkeypatch, odd, names):
    chance = Random(1)
    with closing(Database.open(f"sqlite:///{tmp_path / 'packed.db'}")) as database:
        store(database, Findings(discovered=[app(1), app(40)]))
        store(database, *(scanned(invented(chance, app_id, TEXTS + odd)) for app_id in range(2, 40)))
        asked = data_config, Kind.APP, [each for each in range(1, 41) if each % 7], "US", names
        plain = database.read(load_columns, *asked)
        monkeypatch.setattr(id_ranges, "FEWEST_IN_A_RANGE", 1)
        packed = database.read(load_columns, *asked)
    assert {name: list(values) for name, values in packed.items()} == plain
    tables = [arrow_reader(ProductRecord, [each], names).read_all() for each in (packed, plain)]
    assert tables[0].equals(tables[1])
    assert isinstance(packed["dlc_ids"], PackedLists)
    assert isinstance(packed["tags"], PackedLists) == (not odd)
    assert isinstance(packed["price_final"], PackedValues) == (names != ALL and "\x1f" not in "".join(odd))


def test_only_sqlite_is_asked_to_pack(database, data_config, monkeypatch):
    monkeypatch.setattr(id_ranges, "FEWEST_IN_A_RANGE", 1)
    store(database, *(scanned(product(app_id, title="Lamp", tags=["Cats"])) for app_id in (1, 2)))
    columns = database.read(load_columns, data_config, Kind.APP, [1, 2], "US", WITH_STORED_PRICE)
    assert (list(columns["title"]), list(columns["tags"])) == (["Lamp"] * 2, [["Cats"]] * 2)
    is_sqlite = database.engine.dialect.name == "sqlite"
    assert isinstance(columns["title"], PackedValues) == isinstance(columns["tags"], PackedLists) == is_sqlite
