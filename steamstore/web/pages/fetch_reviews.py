"""The form behind the buttons that fetch review histories and texts. It adds a job for each app."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Request, Response
from pydantic import BaseModel, Field

from steamstore.catalogue.analysis.compare import MAX_COMPARED
from steamstore.catalogue.analysis.lookup import stored_product
from steamstore.errors import InputError
from steamstore.items import MAX_ID, Kind, ProductKey
from steamstore.web.api.analysis import unknown_as_not_found
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.fetching import TEXT_COUNTS, USUAL_TEXT_COUNT
from steamstore.web.rendering import go_to
from steamstore.web.submissions import Submitting, TheJobs, admit_jobs

router = APIRouter()


class FetchForm(BaseModel):
    app: list[Annotated[int, Field(ge=1, le=MAX_ID)]]
    what: Literal["history", "texts"]
    count: int = Field(USUAL_TEXT_COUNT, ge=1, le=max(TEXT_COUNTS))
    target: str = "/jobs"


async def _admitted(request: Request, form: Annotated[FetchForm, Form()]) -> FetchForm:
    """Asynchronous, so that only the event loop's thread touches the limit."""
    form.app = list(dict.fromkeys(form.app))
    if len(form.app) > MAX_COMPARED:
        raise InputError(
            f"reviews can be fetched for at most {MAX_COMPARED} apps at once, not {len(form.app)}"
        )
    # The limit is on jobs, and `Submitting` has counted one.
    admit_jobs(request, len(form.app) - 1)
    return form


@router.post("/reviews/fetch", dependencies=[Submitting])
def fetch_reviews(
    config: TheConfig, database: TheDatabase, jobs: TheJobs, form: Annotated[FetchForm, Depends(_admitted)]
) -> Response:
    with unknown_as_not_found():
        for app_id in form.app:
            database.read(stored_product, config, ProductKey(Kind.APP, app_id))
    for app_id in form.app:
        if form.what == "history":
            jobs.fetch_review_history(app_id)
        else:
            jobs.fetch_review_texts(app_id, form.count)
    return go_to(form.target)
