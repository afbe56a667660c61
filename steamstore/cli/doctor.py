"""`steamstore doctor`: prints the checks of `operations.doctor`, and exits with 1 if any failed."""

import os
from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from steamstore.cli.printing import print_json
from steamstore.config import Config
from steamstore.operations.doctor.checks import Health
from steamstore.operations.doctor.installation import diagnose
from steamstore.operations.runs.future_dates import repair_future_dates
from steamstore.storage.database import Database
from steamstore.text import printable

_COLOURS = {"ok": "green", "off": None, "warning": "yellow", "failed": "red"}


def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print the checks as JSON.")] = False,
    repair_dates: Annotated[
        bool, typer.Option("--repair-dates", help="First move any stored dates from the future back to now.")
    ] = False,
) -> None:
    """Check the settings, each service and the store, and say what to fix."""

    if repair_dates:
        _repair_dates()
    checks = diagnose(dict(os.environ))
    is_healthy = all(check.status is not Health.FAILED for check in checks)
    if as_json:
        print_json({"ok": is_healthy, "checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            status = typer.style(f"{check.status:8}", fg=_COLOURS[check.status])
            typer.echo(f"{status}{check.name:17}{printable(check.detail)}")
            if check.fix:
                typer.echo(f"{'':25}{printable(check.fix)}")
    if not is_healthy:
        raise typer.Exit(1)


def _repair_dates() -> None:

    config = Config.load()
    with closing(Database.open(config.database_url)) as database:
        moved = database.write(repair_future_dates, config.clock.now(), force=True)
    typer.echo(f"Dates moved back: {sum(moved.values()):,}", err=True)
