"""The list of jobs, each job's page, and the forms that change them."""

from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response

from steamstore.errors import InputError
from steamstore.jobs import Job, Jobs, JobStateError
from steamstore.jobs.records import JobScope, Order
from steamstore.jobs.service import obstacle
from steamstore.web.additions import NavigationEntry
from steamstore.web.api.jobs import JobId, NewJob
from steamstore.web.parameters import Paging
from steamstore.web.rendering import go_to, render
from steamstore.web.submissions import Submitting, TheJobs, log_refusal

router = APIRouter(prefix="/jobs")

NAVIGATION = [NavigationEntry("/jobs", "Jobs", order=80)]
PAGES_SHOWN = 200


class JobView(Paging):
    show: Literal["all", "upcoming", "pending", "failed", "cancelled"] = "all"


class JobForm(NewJob):
    url: str = ""


@router.get("")
def job_list(request: Request, jobs: TheJobs, view: Annotated[JobView, Query()]) -> Response:
    # Few of the store's pages link to addresses under their own.
    return _list(request, jobs, view, JobForm(scope=JobScope.ALLOWLIST))


@router.post("", dependencies=[Submitting])
def add(request: Request, jobs: TheJobs, form: Annotated[JobForm, Form()]) -> Response:
    try:
        job, is_new = jobs.add(**dict(form))
    except InputError as error:
        log_refusal(request, error)
        return _list(request, jobs, JobView(), form, str(error))
    return go_to(f"/jobs/{job.id}" + ("" if is_new else "?after_form=existing"))


@router.get("/{id}")
def job_page(request: Request, jobs: TheJobs, id: JobId, paging: Annotated[Paging, Query()]) -> Response:
    job = jobs.report(id)
    pages = Paging(page=paging.page, per_page=PAGES_SHOWN).cut(list(job.tree.walk()) if job.tree else [])
    return render(request, "job.html", job=job, pages=pages)


@router.post("/{id}/cancel")
def cancel(jobs: TheJobs, id: JobId, target: Annotated[str, Form()] = "") -> Response:
    """A form on another page names that page as its `target`."""
    to_the_job = _change(jobs.cancel, id, "not_cancelled")
    return go_to(target) if target else to_the_job


@router.post("/{id}/retry", dependencies=[Submitting])
def retry(jobs: TheJobs, id: JobId) -> Response:
    return _change(jobs.retry, id, "not_retried")


@router.post("/{id}/again", dependencies=[Submitting])
def crawl_again(jobs: TheJobs, id: JobId) -> Response:
    earlier = jobs.get(id)
    order = {each.name: getattr(earlier, each.name) for each in fields(Order)}
    return go_to(f"/jobs/{jobs.add(**order, force=True).job.id}")


def _change(change: Callable[[int], Job], id: int, if_refused: str) -> Response:
    """A second click, or one on a page that is out of date, leads to the job as it now is."""
    try:
        change(id)
    except JobStateError:
        return go_to(f"/jobs/{id}?after_form={if_refused}")
    return go_to(f"/jobs/{id}")


def _list(request: Request, jobs: Jobs, view: JobView, form: JobForm, error: str | None = None) -> Response:
    kinds = {kind: view.show == kind for kind in ("upcoming", "pending", "failed", "cancelled")}
    found = jobs.list(**kinds, page=view.page, per_page=view.per_page)
    is_waiting = any(not job.is_finished for job in found.items)
    return render(
        request,
        "jobs.html",
        422 if error else 200,
        found=found,
        show=view.show,
        form=form,
        error=error,
        classes=jobs.classes,
        obstacle=obstacle(request.app.state.config) if is_waiting else None,
    )
