"""`steamstore audit`: checks our reading of the store now, and stores nothing."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from steamstore import __version__
from steamstore.archive.report import write_report
from steamstore.catalogue.exports.output import replacing
from steamstore.cli.data_options import AsJson, load_config
from steamstore.cli.printing import note, print_json, print_line, print_table
from steamstore.config import Config, demo_overrides
from steamstore.errors import InputError
from steamstore.guard import state
from steamstore.sandbox import Sandbox
from steamstore.spiders.audit import DEFAULT_LIMIT, LEAST_LIMIT, run_audit
from steamstore.storage.database import Database


def audit(
    as_json: AsJson = False,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the replies and their reading to a zip, for a bug report."),
    ] = None,
    limit: Annotated[int, typer.Option(min=LEAST_LIMIT, help="The most requests to make.")] = DEFAULT_LIMIT,
    accept: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE.FIELD", help="Ask nothing, and take this failing field's change as real."
        ),
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Check the sandbox store.")] = False,
) -> None:
    """Read a sample from every source, and show where the sources disagree. No product is stored."""
    if accept is not None:
        if save or as_json:
            raise InputError("--accept runs no audit, so it cannot go with --save or --json")
        _accept(load_config(demo), accept)
        return
    with ExitStack() as stack:
        # Opened first, so that a path that cannot be written costs no requests.
        file = stack.enter_context(replacing(save)) if save else None
        overrides = stack.enter_context(_sandbox_settings()) if demo else {}
        if (rate := Config.load(overrides).rate) and not as_json:
            note(f"Making up to {limit} requests, which takes about {limit / rate:.0f} s.")
        logging.basicConfig(format="steamstore: %(message)s")
        spider = run_audit(overrides, limit=limit)
        if spider.error:
            raise spider.error
        reports = spider.judge()
        summary = {
            "ok": not (spider.unread or spider.is_refused or any(each.is_failing for each in reports)),
            "version": __version__,
            "country": spider.config.country,
            "requests": spider.requests_made,
            "fields": [each._asdict() for each in reports],
            "unread": spider.faults if spider.is_refused else spider.unread,
        }
        if file:
            replies = [(page, json.dumps(asdict(found), default=str)) for page, found in spider.replies]
            write_report(file, json.dumps(summary, indent=2), replies)
    if as_json:
        print_json(summary)
    else:
        _print(reports, spider.faults if spider.is_refused else spider.unread, spider.requests_made)
    if not summary["ok"]:
        raise typer.Exit(1)


def _print(reports: list[state.FieldReport], unread: dict[str, str], requests: int) -> None:
    rows = [
        (each.source, each.field, each.agreed, each.differed, "FAILED" if each.is_failing else "ok")
        for each in reports
    ]
    print_table(("Source", "Field", "Agreed", "Differed", "Result"), rows)
    failures = [f"{each.source}.{each.field}: {each.example}" for each in reports if each.is_failing]
    failures += [f"{source}: {fault}" for source, fault in unread.items()]
    for line in ("", *failures) if failures else ():
        print_line(line)
    note(f"{len(failures) or 'No'} failure{'' if len(failures) == 1 else 's'} in {requests} requests.")


def _accept(config: Config, name: str) -> None:
    source, _, field = name.partition(".")
    if not (source and field):
        raise InputError(f"--accept takes SOURCE.FIELD, as in page.drm_notice, not {name!r}")
    with closing(Database.open(config.database_url)) as database:
        database.write(state.accept, source, field, config.clock.now())
    print_line(f"Accepted: {name} is stored again.")


@contextmanager
def _sandbox_settings() -> Iterator[dict[str, object]]:

    with Sandbox(today=load_config(demo=True).clock.today(), two_hosts=True) as sandbox:
        yield {
            **demo_overrides(),
            "STEAMSTORE_STORE_URL": sandbox.url,
            "STEAMSTORE_API_URL": sandbox.api_url,
            "STEAMSTORE_RATE": 0,
            "HTTPPROXY_ENABLED": False,
        }
