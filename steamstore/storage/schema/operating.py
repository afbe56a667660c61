"""What an operator needs to know: each run, troubles, the guard's state, and which database this is."""

from sqlalchemy import Boolean, Column, Date, Index, Integer, Table, Unicode

from steamstore.storage.schema.columns import LONG_TEXT, MOMENT, NAME_LENGTH, REASON_LENGTH, metadata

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

checks = Table(
    "checks",
    metadata,
    Column("source", Unicode(20), primary_key=True),
    Column("field", Unicode(40), primary_key=True),
    Column("evidence", Unicode(20), primary_key=True),
    Column("name", Unicode(40), primary_key=True),
    Column("country", Unicode(2), primary_key=True),
    Column("latest", LONG_TEXT, nullable=False),
    Column("judged_on", Date),
    Column("is_failing", Boolean, nullable=False),
    Column("example", Unicode(REASON_LENGTH)),
    Column("accepted_at", MOMENT),
    sqlite_with_rowid=False,
)

held_values = Table(
    "held_values",
    metadata,
    Column("source", Unicode(20), primary_key=True),
    Column("field", Unicode(40), primary_key=True),
    Column("kind", Unicode(10), primary_key=True),
    Column("product_id", Integer, primary_key=True, autoincrement=False),
    Column("country", Unicode(2), primary_key=True),
    Column("name", Unicode(40), nullable=False),
    Column("command", Unicode(COMMAND_LENGTH), nullable=False),
    Column("observation", LONG_TEXT, nullable=False),
)

data_origin = Table(
    "data_origin",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("is_demo", Boolean, nullable=False),
    Column("identity_key", Unicode(32)),
)
