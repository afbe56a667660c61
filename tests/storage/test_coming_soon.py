"""Whether an app is coming soon, as its search rows and its page tell it over some days."""

import pytest

from steamstore.steam.document import parse_html
from steamstore.steam.routes.search import read_rows
from steamstore.storage.field_history import timeline
from steamstore.storage.schema.products import apps
from tests.steam.markup import row
from tests.support.findings import app, at, product, rows, scanned, store, swept

PRICE = '<div class="discount_final_price">$5.00</div>'


def tell(database, day, said):
    """Day 0 is 1 March 2026. A page says True or False; a row has a release text, and a price after `$`."""
    if isinstance(said, bool):
        store(database, scanned(product(10, None, title="Moss Garden", is_coming_soon=said), at(day)))
    else:
        cell = f'<div class="search_released">{said.rstrip("$")}</div>'
        document = parse_html(row(PRICE * said.endswith("$"), cells=cell).encode())
        store(database, swept(read_rows(document, "US", today=at(day).date()), at(day), source="search"))
    return rows(database, apps, "is_coming_soon")[0]


@pytest.mark.parametrize(
    ("days", "out_on"),
    [
        pytest.param(["Q2 2027", "Coming soon", "4 Mar, 2026$", "4 Mar, 2026$", False], 3, id="rows alone"),
        pytest.param([True, "3 Mar, 2026", "3 Mar, 2026$", False, "3 Mar, 2026$"], 2, id="row first"),
        pytest.param(["Mar 2026", True, False, "Mar 2026", "3 Mar, 2026$"], 2, id="page first"),
        pytest.param(["Coming soon", "2 Mar, 2026", "2 Mar, 2026", False], 1, id="free, with no price"),
        pytest.param(["2 Mar, 2026", "2 Mar, 2026", True, "2 Mar, 2026", "Q3 2026", True], None, id="missed"),
    ],
)
def test_an_app_comes_out_once(database, days, out_on):
    stored = [tell(database, day, said) for day, said in enumerate(days)]
    assert stored == [out_on is None or day < out_on for day in range(len(days))]
    changes = [each for each in database.read(timeline, app(10)) if each.field == "is_coming_soon"]
    assert [(each.change, each.happened_at) for each in changes] == (
        [("released", at(out_on))] if out_on else []
    )
