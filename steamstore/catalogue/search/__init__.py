"""Everything that the commands, exports and web pages read, in SQL that runs on every supported database.

Each function takes a connection first: `database.read(search, config, Filters(text="portal"))`. The config
supplies the configured countries and the clock. Results are the dataclasses of `records`; money is in
hundredths and times are UTC. A request that cannot be met as written raises InputError.
"""

from steamstore.catalogue.product import price_history, product_details, product_record
from steamstore.catalogue.records import (
    Change,
    ChangeType,
    CountryPrice,
    FailureRecord,
    NameCount,
    Package,
    PricePoint,
    ProductDetails,
    ProductRecord,
    ProductSummary,
    ReviewPoint,
    StoredOffer,
)
from steamstore.catalogue.search.changes import changes
from steamstore.catalogue.search.facets import (
    SUGGESTED,
    is_empty,
    known_countries,
    known_genres,
    known_tags,
    recent_failures,
    suggested_names,
    unknown_names,
)
from steamstore.catalogue.search.filter_values import read_day, read_moment
from steamstore.catalogue.search.filters import FILTERS, TYPES, Filters, read_filters, write_filters
from steamstore.catalogue.search.matching import default_country, matching_ids, with_default_country
from steamstore.catalogue.search.paging import MAX_PER_PAGE, ResultPage
from steamstore.catalogue.search.searching import Sort, deals, search
from steamstore.storage.schema.products import PLATFORMS

__all__ = [
    "FILTERS",
    "MAX_PER_PAGE",
    "PLATFORMS",
    "SUGGESTED",
    "TYPES",
    "Change",
    "ChangeType",
    "CountryPrice",
    "FailureRecord",
    "Filters",
    "NameCount",
    "Package",
    "PricePoint",
    "ProductDetails",
    "ProductRecord",
    "ProductSummary",
    "ResultPage",
    "ReviewPoint",
    "Sort",
    "StoredOffer",
    "changes",
    "deals",
    "default_country",
    "is_empty",
    "known_countries",
    "known_genres",
    "known_tags",
    "matching_ids",
    "price_history",
    "product_details",
    "product_record",
    "read_day",
    "read_filters",
    "read_moment",
    "recent_failures",
    "search",
    "suggested_names",
    "unknown_names",
    "with_default_country",
    "write_filters",
]  # fmt: skip
