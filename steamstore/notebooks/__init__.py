"""What `steamstore.open()` gives: products and their histories as Arrow tables."""

from steamstore.notebooks.catalogue import Catalogue
from steamstore.notebooks.opening import open_catalogue

__all__ = ["Catalogue", "open_catalogue"]
