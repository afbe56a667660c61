"""Days of real `steamstore run` processes against the sandbox, with faults drawn at random."""

import signal
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random
from subprocess import TimeoutExpired

from steamstore.sandbox import Reply, faults
from tests.simulation.ledger import Ledger
from tests.support.waiting import wait_until

COUNTRIES = ("US", "DE", "JP")
LEASE_SECONDS = 2
SETTINGS = {
    "COUNTRIES": ",".join(COUNTRIES),
    "LEASE_SECONDS": LEASE_SECONDS,
    "OUTAGE_SECONDS": 3,
    "PAUSE_SECONDS": 0.1,
    "RETRY_SECONDS": 0.01,
}
BAD_REPLIES = {
    "outage": Reply(503),
    "hang-up": faults.dropped(),
    "refusal": faults.too_many_requests(),
    "maintenance": faults.maintenance(),
    "truncated": faults.truncated(),
    "empty": faults.with_entries(lambda entries: []),
    "short": faults.with_entries(lambda entries: entries[::2]),
    "reordered": faults.with_entries(lambda entries: entries[::-1]),
}
PRICE_FORMATS = ("whole units", "no prices", "renamed struck price in rows", "renamed sale on pages")
FAULTS = (*BAD_REPLIES, *PRICE_FORMATS, "kill", "sleep", "limit", "fast clock", "slow clock")
FAULTS_A_DAY = 4


class Simulation:
    """The seed fixes prices, sources and faults. The order of the crawler's requests may still vary."""

    def __init__(self, site, steamstore, seed, fault_names=FAULTS):
        self.site, self.sandbox, self._steamstore = site, site.sandbox, steamstore
        self.ledger = Ledger(self.sandbox, COUNTRIES)
        self.diary = []
        self._dice, self._fault_names, self._undrawn = Random(seed), fault_names, []
        self._planned, self._request_numbers = [], count(1)
        self._changed_formats = []
        self.sandbox.override("/", self._answer)

    def faulty_day(self):
        drawn = [self._draw_fault() for _ in range(FAULTS_A_DAY)]
        settings = self._begin_day(drawn)
        for name in drawn:
            if name in BAD_REPLIES:
                first, length = self._dice.randrange(1, 20), self._dice.choice((1, 2, 5, 40))
                # The crawler's pause doubles with each refusal, so a long row of them takes hours.
                length = min(length, 5) if name == "refusal" else length
                self._on_requests(range(first, first + length), BAD_REPLIES[name])
                self.diary.append(f"  {name} for {length} from request {first}")
            elif name in PRICE_FORMATS:
                self._changed_formats.append(faults.changed_format(name))
        if "fast clock" in drawn or "slow clock" in drawn:
            error = timedelta(400 if "fast clock" in drawn else -400)
            self._finish(self._start(**settings | {"TODAY": self.sandbox.today + error}))
        limit = ["--limit", self._dice.randrange(1, 20)] if "limit" in drawn else []
        if "kill" in drawn and (victim := self._start_and_signal(signal.SIGKILL, settings)):
            victim.wait()
        if "sleep" in drawn:
            self._run_past_a_sleeper(limit, settings)
        elif "kill" not in drawn or self._dice.random() < 0.5:
            self._finish(self._start(*limit, **settings))

    def clean_day(self):
        run = self._start(**self._begin_day([]))
        assert self._finish(run) == 0, run.output()

    def _draw_fault(self):
        """Every fault is drawn once before any is drawn again."""
        self._undrawn = self._undrawn or self._dice.sample(self._fault_names, len(self._fault_names))
        return self._undrawn.pop()

    def _begin_day(self, drawn):
        _wait_out_midnight()
        self._planned, self._changed_formats = [], []
        self.site.next_day()
        self._change_prices()
        source = self._dice.choice(("store", "store", "api"))
        self.diary.append(f"{self.sandbox.today}, source {source}: {', '.join(drawn) or 'no fault'}")
        return self.site.env | SETTINGS | {"API_OBEY_ROBOTS": source == "store"}

    def _change_prices(self):
        """On top of the sandbox's own calendar, and to amounts that no other day or product has."""
        paid = [product for product in self.sandbox.products.values() if product.is_app and product.price]
        for app in self._dice.sample(paid, len(paid) // 4):
            percent = self._dice.choice((0, 0, 30, 75))
            ends = self.sandbox.today + timedelta(self._dice.randrange(1, 6))
            app.fix_price(self._dice.randrange(300, 9000), percent_off=percent, ends=ends)
        self.ledger.record()

    def _on_requests(self, numbers, answer):
        """Gives `answer` to the requests with those numbers, counted from now."""
        self._planned.insert(0, ({len(self.sandbox.requests) + number for number in numbers}, answer))

    def _answer(self, request):
        number = next(self._request_numbers)
        changed = next(
            (each for start, each in self._changed_formats if request.path.startswith(start)), None
        )
        answer = next((answer for numbers, answer in self._planned if number in numbers), changed)
        return answer(request) if callable(answer) else answer

    def _start(self, *arguments, **settings):
        return self._steamstore.start("run", *arguments, **settings)

    def _finish(self, run):
        code = run.wait(timeout=180)
        self.diary.append(f"  exit {code}")
        assert code in {0, 1}, run.output()
        assert "Traceback" not in run.output(), run.output()
        return code

    def _start_and_signal(self, number, settings):
        """Signals a run just as the store answers it. Returns None if the run ended before that."""
        place, started, signalled = self._dice.randrange(2, 16), threading.Event(), threading.Event()

        def send(request):
            started.wait()
            reply = request.usual_reply()
            run.send_signal(number)
            signalled.set()
            return reply

        self._on_requests([place], send)
        run = self._start(**settings)
        started.set()
        wait_until(lambda: signalled.is_set() or run.poll() is not None, timeout=180)
        self._planned.pop(0)
        self.diary.append(
            f"  {number.name} at request {place}{'' if signalled.is_set() else ', never reached'}"
        )
        return run if signalled.is_set() else None

    def _run_past_a_sleeper(self, limit, settings):
        """One run sleeps past its leases, while prices change and another run does its work."""
        sleeper = self._start_and_signal(signal.SIGSTOP, settings)
        time.sleep(LEASE_SECONDS)
        self._change_prices()
        other = self._start(*limit, **settings)
        # The other may be waiting for something that the sleeper holds, such as SQLite's lock.
        with suppress(TimeoutExpired):
            other.wait(timeout=10)
        if sleeper:
            sleeper.send_signal(signal.SIGCONT)
            self._finish(sleeper)
        self._finish(other)


def _wait_out_midnight():
    """The crawler's date turns at the real midnight, which must not fall within a simulated day."""
    wait_until(lambda: datetime.now(UTC).strftime("%H:%M") < "23:58", timeout=150)
