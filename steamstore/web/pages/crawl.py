"""Today's crawl. The page's script fetches it again every few seconds."""

from fastapi import APIRouter, Request, Response

from steamstore.daily.status import read_status
from steamstore.storage.queries import recent_failures
from steamstore.web.additions import NavigationEntry
from steamstore.web.api.status import CrawlStatus
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.rendering import render

router = APIRouter()

NAVIGATION = [NavigationEntry("/crawl", "Crawl", order=90)]

FAILURES_SHOWN = 25


@router.get("/crawl")
def crawl(request: Request, config: TheConfig, database: TheDatabase) -> Response:
    status = CrawlStatus.model_validate(read_status(config, database))
    return render(
        request, "crawl.html", status=status, failures=database.read(recent_failures, FAILURES_SHOWN)
    )
