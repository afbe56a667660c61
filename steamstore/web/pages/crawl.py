"""Today's crawl. The page's script fetches it again every few seconds."""

from fastapi import APIRouter, Request, Response

from steamstore.storage.queries import recent_failures
from steamstore.web.activity import activity_of
from steamstore.web.additions import NavigationEntry
from steamstore.web.api.status import crawl_status
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.rendering import render

router = APIRouter()

NAVIGATION = [NavigationEntry("/crawl", "Crawl", order=90)]

FAILURES_SHOWN = 25


@router.get("/crawl")
def crawl(request: Request, config: TheConfig, database: TheDatabase) -> Response:
    status = crawl_status(config, database)
    failures = database.read(recent_failures, FAILURES_SHOWN)
    return render(request, "crawl.html", status=status, activity=activity_of(status), failures=failures)
