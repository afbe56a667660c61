import ast
import csv
import io
from datetime import date

import pandas as pd
import pytest

from steamstore.items import Language
from tests.support.data_fixtures import AWKWARD_TITLE
from tests.support.findings import product, scanned, store

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

PUBLISHED_HEADER = (
    "AppID,Name,Release date,Estimated owners,Peak CCU,Required age,Price,DiscountDLC count,About the game,"
    "Supported languages,Full audio languages,Reviews,Header image,Website,Support url,Support email,"
    "Windows,Mac,Linux,Metacritic score,Metacritic url,User score,Positive,Negative,Score rank,Achievements,"
    "Recommendations,Notes,Average playtime forever,Average playtime two weeks,Median playtime forever,"
    "Median playtime two weeks,Developers,Publishers,Categories,Genres,Tags,Screenshots,Movies"
)
NAMES = PUBLISHED_HEADER.replace("DiscountDLC", "Discount,DLC").split(",")
# As the data set's scraper writes a game that SteamSpy does not know.
UNKNOWN = {
    "Estimated owners": "0 - 0",
    **dict.fromkeys(("Peak CCU", "Required age", "Discount", "DLC count", "Metacritic score"), "0"),
    **dict.fromkeys(("User score", "Positive", "Negative", "Achievements", "Recommendations"), "0"),
    **{name: "0" for name in NAMES if "playtime" in name},
    **dict.fromkeys(("Windows", "Mac", "Linux"), "False"),
    **dict.fromkeys(("Supported languages", "Full audio languages"), "[]"),
}


@pytest.fixture
def export(small_catalogue, data_command):
    return lambda *options: data_command("export", "--layout", "fronkon", *options)


def filled_cells(ran):
    """By id, read as a program that expects no byte order mark would."""
    reader = csv.DictReader(io.StringIO(ran.out))
    assert reader.fieldnames == NAMES
    return {int(row.pop("AppID")): {name: cell for name, cell in row.items() if cell != ""} for row in reader}


def test_a_full_page_fills_every_column_that_has_a_source(small_catalogue, export):
    game = product(
        90,
        750,
        1000,
        title="Tidal",
        release_date=date(2008, 10, 1),
        dlc_ids=[91, 92],
        description='Row, "row".\nThen sail.',
        languages=[Language(name="English", interface=True, audio=True), Language(name="French")],
        banner_url="https://example.test/header.jpg",
        website="https://example.test",
        platforms=["windows", "linux"],
        metacritic=81,
        review_positive=60,
        review_negative=11,
        review_count=70,
        achievement_count=30,
        age_rating="PEGI 16",
        content_notes="-Storms",
        developers=["Oar", "Keel"],
        publishers=["@Mast"],
        features=["Single-player", "Steam Cloud"],
        genres=["Casual", "Indie"],
        tags=["Sailing", "Indie"],
        screenshots=["https://example.test/1.jpg", "https://example.test/2.jpg"],
        trailers=["https://example.test/1.mp4"],
    )
    store(small_catalogue, scanned(game))
    assert filled_cells(export())[90] == {
        **UNKNOWN,
        "Name": "Tidal",
        "Release date": "Oct 1, 2008",
        "Price": "7.5",
        "Discount": "25",
        "DLC count": "2",
        "About the game": 'Row, "row". Then sail.',
        "Supported languages": "['English', 'French']",
        "Full audio languages": "['English']",
        "Header image": "https://example.test/header.jpg",
        "Website": "https://example.test",
        "Windows": "True",
        "Mac": "False",
        "Linux": "True",
        "Metacritic score": "81",
        "Positive": "60",
        "Negative": "11",
        "Achievements": "30",
        "Recommendations": "70",
        "Notes": "'-Storms",
        "Developers": "Oar,Keel",
        "Publishers": "'@Mast",
        "Categories": "Single-player,Steam Cloud",
        "Genres": "Casual,Indie",
        "Tags": "Sailing,Indie",
        "Screenshots": "https://example.test/1.jpg,https://example.test/2.jpg",
        "Movies": "https://example.test/1.mp4",
    }


def test_what_is_not_known_is_spelt_as_in_the_data_set(export):
    apps = filled_cells(export())
    assert apps[80] == UNKNOWN
    prices = {each: (apps[each].get("Price"), apps[each].get("Discount")) for each in (30, 40, 50, 60)}
    assert prices == {30: ("0.0", "0"), 40: (None, "0"), 50: ("10.0", "0"), 60: (None, "0")}
    assert apps[50]["Name"] == "'" + AWKWARD_TITLE.replace("\n", " ")


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_pandas_reads_it_as_notebooks_do(export, tmp_path, ending):
    path = tmp_path / f"games.{ending}"
    export("--type=game", "--as-of=2026-03-01", "--output", path)
    readers = {"csv": pd.read_csv, "parquet": pd.read_parquet}
    games = readers[ending](path) if ending in readers else pd.read_json(path, lines=True)
    assert list(games) == NAMES
    assert list(pd.to_datetime(games["Release date"], format="%b %d, %Y").dt.year) == [2011, 2020]
    assert list(games["Supported languages"].map(ast.literal_eval)) == [["English"], []]
    assert list(games[games["Linux"]]["Price"]) == [pytest.approx(19.99)]
    assert list(games["Estimated owners"].str.split(" - ")) == [["0", "0"]] * 2
    assert list(games["Peak CCU"].astype(int)) == [0, 0]


def test_prices_are_in_dollars_or_it_says_so(export, monkeypatch):
    monkeypatch.setenv("STEAMSTORE_COUNTRIES", "DE,US")
    usual, german = export(), export("--country=DE")
    assert (filled_cells(usual)[10]["Price"], usual.err) == ("4.99", "")
    assert (filled_cells(german)[10]["Price"], "Price is in EUR" in german.err) == ("19.5", True)


def test_options_that_do_not_fit_are_refused(export):
    for option in ("--history", "--latest-price", "--columns=id", "--kind=sub"):
        ran = export(option)
        assert (ran.code != 0, ran.out, option.partition("=")[0] in ran.err) == (True, "", True)
