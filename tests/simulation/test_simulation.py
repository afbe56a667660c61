"""Whatever goes wrong over many days, no price is stored that the store never asked."""

import os

import pytest
from sqlalchemy import update

from steamstore.storage.schema.history import current_prices, prices
from tests.simulation.ledger import Ledger
from tests.simulation.simulation import FAULTS, Simulation
from tests.support.crawl_fixtures import sqlite_only

FIRST_SEED = int(os.environ.get("STEAMSTORE_TEST_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("STEAMSTORE_TEST_SEEDS", "1")))
# Five days draw every fault.
DAYS = int(os.environ.get("STEAMSTORE_TEST_DAYS", "5"))
FAULT_NAMES = os.environ.get("STEAMSTORE_TEST_FAULTS", ",".join(FAULTS)).split(",")


def assert_nothing(wrong):
    assert not wrong, "\n".join([f"{len(wrong)} wrong:", *wrong[:12]])


@pytest.mark.slow
@pytest.mark.timeout(120 * (DAYS + 1))
@sqlite_only
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.early
def test_faulty_days_and_then_a_clean_one(open_site, steamstore, seed):
    # The larger catalogue takes more than one page of search, and more than one batch.
    site = open_site(apps=130 if seed % 2 else 48, seed=seed, two_hosts=True)
    simulation = Simulation(site, steamstore, seed, FAULT_NAMES)
    try:
        for _ in range(DAYS):
            simulation.faulty_day()
            assert_nothing(simulation.ledger.wrong_history(site.database))
        simulation.clean_day()
        assert_nothing(simulation.ledger.wrong_history(site.database))
        assert_nothing(simulation.ledger.wrong_now(site.database))
    finally:
        print(*simulation.diary, sep="\n")


@sqlite_only
def test_the_ledger_notices_missing_stale_and_invented_prices(open_site):
    site = open_site(apps=3, plain=True, two_hosts=False)
    ledger = Ledger(site.sandbox, ["US"])
    ledger.record()
    assert len(ledger.wrong_now(site.database)) == 3
    site.crawl("catalog")
    assert ledger.wrong_now(site.database) == ledger.wrong_history(site.database) == []
    for table in (prices, current_prices):
        change = update(table).where(table.c.product_id == 10).values(final=1)
        site.database.write(lambda connection, change=change: connection.execute(change))
    assert len(ledger.wrong_now(site.database)) == len(ledger.wrong_history(site.database)) == 1
