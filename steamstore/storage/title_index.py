"""The earlier name of `search_index`."""

from steamstore.storage.search_index import update_search_index as index_titles

__all__ = ["index_titles"]
