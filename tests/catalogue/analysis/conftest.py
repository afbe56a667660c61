from datetime import date

import pytest

from steamstore.items import Findings, ReviewHistory, ReviewMonth
from steamstore.storage.writes.demand import save_demand
from tests.support.findings import at
from tests.web.site import fill


def store_review_months(database, app_id, *months):
    history = ReviewHistory(app_id=app_id, seen_at=at(0), months=[ReviewMonth(*each) for each in months])
    database.write(save_demand, [Findings(demand=[history])])


@pytest.fixture
def reviewed(database):
    """The dashboard's catalogue, in which app 10 has a review history."""
    fill(database)
    store_review_months(database, 10, (date(2024, 5, 1), 900, 100), (date(2024, 7, 1), 40, 5))
    return database
