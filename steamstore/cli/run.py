"""The commands that crawl: `run` does the whole day's work, and `crawl` runs one spider."""

import asyncio
import os
import signal
from contextlib import closing
from datetime import timedelta
from types import FrameType
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from scrapy.cmdline import execute
from scrapy.utils.log import configure_logging

from steamstore.config import Config, demo_overrides
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.storage.database import Database
from steamstore.storage.progress import scan_counts
from steamstore.text import printable

if TYPE_CHECKING:
    from steamstore.operations.daily.run import DailyRun

INTERRUPTED = 130
_ENDINGS = {
    None: "Done for today.",
    "interrupted": "Stopped. Run it again to resume.",
    "limit": "Reached the limit. Run it again to go on.",
    "day_ended": "The day has ended. The next run begins with what is left.",
    "early": "Steam's prices have only just turned. Run it again from 11:05 in Los Angeles.",
    "incomplete": "Finished all that the store answers.",
    "failed": "A sweep has failed. Run it again to retry.",
}


def run(
    demo: Annotated[
        bool, typer.Option("--demo", help="Crawl an offline store of invented products.")
    ] = False,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Make at most N requests.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", "-s", metavar="NAME=VALUE", help="Set one of Scrapy's or steamstore's settings."
        ),
    ] = None,
) -> None:
    """Do the day's work: sales, the catalogue, prices, then pages. Ctrl-C stops it, and it resumes."""
    # Imported here so that `crawl`, which starts each worker, loads neither the demo nor the display.

    from steamstore.cli.demo import run_demo
    from steamstore.cli.progress import ProgressDisplay
    from steamstore.commands.checks import check_scrapy_settings
    from steamstore.commands.tuning import tune_process
    from steamstore.operations.daily.crawls import project_settings
    from steamstore.operations.daily.run import DailyRun
    from steamstore.operations.runs.recording import recorded_run

    overrides = _read_settings(settings or [])
    if demo:
        overrides = demo_overrides() | overrides | _fixed_demo_settings()
    config, scrapy_settings = Config.load(overrides), project_settings(overrides)
    check_scrapy_settings(scrapy_settings)
    wants_log = bool(overrides.keys() & {"LOG_LEVEL", "LOG_FILE"})
    if wants_log:
        overrides["LOG_LEVEL"] = scrapy_settings["LOG_LEVEL"]
        configure_logging(scrapy_settings)
    tune_process(scrapy_settings["LOG_LEVEL"] if wants_log else "WARNING")
    console = Console()
    daily = DailyRun(display := ProgressDisplay(console))
    with recorded_run(config, "run") as record:
        record.stats = daily.stats_so_far
        _stop_on_signals(daily)
        with display, asyncio.Runner() as runner:
            runner.run(
                run_demo(daily, display, limit, overrides) if demo else daily.run(overrides, limit=limit)
            )
        record.ending, record.remark = daily.ending, _what_is_left(daily)
        for line in _summary(daily, config, " --demo" if demo else ""):
            console.print(printable(line), markup=False, highlight=False, soft_wrap=True)
        if daily.failure:
            raise daily.failure
    if daily.ending == "interrupted":
        raise typer.Exit(INTERRUPTED)


def crawl(
    arguments: Annotated[list[str], typer.Argument(metavar="SPIDER [-a NAME=VALUE] [-s SETTING=VALUE]")],
) -> None:
    """Run one spider, such as store, apps, catalog, prices, audit or jobs. Takes Scrapy's options."""

    os.environ["SCRAPY_SETTINGS_MODULE"] = "steamstore.settings"
    execute(["steamstore", "crawl", *arguments])


def _read_settings(pairs: list[str]) -> dict[str, str]:
    if not all(name and equals for name, equals, _ in (pair.partition("=") for pair in pairs)):
        # The value is not echoed, as it may be a password.
        raise InputError("-s takes NAME=VALUE, as in -s STEAMSTORE_COUNTRIES=US,DE")
    return dict(pair.split("=", 1) for pair in pairs)


def _fixed_demo_settings() -> dict[str, str]:
    """The demo's settings that `-s` cannot override, because they keep it away from real servers."""
    chosen = ("STEAMSTORE_DATA_DIR", "STEAMSTORE_COUNTRIES")
    return {name: value for name, value in demo_overrides().items() if name not in chosen}


def _stop_on_signals(daily: "DailyRun") -> None:
    def stop(number: int, _: FrameType | None) -> None:
        # A second signal ends the process at once. Its leases then lapse, and nothing is lost.
        signal.signal(number, signal.SIG_DFL)
        daily.interrupt()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)


def _what_is_left(daily: "DailyRun") -> str | None:
    parts = [f"{count:,} {name}{'' if count == 1 else 's'}" for name, count in daily.left.items()]
    return f"Still due: {', '.join(parts)}." if parts else None


def _summary(daily: "DailyRun", config: Config, flag: str) -> list[str]:
    day = config.clock.today() - timedelta(days=daily.ending == "day_ended")
    with closing(Database.open(config.database_url)) as database:
        counts = {kind: database.read(scan_counts, kind, day) for kind in Kind}
    scans = sum(count for name, count in daily.stats.items() if name.startswith("scans/"))
    return [
        " ".join(filter(None, (_ENDINGS[daily.ending], _what_is_left(daily)))),
        f"This run: {scans:,} pages scanned, {daily.stats['products/registered']:,} new products, "
        f"{daily.stats['prices/changed']:,} new prices.",
        *(
            f"  {kind + 's':<8}{each.total:>9,} known, {each.done:,} scanned today, {each.due:,} due, "
            f"{each.failed:,} failed, {each.inactive:,} inactive"
            for kind, each in counts.items()
        ),
        f"The data is in {database.name.removeprefix('sqlite:///')}",
        f"Look at it with `steamstore serve{flag}` or `steamstore deals{flag}`.",
    ]
