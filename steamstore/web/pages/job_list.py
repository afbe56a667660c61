"""The list of jobs, each job's page, and the forms that change them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response

from steamstore.errors import InputError
from steamstore.jobs import Jobs
from steamstore.web.additions import NavigationEntry
from steamstore.web.api.jobs import JobId, NewJob
from steamstore.web.parameters import Paging
from steamstore.web.rendering import go_to, render
from steamstore.web.submissions import Submitting, TheJobs, log_refusal

router = APIRouter(prefix="/jobs")

NAVIGATION = [NavigationEntry("/jobs", "Jobs", order=80)]

PAGES_SHOWN = 200


class JobView(Paging):
    show: Literal["all", "upcoming", "pending", "failed"] = "all"


class JobForm(NewJob):
    url: str = ""


@router.get("")
def job_list(request: Request, jobs: TheJobs, view: Annotated[JobView, Query()]) -> Response:
    return _list(request, jobs, view, JobForm())


@router.post("", dependencies=[Submitting])
def add(request: Request, jobs: TheJobs, form: Annotated[JobForm, Form()]) -> Response:
    try:
        return go_to(f"/jobs/{jobs.add(**dict(form)).job.id}")
    except InputError as error:
        log_refusal(request, error)
        return _list(request, jobs, JobView(), form, str(error))


@router.get("/{id}")
def job_page(request: Request, jobs: TheJobs, id: JobId, paging: Annotated[Paging, Query()]) -> Response:
    job = jobs.report(id)
    pages = Paging(page=paging.page, per_page=PAGES_SHOWN).cut(list(job.tree.walk()) if job.tree else [])
    return render(request, "job.html", job=job, pages=pages)


@router.post("/{id}/cancel")
def cancel(jobs: TheJobs, id: JobId) -> Response:
    return go_to(f"/jobs/{jobs.cancel(id).id}")


@router.post("/{id}/retry", dependencies=[Submitting])
def retry(jobs: TheJobs, id: JobId) -> Response:
    return go_to(f"/jobs/{jobs.retry(id).id}")


def _list(request: Request, jobs: Jobs, view: JobView, form: JobForm, error: str | None = None) -> Response:
    kinds = {kind: view.show == kind for kind in ("upcoming", "pending", "failed")}
    found = jobs.list(**kinds, page=view.page, per_page=view.per_page)
    values = {"found": found, "show": view.show, "form": form, "error": error, "classes": jobs.classes}
    return render(request, "jobs.html", 422 if error else 200, **values)
