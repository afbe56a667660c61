"""A fresh copy of the Steam store's catalogue and price history."""

from steamstore.compat import finder as _finder

__version__ = "0.1.0"

_finder.install()
