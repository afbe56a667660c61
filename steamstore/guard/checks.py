"""The state of one check: it fails, and passes again, by the share of recent comparisons that differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from steamstore.items import Check, Comparison, Evidence
from steamstore.steam.consistency import PAGE_PRICE, STATUS

WINDOW = 100
AGREED = "="

# Judge after every this many comparisons, so that good ones late in a batch cannot hide bad ones before.
_STEP = 10
_FEWEST_TO_PASS = 3


@dataclass(slots=True)
class CheckState:
    check: Check
    window: list[str] = field(default_factory=list)
    """The latest comparisons: AGREED, or the product that differed."""
    judged_on: date | None = None
    """The price day of the latest comparison."""
    is_failing: bool = False
    example: str | None = None
    accepted_at: datetime | None = None
    """When the operator said that the difference is real."""

    @property
    def differed(self) -> int:
        return len(self.window) - self.window.count(AGREED)

    def judge(self, comparisons: Sequence[Comparison], day: date, status_share: float) -> bool:
        """Take more comparisons, and say whether the check fails by them."""
        # Start afresh each day, unless every comparison so far has differed without failing the check yet.
        if day != self.judged_on and (self.is_failing or self.accepted_at or AGREED in self.window):
            self.window = []
        self.judged_on = day
        share = status_share if self.check == STATUS else 0.1 if self.check.name == "sale" else 0.5
        for start in range(0, len(comparisons), _STEP):
            self._add(comparisons[start : start + _STEP])
            if self.differed >= self._fewest_to_fail() and self.differed > share * len(self.window):
                self.is_failing = not self._is_excused()
                return self.is_failing
        fewest = 1 if self.check.evidence is Evidence.ROUTE else _FEWEST_TO_PASS
        # Half the share, so that a check which hovers at the limit is reported once.
        if self.window.count(AGREED) >= fewest and self.differed <= share / 2 * len(self.window):
            self.is_failing = False
            if self.accepted_at and self.accepted_at.date() < day and self._is_excused():
                self.accepted_at = None
        return False

    def _is_excused(self) -> bool:
        """Whether the operator's acceptance keeps this check from failing, until it passes on a later day.

        Checks against stored values are never excused: they skip the values from before the acceptance.
        """
        reads_stored_values = self.check.evidence is Evidence.TIME and self.check not in (STATUS, PAGE_PRICE)
        return self.accepted_at is not None and not reads_stored_values

    def _add(self, comparisons: Sequence[Comparison]) -> None:
        for _, key, mismatch in comparisons:
            if self.check.evidence is Evidence.ROUTE:
                # A sweep reports on its route only after all retries, so its latest report decides.
                self.window = []
            if mismatch is None:
                self.window.append(AGREED)
            elif str(key) not in self.window:
                # A retry is no new evidence.
                self.window.append(str(key))
                self.example = f"{key}: {mismatch}" if key else mismatch
        del self.window[:-WINDOW]

    def _fewest_to_fail(self) -> int:
        if self.check.evidence is Evidence.ROUTE:
            return 1
        if self.check.evidence is Evidence.TIME:
            return 10 if self.check == STATUS else 5
        return 3 if self.check.name == "sale" or AGREED not in self.window else 5
