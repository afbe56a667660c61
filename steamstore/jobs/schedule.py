"""When each unfinished job may be worked on. It follows from SQL, the classes and the time alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from steamstore.jobs.records import OpenJob
from steamstore.worker.priority import Classes, read_zone


@dataclass(frozen=True, slots=True)
class Slot:
    job: OpenJob
    waiting_for: str | None = None
    """None when the job is ready."""
    opens_at: datetime | None = None


def plan(jobs: Iterable[OpenJob], classes: Classes, now: datetime) -> list[Slot]:
    return [_slot(job, classes, now) for job in jobs]


def next_slot(slots: Iterable[Slot]) -> Slot | None:
    """The oldest ready job, or else the one whose hours begin first."""
    coming = (slot for slot in slots if slot.opens_at or not slot.waiting_for)
    return min(coming, key=lambda slot: (slot.opens_at or datetime.min, slot.job.id), default=None)  # noqa: DTZ901


def _slot(job: OpenJob, classes: Classes, now: datetime) -> Slot:
    if job.blocked_by:
        return Slot(job, f"job {job.blocked_by} to end")
    if not (rules := classes.get(job.priority_class)):
        return Slot(job, f"a worker that knows the class {job.priority_class}")
    opens_at = rules.hours.next_opening(now, read_zone(job.timezone))
    if opens_at > now:
        return Slot(job, f"its working hours, {rules.hours} in {job.timezone}", opens_at)
    return Slot(job)
