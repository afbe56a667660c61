"""All that a database says about the store, for comparing one database with another."""

from steamstore.storage.schema import history, products
from tests.support.databases import declared_tables
from tests.support.findings import rows

_BOOKKEEPING = {"revision", "document_is_stale", "first_seen_at", "needs_scan"}
# These depend on when something was written, and not only on what the store said.
_OF_WRITING = {"price_revisions", "unnamed_tags", "link_events"}


def contents(database, *, without=()):
    ours = [each for each in declared_tables() if each.name in vars(products) | vars(history)]
    left_out = _BOOKKEEPING.union(without)
    return {
        table.name: [
            {name: row[name] for name in row if name not in left_out} for row in rows(database, table)
        ]
        for table in ours
        if table.name not in _OF_WRITING
    }


def assert_same(found, expected):
    """Names the first row that differs, where a plain comparison would print whole tables."""
    for name, wanted in expected.items():
        for row, other in zip(found[name], wanted, strict=False):
            differing = {each: (row[each], other[each]) for each in row if row[each] != other[each]}
            assert row == other, f"{name}: {differing} in {row}"
        assert len(found[name]) == len(wanted), name
