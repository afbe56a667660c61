"""`steamstore jobs`: creates, lists and changes on-demand crawls."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from steamstore.catalogue.records import to_json
from steamstore.cli.data_options import AsJson, Demo, Limit, PageNumber, load_config, open_data
from steamstore.cli.printing import minute, note, print_json, print_line, print_table
from steamstore.errors import InputError
from steamstore.jobs import Job, Jobs
from steamstore.jobs.records import JobScope
from steamstore.jobs.service import DEFAULT_DEPTH, DEFAULT_PAGES
from steamstore.worker.priority import DEFAULT_CLASS, Classes

jobs = typer.Typer(no_args_is_help=True, help="Crawl an address on demand.")

JobId = Annotated[int, typer.Argument(metavar="ID")]


@jobs.command()
def add(
    url: Annotated[str, typer.Argument(help="An address or path on the store, or on STEAMSTORE_JOB_HOSTS.")],
    depth: Annotated[int, typer.Option(help="Links to follow in a row; 0 is the seed.")] = DEFAULT_DEPTH,
    max_pages: Annotated[int, typer.Option(help="The most pages, the seed among them.")] = DEFAULT_PAGES,
    scope: Annotated[
        JobScope, typer.Option(case_sensitive=False, help="Which links to follow.")
    ] = JobScope.PREFIX,
    priority_class: Annotated[str, typer.Option("--class", help="See `jobs classes`.")] = DEFAULT_CLASS,
    timezone: Annotated[str, typer.Option(help="For the class's hours, such as Europe/Berlin.")] = "UTC",
    after: Annotated[int | None, typer.Option(metavar="ID", help="A job that must end first.")] = None,
    meta: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="May be repeated.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Even if the same was asked today.")] = False,
    as_json: AsJson = False,
    demo: Demo = False,
) -> None:
    """Create a job. `steamstore crawl jobs` works it off."""
    with _open(demo) as service:
        job, is_new = service.add(
            url,
            depth=depth,
            max_pages=max_pages,
            scope=scope,
            priority_class=priority_class,
            timezone=timezone,
            after=after,
            metadata=_pairs(meta or []),
            force=force,
        )
        _print_with_notice(service, job, as_json)
    if not is_new:
        note("The same was asked today, so this is that job. --force makes another.")


@jobs.command("list")
def list_(
    upcoming: Annotated[bool, typer.Option("--upcoming", help="Unfinished jobs, oldest first.")] = False,
    pending: Annotated[bool, typer.Option("--pending", help="With pages fetched but not imported.")] = False,
    failed: Annotated[bool, typer.Option("--failed", help="Failed, or with pages that failed.")] = False,
    limit: Limit = 50,
    page: PageNumber = 1,
    as_json: AsJson = False,
    demo: Demo = False,
    cancelled: Annotated[
        bool | None,
        typer.Option(help="Cancelled jobs; or, with --failed, leave those out.", show_default=False),
    ] = None,
) -> None:
    """List jobs, newest first."""
    with _open(demo) as service:
        found = service.list(
            upcoming=upcoming, pending=pending, failed=failed, cancelled=cancelled, page=page, per_page=limit
        )
    if as_json:
        print_json(found.items)
    else:
        columns = ("Job", "State", "Class", "Depth", "Done", "Pending", "Failed", "Created", "Seed", "")
        print_table(columns, map(_row, found.items))
    if not found.total:
        note(
            "No job is like that." if upcoming or pending or failed or cancelled else "There are no jobs yet."
        )
    elif found.pages > 1 or page > 1:
        note(f"Page {page} of {found.pages}; see --page.")


@jobs.command("next")
def next_(as_json: AsJson = False, demo: Demo = False) -> None:
    """Show the oldest ready job, or else the one whose working hours begin first."""
    with _open(demo) as service:
        job = service.next()
    if job:
        _print_job(job, as_json)
    elif as_json:
        print_json(None)
    else:
        note("No job is coming up.")


@jobs.command()
def show(job_id: JobId, as_json: AsJson = False, demo: Demo = False) -> None:
    """Show a job's progress, and its tree of pages."""
    with _open(demo) as service:
        job = service.report(job_id)
    _print_job(job, as_json)
    if job.notice:
        note(job.notice)
    if as_json or not job.tree:
        return
    progress = job.progress
    print_line(
        f"{progress.done:,} of {progress.total:,} pages done, {progress.pending:,} pending, "
        f"{progress.failed:,} failed" + ("; the page limit left links out" if job.is_truncated else "")
    )
    for page in job.tree.walk():
        state = page.product_status or page.state
        remark = page.title if state in ("ok", "done") else f"[{state}] {page.error or ''}"
        print_line(f"{'  ' * page.depth}{page.url}  {remark or ''}".rstrip())


