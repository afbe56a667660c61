"""`steamstore run --demo`: the real spiders, on the sandbox store, over some weeks of simulated days."""

from collections.abc import Mapping
from contextlib import closing
from datetime import date, timedelta

from steamstore.catalogue.search import Filters
from steamstore.cli.progress import ProgressDisplay
from steamstore.config import Config, demo_overrides
from steamstore.operations.daily.crawls import CATALOGUE, DEMAND, PAGES, PRICES, RATES, Step
from steamstore.operations.daily.run import DailyRun
from steamstore.sandbox import Sandbox
from steamstore.storage.database import Database
from steamstore.storage.progress import crawled_days
from steamstore.watching.follows import add_follow, list_follows

# Every third day for six weeks, and then daily: enough for a chart, and quick.
DAYS_AGO = (*range(42, 2, -3), 2, 1)
DAYS_AGO_WITH_PAGES = (42, 15)
DAYS_AGO_WITH_DEMAND = (15, 9, 6, 3, 1)
# A history has 30 days of reviews, so these two cover all of the demo's sales.
DAYS_AGO_WITH_HISTORIES = (15, 1)
FOLLOWED = {
    "Well rated, at their lowest": Filters(min_rating=80, at_lowest=True),
    "Half-price strategy": Filters(tags=("Strategy",), min_discount=50),
}
_SWEEPS = (CATALOGUE.given(part="main"), PRICES)


async def run_demo(
    job: DailyRun, display: ProgressDisplay, limit: int | None, settings: Mapping[str, str] | None = None
) -> None:
    settings = settings or demo_overrides()
    config = Config.load(settings)
    today = config.clock.today()
    with Sandbox(today=today, two_hosts=True) as sandbox:
        overrides = {
            **settings,
            "STEAMSTORE_STORE_URL": sandbox.url,
            "STEAMSTORE_API_URL": sandbox.api_url,
            "STEAMSTORE_RATE": 0,
            "HTTPPROXY_ENABLED": False,
            # The sandbox has no TLS, and each of some seventy crawls would load the root certificates.
            "DOWNLOAD_VERIFY_CERTIFICATES": False,
        }
        past = _days_to_simulate(config, today) if limit is None else []
        for done, day in enumerate(past):
            display.history(done, len(past))
            sandbox.today = day
            steps = (*_SWEEPS, PAGES[0], PRICES) if (today - day).days in DAYS_AGO_WITH_PAGES else _SWEEPS
            # The sandbox never changes its format, so only today's run needs the guard.
            then = {**overrides, "STEAMSTORE_TODAY": day.isoformat(), "STEAMSTORE_GUARD_SHARE": 1}
            await job.run(then, steps=(*steps, RATES))
            if (today - day).days in DAYS_AGO_WITH_DEMAND:
                # This ignores only the sandbox's own robots.txt.
                await job.run({**then, "STEAMSTORE_API_OBEY_ROBOTS": False}, steps=_demand(sandbox, today))
        if past:
            display.history(len(past), len(past))
            job.stats.clear()
        if len(past) == len(DAYS_AGO):
            _follow_examples(Config.load({**settings, "STEAMSTORE_TODAY": past[-1].isoformat()}))
        sandbox.today = today
        await job.run({**overrides, "STEAMSTORE_TODAY": today.isoformat()}, limit=limit)


def _demand(sandbox: Sandbox, today: date) -> tuple[Step, ...]:
    """Players and charts each time, every game's history on two days, and the newest reviews on the last."""
    days_ago = (today - sandbox.today).days
    games = ",".join(str(each.key.id) for each in sandbox.products.values() if each.type == "game")
    histories = (
        [DEMAND.given(ids=games, skip="players,reviews")] if days_ago in DAYS_AGO_WITH_HISTORIES else []
    )
    return *histories, DEMAND.given(skip="histogram,reviews") if days_ago > 1 else DEMAND


def _follow_examples(config: Config) -> None:
    with closing(Database.open(config.database_url)) as database:
        if not database.read(list_follows, config):
            for name, filters in FOLLOWED.items():
                database.write(add_follow, config, name, filters)


def _days_to_simulate(config: Config, today: date) -> list[date]:
    with closing(Database.open(config.database_url)) as database:
        last = max(database.read(crawled_days, "catalog"), default=date.min)
    return [day for day in (today - timedelta(days) for days in DAYS_AGO) if day > last]
