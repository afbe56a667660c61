"""CPU of short commands, which is mostly their imports, beside the released commit."""

import shutil
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import CHECKOUT, STEAMSTORE, clean_environment, measure, show, size
from tests.support.released import released_checkout

ROUNDS = size(9, tiny=1)
COMMANDS = (["--version"], ["--help"], ["search", "--demo", "the"])
# The least that any command costs which checks its settings and reads the database.
FLOOR = (
    "import gc, os; gc.disable(); import pydantic, sqlalchemy; pydantic.TypeAdapter(int).validate_python(1);"
    "sqlalchemy.create_engine('sqlite://').connect().scalar(sqlalchemy.select(1)); os._exit(0)"
)


def main() -> None:
    with TemporaryDirectory() as scratch:
        old_data, new_data = Path(scratch, "released"), Path(scratch, "now")
        released = clean_environment(DATA_DIR=old_data), released_checkout()
        now = clean_environment(DATA_DIR=new_data), CHECKOUT
        measure([*STEAMSTORE, "run", "--demo", "--limit", size(300, tiny=30)], *released)
        shutil.copytree(old_data, new_data, ignore=shutil.ignore_patterns("*redis*"))
        rows = []
        for command in COMMANDS:
            rounds = [
                [measure([*STEAMSTORE, *command], *version).cpu for version in (released, now)]
                for _ in range(ROUNDS + 1)
            ]
            # The first round compiles the source and migrates the database.
            before, after = map(median, zip(*rounds[1:], strict=True))
            rows.append((f"`{' '.join(command)}`", before, after, after / before))
        floor = median(measure([sys.executable, "-c", FLOOR]).cpu for _ in range(ROUNDS))
        rows.append(("Only SQLAlchemy and pydantic, beside that search", before, floor, floor / before))
    show(f"CPU seconds of a command, median of {ROUNDS}", ("Command", "Released", "Now", "Ratio"), rows)
