"""On-demand crawl jobs. The names here are the Python interface; docs/jobs.md describes it."""

from steamstore.jobs.records import (
    Job,
    JobPage,
    JobReport,
    JobState,
    JobStateError,
    PageState,
    TooManyJobsError,
    UnknownJobError,
)
from steamstore.jobs.service import Jobs, Submission
from steamstore.worker.priority import PriorityClass

__all__ = [
    "Job",
    "JobPage",
    "JobReport",
    "JobState",
    "JobStateError",
    "Jobs",
    "PageState",
    "PriorityClass",
    "Submission",
    "TooManyJobsError",
    "UnknownJobError",
]
