"""CPU of short commands, which is mostly their imports."""

import sys
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import STEAMSTORE, clean_environment, measure, show, size

ROUNDS = size(9, tiny=1)
COMMANDS = (["--version"], ["--help"], ["search", "--demo", "the"])
# The least that any command costs which checks its settings and reads the database.
FLOOR = (
    "import gc, os; gc.disable(); import pydantic, sqlalchemy; pydantic.TypeAdapter(int).validate_python(1);"
    "sqlalchemy.create_engine('sqlite://').connect().scalar(sqlalchemy.select(1)); os._exit(0)"
)


def main() -> None:
    with TemporaryDirectory() as scratch:
        environment = clean_environment(DATA_DIR=scratch)
        measure([*STEAMSTORE, "run", "--demo", "--limit", size(300, tiny=30)], environment)
        commands = {f"`{' '.join(command)}`": [*STEAMSTORE, *command] for command in COMMANDS}
        commands["Only SQLAlchemy and pydantic"] = [sys.executable, "-c", FLOOR]
        rows = [
            (name, median(measure(command, environment).cpu for _ in range(ROUNDS)))
            for name, command in commands.items()
        ]
    show(f"CPU seconds of a command, median of {ROUNDS}", ("Command", "CPU"), rows)
