"""`steamstore run`: the day's whole job."""

import asyncio
import signal
from contextlib import closing
from datetime import timedelta
from types import FrameType
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from steamstore.cli.demo_data import demo_overrides
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.storage.database import Database
from steamstore.storage.progress import scan_counts
from steamstore.text import printable

if TYPE_CHECKING:
    from steamstore.daily.job import DailyJob

INTERRUPTED = 130
_ENDINGS = {
    None: "Done for today.",
    "interrupted": "Stopped. Run it again to resume.",
    "limit": "Reached the limit. Run it again to go on.",
    "day_ended": "The day has ended. The next run begins with what is left.",
}


def run(
    demo: Annotated[
        bool, typer.Option("--demo", help="Crawl an offline store of invented products.")
    ] = False,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Make at most N requests.")] = None,
) -> None:
    """Do the day's job: the catalogue, prices, then pages. Ctrl-C stops it, and it resumes."""
    config = Config.load(demo_overrides() if demo else None)
    # Scrapy takes a second to import, which `steamstore --help` need not wait for.
    from scrapy.utils.reactor import set_asyncio_event_loop

    from steamstore.cli.demo import run_demo
    from steamstore.cli.progress import ProgressDisplay
    from steamstore.daily.job import DailyJob
    from steamstore.settings import ASYNCIO_EVENT_LOOP
    from steamstore.worker.tuning import tune_process

    console = Console()
    tune_process("WARNING")
    with (
        ProgressDisplay(console) as display,
        asyncio.Runner(loop_factory=lambda: set_asyncio_event_loop(ASYNCIO_EVENT_LOOP)) as runner,
    ):
        job = DailyJob(display)
        _stop_on_signals(job)
        runner.run(run_demo(job, display, limit) if demo else job.run({}, limit=limit))
    for line in _summary(job, config, " --demo" if demo else ""):
        console.print(printable(line), markup=False, highlight=False, soft_wrap=True)
    if job.ending == "interrupted":
        raise typer.Exit(INTERRUPTED)


def _stop_on_signals(job: "DailyJob") -> None:
    def stop(number: int, _: FrameType | None) -> None:
        # A second one ends the process at once. Its leases then lapse, and nothing is lost.
        signal.signal(number, signal.SIG_DFL)
        job.interrupt()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)


def _summary(job: "DailyJob", config: Config, flag: str) -> list[str]:
    day = config.clock.today() - timedelta(days=job.ending == "day_ended")
    with closing(Database.open(config.database_url)) as database:
        counts = {kind: database.read(scan_counts, kind, day) for kind in Kind}
    scans = sum(count for name, count in job.stats.items() if name.startswith("scans/"))
    return [
        _ENDINGS[job.ending],
        f"This run: {scans:,} pages scanned, {job.stats['products/registered']:,} new products, "
        f"{job.stats['prices/changed']:,} new prices.",
        *(
            f"  {kind + 's':<8}{each.total:>9,} known, {each.done:,} scanned today, {each.due:,} due, "
            f"{each.failed:,} failed, {each.inactive:,} inactive"
            for kind, each in counts.items()
        ),
        f"The data is in {database.name.removeprefix('sqlite:///')}",
        f"Look at it with `steamstore serve{flag}` or `steamstore deals{flag}`.",
    ]
