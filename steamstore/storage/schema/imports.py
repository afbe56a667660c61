"""What `steamstore history import` has added to `prices`, so that it can be taken out again."""

from sqlalchemy import Boolean, Column, Index, Integer, Table, Unicode, false

from steamstore.storage.schema.columns import MOMENT, NAME_LENGTH, metadata
from steamstore.storage.schema.history import product_key

history_imports = Table(
    "history_imports",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("file_name", Unicode(NAME_LENGTH), nullable=False),
    Column("is_complete", Boolean, nullable=False),
)

imported_prices = Table(
    "imported_prices",
    metadata,
    *product_key(),
    Column("country", Unicode(2), primary_key=True),
    Column("valid_from", MOMENT, primary_key=True),
    Column("import_id", Integer, nullable=False),
    Column("is_return", Boolean, nullable=False, server_default=false()),
    Index(None, "valid_from"),
    sqlite_with_rowid=False,
)
