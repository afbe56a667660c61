"""What the pages say beside the buttons that fetch reviews: what is stored, and how each job is doing."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from steamstore.catalogue.demand import StoredReviews, stored_reviews
from steamstore.config import Config
from steamstore.jobs import Job
from steamstore.jobs.queries import failed_pages, latest_review_jobs
from steamstore.jobs.review_addresses import ReviewAddress
from steamstore.jobs.service import obstacle
from steamstore.jobs.url_policy import UrlPolicy
from steamstore.steam.routes.demand import REVIEWS_A_PAGE
from steamstore.steam.routes.sources import HISTOGRAM, REVIEWS

TEXT_COUNTS = (100, 1000, 10_000, 100_000)
USUAL_TEXT_COUNT = 1000
REFRESH_SECONDS = 2
HELD_UP_REFRESH_SECONDS = 5


@dataclass(frozen=True)
class Fetch:
    """The latest job for an app's history, or for its texts."""

    job: Job
    failure: str | None


@dataclass(frozen=True)
class AppFetching:
    stored: StoredReviews
    history: Fetch | None
    texts: Fetch | None


@dataclass(frozen=True)
class Fetching:
    apps: dict[int, AppFetching]
    is_open: bool
    """Whether any of the jobs is unfinished."""
    obstacle: str | None
    text_counts: Sequence[int] = TEXT_COUNTS
    usual_text_count: int = USUAL_TEXT_COUNT
    texts_a_request: int = REVIEWS_A_PAGE

    @property
    def refresh_seconds(self) -> int:
        """0 once nothing more will change."""
        return self.is_open * (HELD_UP_REFRESH_SECONDS if self.obstacle else REFRESH_SECONDS)


def read_fetching(connection: Connection, config: Config, app_ids: Sequence[int]) -> Fetching:
    addresses = [ReviewAddress(source, each) for each in app_ids for source in (HISTOGRAM, REVIEWS)]
    jobs = latest_review_jobs(connection, UrlPolicy(config), addresses)
    fetches = {address: Fetch(job, _failure_of(connection, job)) for address, job in jobs.items()}
    is_open = any(not job.is_finished for job in jobs.values())
    return Fetching(
        apps={
            each: AppFetching(
                stored_reviews(connection, each),
                fetches.get(ReviewAddress(HISTOGRAM, each)),
                fetches.get(ReviewAddress(REVIEWS, each)),
            )
            for each in app_ids
        },
        is_open=is_open,
        obstacle=obstacle(config, config.store_url + "/", names_commands=False) if is_open else None,
    )


def _failure_of(connection: Connection, job: Job) -> str | None:
    pages = failed_pages(connection, job.id) if job.progress.failed else []
    return pages[0].error if pages else None
