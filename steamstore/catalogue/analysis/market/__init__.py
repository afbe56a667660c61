"""The report on a niche: the apps that match some filters, in figures.

`niche` reads the matching apps once, and `report` puts the parts together. Each other module is one part.
"""

from steamstore.catalogue.analysis.market.report import Market, describe_market

__all__ = ["Market", "describe_market"]
