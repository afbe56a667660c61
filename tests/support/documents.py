"""Comparing RavenDB with SQL."""

from steamstore.storage.documents import build_documents, collection_of, count_stale, document_id
from steamstore.storage.schema.products import PRODUCTS
from tests.support.findings import rows


def assert_documents_match(database, ravendb):
    """Returns the documents by id."""
    expected = {}
    for kind, table in PRODUCTS.items():
        for product_id, built in database.read(build_documents, kind, rows(database, table, "id")).items():
            expected[document_id(kind, product_id)] = {**built.document, "@metadata": collection_of(kind)}
    found = ravendb.load(list(expected))
    for document in found.values():
        document["@metadata"] = document["@metadata"]["@collection"]
    assert found == expected
    assert (ravendb.count(), database.read(count_stale)) == (len(expected), 0)
    return found
