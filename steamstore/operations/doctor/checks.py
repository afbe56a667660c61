"""The result of one of the doctor's checks, and how an exception becomes such a result."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from steamstore.text import cause


class Health(StrEnum):
    OK = "ok"
    OFF = "off"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Diagnosis:
    name: str
    status: Health
    detail: str
    fix: str | None = None


Finding = tuple[Health, str] | tuple[Health, str, str]


def run_check(name: str, look: Callable[[], Iterable[Finding]], fix: str) -> list[Diagnosis]:
    """What `look` finds. Any error is a finding too, for which `fix` is the advice."""
    checks = []
    try:
        for finding in look():
            checks.append(Diagnosis(name, *finding))
    except Exception as error:
        checks.append(Diagnosis(name, Health.FAILED, cause(error), fix))
    return checks
