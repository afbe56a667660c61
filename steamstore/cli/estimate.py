"""`steamstore estimate`."""

from typing import Annotated

import typer

from steamstore.analysis import copies
from steamstore.cli.data_options import AsJson, Demo, open_data
from steamstore.cli.printing import print_json, print_line
from steamstore.steam.addresses import read_reference


def estimate(
    product: Annotated[str, typer.Argument(metavar="PRODUCT", help="An id such as 620, or a store address.")],
    as_json: AsJson = False,
    demo: Demo = False,
) -> None:
    """Estimate the copies that an app has sold. STEAMSTORE_COPIES_PER_REVIEW sets your own multipliers."""
    with open_data(demo) as data:
        found = data.database.read(copies.estimate, data.config, read_reference(product))
    if as_json:
        print_json(found)
        return
    sold = found.copies_sold
    print_line(f"{found.title}: {sold} copies, from {sold.review_count:,} reviews" if sold else found.title)
    print_line(found.note)
