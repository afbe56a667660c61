"""Decides what may be stored of each batch of findings, in a crawl and in a replay alike.

1. Each comparison goes to its check: those that came with the findings, and those with what is stored.
2. A field of a source with a failing check is taken out. The other fields and sources go on.
3. A value that differs from the stored one may be the first sign of a fault, so it is held. It is stored when
   its check has seen 100 more comparisons without failing, or when the run ends. If the check fails, it is
   dropped.

STEAMSTORE_GUARD_SHARE is the share of bad pages at which the `status` check fails. At 1 the guard is off.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from steamstore.errors import SteamstoreError
from steamstore.guard.checks import CheckState
from steamstore.guard.over_time import compare_with_stored
from steamstore.guard.withholding import listing_without, scan_without
from steamstore.items import (
    Check,
    Comparison,
    Evidence,
    Failure,
    Findings,
    PriceClaim,
    ProductKey,
    Scan,
    Status,
    Sweep,
)
from steamstore.steam.consistency import STATUS

HELD_BACK = "held back by the guard"


class GuardError(SteamstoreError):
    """Most pages that read well before no longer do, so reading more would waste requests."""


class HeldValue(NamedTuple):
    """A scan, or a sweep of one listing, whose field `check.field` is not stored yet."""

    check: Check
    key: ProductKey
    observation: Scan | Sweep

    def findings(self) -> Findings:
        seen = self.observation
        found = Findings(scans=[seen]) if isinstance(seen, Scan) else Findings(sweeps=[seen])
        found.language = seen.language
        return found


@dataclass(slots=True)
class Screened:
    findings: list[Findings] = field(default_factory=list)
    """What may be stored now of each of the batch's findings, in their order."""
    held: list[list[HeldValue]] = field(default_factory=list)
    """The values held back from each of them."""
    alarm: str | None = None
    """Why the worker should stop."""


class Guard:
    def __init__(self, status_share: float, states: Iterable[CheckState] = ()) -> None:
        self._status_share = status_share
        self.states = {state.check: state for state in states}
        self._failed_now: set[Check] = set()

    def judge(self, connection: Connection | None, batch: Sequence[Findings], day: date) -> list[Comparison]:
        """Step 1. Returns all the comparisons."""
        comparisons = [each for findings in batch for each in findings.comparisons]
        accepted = {check: state.accepted_at for check, state in self.states.items() if state.accepted_at}
        comparisons += compare_with_stored(connection, batch, accepted) if connection else ()
        own = [each for each in comparisons if each.check.evidence is not Evidence.SOURCES]
        self._failed_now = self._judge_each(own, day)
        # Where two sources differ and one of them fails by its own evidence, the other is not to blame.
        failed = {(check.source, check.field) for check in self._failed_now}
        between = [each for each in comparisons if each.check.evidence is Evidence.SOURCES]
        blamed = [each for each in between if each.mismatch and each.check[:2] in failed]
        explained = {(each.check.field, each.key) for each in blamed}
        between = blamed + [each for each in between if (each.check.field, each.key) not in explained]
        self._judge_each(between, day)
        return own + between

    def _judge_each(self, comparisons: list[Comparison], day: date) -> set[Check]:
        by_check = defaultdict(list)
        for comparison in comparisons:
            by_check[comparison.check].append(comparison)
        return {
            check
            for check, group in by_check.items()
            if self.states.setdefault(check, CheckState(check)).judge(group, day, self._status_share)
        }

    def screen(self, connection: Connection, batch: Sequence[Findings], day: date) -> Screened:
        """Steps 1 and 2, and the holding of step 3. The caller ends the holds. The batch is left as it is."""
        doubts: dict[tuple[str, ProductKey | None], list[Check]] = defaultdict(list)
        for check, key, mismatch in self.judge(connection, batch, day):
            if mismatch and check.evidence is Evidence.TIME and not self.is_decided(check, key):
                doubts[check.source, key].append(check)
        screened = Screened()
        for findings in batch:
            kept = Findings(
                discovered=findings.discovered,
                failures=list(findings.failures),
                tag_names=findings.tag_names,
                demand=findings.demand,
                language=findings.language,
            )
            held: list[HeldValue] = []
            for scan in findings.scans:
                self._screen_scan(scan, doubts.get((STATUS.source, scan.key), []), kept, held)
            for sweep in findings.sweeps:
                kept.sweeps.append(self._screen_sweep(sweep, doubts, held))
            screened.findings.append(kept)
            screened.held.append(held)
        if STATUS in self._failed_now:
            state = self.states[STATUS]
            screened.alarm = (
                f"{state.differed} of the last {len(state.window)} products that read well before now look "
                f"removed or unparseable ({state.example})"
            )
        return screened

    def failing_fields(self, source: str, country: str = "") -> set[str]:
        return {
            check.field
            for check, state in self.states.items()
            if state.is_failing and check.source == source and check.country in ("", country)
        }

    def has_failed(self, check: Check) -> bool:
        """Whether what was held for this check is to be dropped."""
        return check.field in self.failing_fields(check.source, check.country)

    def is_decided(self, check: Check, key: ProductKey | None) -> bool:
        """Whether a held value's wait is over: its check failed, or the product left the check's window."""
        # After an alarm, the next worker's pages wait for that worker's own verdict.
        has_failed = STATUS in self._failed_now if check == STATUS else self.has_failed(check)
        return has_failed or check not in self.states or str(key) not in self.states[check].window

    def _screen_scan(self, scan: Scan, doubts: list[Check], kept: Findings, held: list[HeldValue]) -> None:
        failing = self.failing_fields(STATUS.source)
        if scan.status is not Status.OK and (STATUS.field in failing or STATUS in doubts):
            is_held = STATUS in doubts
            held += [HeldValue(STATUS, scan.key, scan)] if is_held else []
            kept.failures.append(
                Failure(key=scan.key, day=scan.day, seen_at=scan.seen_at, reason=HELD_BACK, is_final=is_held)
            )
            return
        doubted = _by_field(doubts, failing)
        held += [
            HeldValue(check, scan.key, scan_without(scan, failing | (doubted.keys() - {name})))
            for name, check in doubted.items()
        ]
        kept.scans.append(scan_without(scan, failing | doubted.keys()))

    def _screen_sweep(
        self, sweep: Sweep, doubts: dict[tuple[str, ProductKey | None], list[Check]], held: list[HeldValue]
    ) -> Sweep:
        failing = self.failing_fields(sweep.source, sweep.country)
        if not (failing or doubts):
            return sweep
        listings = []
        for listing in sweep.listings:
            doubted = _by_field(doubts.get((sweep.source, listing.key), []), failing)
            if listing.price_claim in (PriceClaim.DOUBTFUL, PriceClaim.UNSTATED):
                # It changes no price, and another source must still be asked.
                doubted.pop("price", None)
            for name, check in doubted.items():
                if whole := listing_without(listing, failing | (doubted.keys() - {name})):
                    held.append(HeldValue(check, listing.key, replace(sweep, listings=[whole])))
            withheld = failing | doubted.keys()
            if rest := listing_without(listing, withheld) if withheld else listing:
                listings.append(rest)
        return replace(sweep, listings=listings)


def _by_field(doubts: Iterable[Check], failing: Collection[str]) -> dict[str, Check]:
    return {check.field: check for check in doubts if check.field not in failing}
