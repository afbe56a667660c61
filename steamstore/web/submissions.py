"""Dependencies of the routes that take jobs: the `Jobs` service, a rate limit and a log of refusals."""

import logging
import time
from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from steamstore.errors import SteamstoreError
from steamstore.jobs import Jobs
from steamstore.text import cause, printable
from steamstore.web.access import WINDOW_SECONDS, RateLimit

logger = logging.getLogger("steamstore.jobs")

MOST_SUBMISSIONS = 100


class SubmissionLimit(RateLimit):
    """For all clients together: they share one token, and one request budget."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__(MOST_SUBMISSIONS, clock=clock)

    def admit(self, jobs: int = 1) -> int:
        """Count that many jobs and return 0, or else the seconds until there is room for them all."""
        if not (wait := self.seconds_to_wait(events=jobs)):
            for _ in range(jobs):
                self.count()
        return wait


async def _jobs(request: Request) -> Jobs:
    jobs: Jobs = request.app.state.jobs
    return jobs


def log_refusal(request: Request, error: Exception) -> None:
    client = printable(request.client.host) if request.client else "an unknown address"
    # A validation error's text repeats the request, with any password in it.
    is_ours = isinstance(error, SteamstoreError | HTTPException)
    reason = cause(error) if is_ours else "the request is malformed"
    logger.info("Refused a job from %s: %s", client, reason)


def admit_jobs(request: Request, jobs: int) -> None:
    if wait := request.app.state.submission_limit.admit(jobs):
        message = f"At most {MOST_SUBMISSIONS} jobs can be submitted in {WINDOW_SECONDS} s. Wait {wait} s."
        raise HTTPException(429, message, {"Retry-After": str(wait)})


async def _submitting(request: Request) -> AsyncIterator[None]:
    admit_jobs(request, 1)
    try:
        yield
    except Exception as error:
        log_refusal(request, error)
        raise


TheJobs = Annotated[Jobs, Depends(_jobs)]
Submitting = Depends(_submitting)
