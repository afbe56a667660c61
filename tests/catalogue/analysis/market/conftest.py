from datetime import date

import pytest

from steamstore.catalogue.analysis.market import describe_market
from steamstore.catalogue.search import Filters
from steamstore.items import Language
from tests.support.findings import product, scanned, store
from tests.web.site import HOSTILE


@pytest.fixture
def market(database, data_config):
    return lambda **filters: database.read(describe_market, data_config, Filters(**filters))


@pytest.fixture
def niche(database, data_config):
    """Six released puzzle games at $10, the last with hostile text, one announced game and a DLC."""
    games = [
        product(
            n,
            1000,
            type="game",
            title=HOSTILE if n == 6 else f"Game {n}",
            tags=["Puzzle", HOSTILE],
            release_date=date(2024, n, 1),
            review_count=1000 * n,
            review_percent=90,
            review_languages={"english": 500 * n, "schinese": 250 * n},
            languages=[Language(name="English")],
        )
        for n in range(1, 7)
    ]
    rival = product(7, None, type="game", tags=["Puzzle"], is_coming_soon=True, release_text=HOSTILE[:60])
    dlc = product(8, 300, type="dlc", tags=["Puzzle"], release_date=date(2024, 1, 1), review_count=50_000)
    store(database, *map(scanned, [*games, rival, dlc]))
    return database
