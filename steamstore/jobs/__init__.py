"""On-demand crawl jobs. The names here are the Python interface; docs/jobs.md describes it."""

from steamstore.jobs.service import Jobs, Submission
from steamstore.priority.classes import PriorityClass
from steamstore.storage.jobs.records import (
    Job,
    JobPage,
    JobReport,
    JobState,
    JobStateError,
    PageState,
    Scope,
    TooManyJobsError,
    UnknownJobError,
)

__all__ = [
    "Job",
    "JobPage",
    "JobReport",
    "JobState",
    "JobStateError",
    "Jobs",
    "PageState",
    "PriorityClass",
    "Scope",
    "Submission",
    "TooManyJobsError",
    "UnknownJobError",
]
