"""`steamstore doctor`."""

import os
from dataclasses import asdict
from typing import Annotated

import typer

_COLOURS = {"ok": "green", "off": None, "warning": "yellow", "failed": "red"}


def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print the checks as JSON.")] = False,
) -> None:
    """Check the settings, each service and the store, and say what to fix."""
    from steamstore.cli.printing import print_json
    from steamstore.doctor.checks import Health
    from steamstore.doctor.installation import diagnose
    from steamstore.text import printable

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
