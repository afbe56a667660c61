"""What an operator needs to know: each run, the present troubles, and whether the data is the demo's."""

from sqlalchemy import Boolean, Column, Index, Integer, Table, Unicode

from steamstore.storage.schema.columns import MOMENT, NAME_LENGTH, REASON_LENGTH, metadata

COMMAND_LENGTH = 40

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("command", Unicode(COMMAND_LENGTH), nullable=False),
    Column("host", Unicode(NAME_LENGTH), nullable=False),
    Column("countries", Unicode(REASON_LENGTH), nullable=False),
    Column("started_at", MOMENT, nullable=False),
    Column("seen_at", MOMENT, nullable=False),
    Column("outcome", Unicode(12), nullable=False),
    Column("reason", Unicode(REASON_LENGTH)),
    Column("requests", Integer, nullable=False),
    Column("pages", Integer, nullable=False),
    Column("new_products", Integer, nullable=False),
    Column("new_prices", Integer, nullable=False),
    Index(None, "outcome"),
)

troubles = Table(
    "troubles",
    metadata,
    Column("name", Unicode(NAME_LENGTH), primary_key=True),
    Column("summary", Unicode(REASON_LENGTH), nullable=False),
    Column("command", Unicode(COMMAND_LENGTH)),
    Column("began_at", MOMENT, nullable=False),
    Column("seen_at", MOMENT, nullable=False),
    Column("notice", Unicode(32)),
)

data_origin = Table(
    "data_origin",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("is_demo", Boolean, nullable=False),
)