@jobs.command()
def cancel(job_id: JobId, as_json: AsJson = False, demo: Demo = False) -> None:
    """Stop a job. `retry` queues it again."""
    with _open(demo) as service:
        _print_job(service.cancel(job_id), as_json)


@jobs.command()
def retry(job_id: JobId, as_json: AsJson = False, demo: Demo = False) -> None:
    """Queue a job again, for the pages that it did not read."""
    with _open(demo) as service:
        _print_with_notice(service, service.retry(job_id), as_json)


@jobs.command("after")
def after_(
    job_id: JobId,
    other: Annotated[int | None, typer.Argument(metavar="[OTHER]", help="Leave it out for none.")] = None,
    as_json: AsJson = False,
    demo: Demo = False,
) -> None:
    """Have a NEW job wait until another has completed or failed."""
    with _open(demo) as service:
        _print_job(service.set_after(job_id, other), as_json)


@jobs.command("meta")
def meta_(
    job_id: JobId,
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Set these.")] = None,
    delete: Annotated[list[str] | None, typer.Option(metavar="KEY", help="May be repeated.")] = None,
    as_json: AsJson = False,
    demo: Demo = False,
) -> None:
    """Print a job's metadata, after setting or deleting some."""
    values = _pairs(pairs or [])
    with _open(demo) as service:
        if delete:
            service.delete_metadata(job_id, *delete)
        metadata = (service.set_metadata(job_id, values) if values else service.get(job_id)).metadata
    if as_json:
        print_json(metadata)
    else:
        for key, value in metadata.items():
            print_line(f"{key}={value if isinstance(value, str) else to_json(value)}")


@jobs.command()
def classes(as_json: AsJson = False, demo: Demo = False) -> None:
    """List the priority classes."""
    found = [rules.describe() for rules in Classes.load(load_config(demo)).values()]
    if as_json:
        print_json(found)
    else:
        columns = ("Class", "", "Delay", "Fetches", "Imports", "Unlock", "Hours")
        print_table(columns, ([_shown(value) for value in each.values()] for each in found))


@contextmanager
def _open(demo: bool) -> Iterator[Jobs]:
    with open_data(demo) as data:
        yield Jobs(data.config, data.database)


def _shown(value: object) -> object:
    return f"{value:g}" if isinstance(value, float) else value


def _pairs(typed: list[str]) -> dict[str, str]:
    if bare := next((pair for pair in typed if "=" not in pair), None):
        raise InputError(f"metadata is written KEY=VALUE, not {bare[:100]!r}")
    return dict(pair.split("=", 1) for pair in typed if pair)


def _print_job(job: Job, as_json: bool) -> None:
    if as_json:
        print_json(job)
    else:
        print_line("  ".join(filter(None, (f"Job {job.id}", job.shown_state, job.url, _remark(job)))))


def _print_with_notice(service: Jobs, job: Job, as_json: bool) -> None:
    _print_job(job, as_json)
    if notice := service.report(job.id, tree=False).notice:
        note(notice)


def _remark(job: Job) -> str:
    opening = f", from {minute(job.opens_at)} UTC" if job.opens_at else ""
    failure = "" if job.is_cancelled else job.reason or ""
    return f"waits for {job.waiting_for}{opening}" if job.waiting_for else failure


def _row(job: Job) -> tuple[object, ...]:
    progress = job.progress
    return (
        *(job.id, job.shown_state, job.priority_class, job.depth, f"{progress.done}/{progress.total}"),
        *(progress.pending or "", progress.failed or "", minute(job.created_at), job.url, _remark(job)),
    )
