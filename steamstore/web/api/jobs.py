"""/api/jobs and /api/classes."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Path, Query
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from steamstore.catalogue.search import ResultPage
from steamstore.jobs import Job, JobReport
from steamstore.jobs.records import JobScope
from steamstore.jobs.service import DEFAULT_DEPTH, DEFAULT_PAGES, MAX_DEPTH, MAX_PAGES
from steamstore.web.api.replies import JsonReply, WarningRoute
from steamstore.web.parameters import AnyCase, Paging
from steamstore.web.submissions import Submitting, TheJobs
from steamstore.worker.priority import DEFAULT_CLASS

router = APIRouter(tags=["jobs"], route_class=WarningRoute)
JobId = Annotated[int, Path(description="The job's id.")]


def _refuse_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number")
    return value


Whole = Annotated[int, BeforeValidator(_refuse_bool)]


class NewJob(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str = Field(
        description="An address or a path on the store, or an address on STEAMSTORE_JOB_HOSTS.",
        examples=["/genre/Indie/"],
    )
    depth: Whole = Field(default=DEFAULT_DEPTH, description=f"The seed is 0; at most {MAX_DEPTH}.")
    max_pages: Whole = Field(default=DEFAULT_PAGES, description=f"With the seed; at most {MAX_PAGES:,}.")
    scope: Annotated[JobScope, AnyCase] = Field(
        default=JobScope.PREFIX,
        description="Links under the seed (prefix), or across the store (allowlist).",
        examples=["allowlist"],
    )
    priority_class: str = Field(
        default=DEFAULT_CLASS,
        validation_alias=AliasChoices("class", "priority_class"),
        description="One of /api/classes.",
    )
    timezone: str = Field(default="UTC", description="For the class's hours, such as Europe/Berlin.")
    after: Whole | None = Field(default=None, description="A job that must complete or fail first.")
    metadata: dict[str, Any] | None = Field(default=None, description="Keys and values of your own.")
    force: bool = Field(default=False, description="Make a job even if the same was asked today.")


class Prerequisite(BaseModel):
    model_config = ConfigDict(extra="forbid")

    after: Whole | None = Field(
        description="The job that must complete or fail first, or null.", examples=[None]
    )


class JobSearch(Paging):
    upcoming: bool = Field(default=False, description="Unfinished jobs, oldest first.")
    pending: bool = Field(default=False, description="Those with pages fetched but not yet imported.")
    failed: bool = Field(default=False, description="Those that failed, or have pages that did.")
    cancelled: bool | None = Field(
        default=None, description="Cancelled jobs. False leaves them out of `failed`."
    )


@router.post("/jobs", response_model=Job, status_code=201, dependencies=[Submitting])
def add_job(jobs: TheJobs, wanted: NewJob) -> JsonReply:
    """Create a job. The same request on the same day answers 200 with the existing one."""
    job, is_new = jobs.add(**dict(wanted))
    return JsonReply(job, 201 if is_new else 200, {"Location": f"/api/jobs/{job.id}"})


@router.get("/jobs", response_model=ResultPage[Job])
def list_jobs(jobs: TheJobs, search: Annotated[JobSearch, Query()]) -> JsonReply:
    """Jobs, newest first."""
    return JsonReply(jobs.list(**dict(search)))


@router.get("/jobs/next", response_model=Job | None)
def next_job(jobs: TheJobs) -> JsonReply:
    """The oldest ready job, or else the one whose working hours begin first, or else null."""
    return JsonReply(jobs.next())


@router.get("/jobs/{id}", response_model=JobReport)
def get_job(
    jobs: TheJobs, id: JobId, tree: Annotated[bool, Query(description="False leaves the tree out.")] = True
) -> JsonReply:
    """A job's progress, its failures, its tree of pages, and a notice if something holds it up."""
    return JsonReply(jobs.report(id, tree=tree))


@router.patch("/jobs/{id}", response_model=Job)
def change_job(jobs: TheJobs, id: JobId, change: Prerequisite) -> JsonReply:
    """Change the prerequisite of a NEW job. A cycle is refused."""
    return JsonReply(jobs.set_after(id, change.after))


@router.post("/jobs/{id}/cancel", response_model=Job)
def cancel_job(jobs: TheJobs, id: JobId) -> JsonReply:
    """Stop a job. It gets `is_cancelled`, the state FAILED and the reason `cancelled`."""
    return JsonReply(jobs.cancel(id))


@router.post("/jobs/{id}/retry", response_model=Job, dependencies=[Submitting])
def retry_job(jobs: TheJobs, id: JobId) -> JsonReply:
    """Queue a job again, for the pages that it did not read."""
    return JsonReply(jobs.retry(id))


@router.get("/jobs/{id}/metadata", response_model=dict[str, Any])
def get_job_metadata(jobs: TheJobs, id: JobId) -> JsonReply:
    """A job's metadata."""
    return JsonReply(jobs.get(id).metadata)


@router.patch("/jobs/{id}/metadata", response_model=dict[str, Any])
def set_job_metadata(
    jobs: TheJobs, id: JobId, values: Annotated[dict[str, Any], Body(examples=[{"ticket": 17}])]
) -> JsonReply:
    """Add or replace these keys, and keep the others."""
    return JsonReply(jobs.set_metadata(id, values).metadata)


@router.delete("/jobs/{id}/metadata/{key:path}", status_code=204)
def delete_job_metadata(jobs: TheJobs, id: JobId, key: Annotated[str, Path(examples=["ticket"])]) -> None:
    """Delete one key."""
    if key not in jobs.get(id).metadata:
        raise HTTPException(404, f"job {id} has no metadata {key[:100]!r}")
    jobs.delete_metadata(id, key)


@router.get("/classes", response_model=list[dict[str, Any]])
def list_classes(jobs: TheJobs) -> JsonReply:
    """The priority classes."""
    return JsonReply([rules.describe() for rules in jobs.classes.values()])
