"""`steamstore demand`."""

import asyncio
from dataclasses import asdict
from typing import Annotated

import typer

from steamstore.catalogue.demand import CHART_NAMES, POWERED_BY_STEAM, AppDemand, demand_of
from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.review_texts import find_reviews
from steamstore.cli.data_options import AsJson, Data, Demo, open_data
from steamstore.cli.printing import day, minute, note, print_json, print_line, print_table
from steamstore.errors import InputError, SteamstoreError
from steamstore.items import Kind, ProductKey, Review
from steamstore.operations.runs.data_origin import claim_database
from steamstore.steam.addresses import read_reference

REVIEWS_SHOWN = 5
PLAYER_COUNTS_SHOWN = 7
EXCERPT_LENGTH = 200


def demand(
    products: Annotated[
        list[str], typer.Argument(metavar="APP...", help="Ids such as 620, or store addresses.")
    ],
    reviews: Annotated[
        bool, typer.Option("--reviews", help="Download every review, and not only the newest 100.")
    ] = False,
    fetch: Annotated[bool, typer.Option(help="Ask Steam first, or show only what is stored.")] = True,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Make at most N requests.")] = None,
    as_json: AsJson = False,
    demo: Demo = False,
) -> None:
    """Fetch and show how much apps are wanted: reviews by month, ranks, players and review texts."""
    keys = list(dict.fromkeys(map(read_reference, products)))
    if other := next((key for key in keys if key.kind is not Kind.APP), None):
        raise InputError(f"{other} is not an app, and only apps have reviews and players")
    with open_data(demo) as data:
        faults = []
        # The demo's store is gone once it has run, and its apps are not Steam's.
        if fetch and not demo:
            data.database.write(claim_database, data.config)
            faults = _fetch(keys, reviews=reviews, limit=limit)
        _show(data, keys, as_json=as_json)
    if faults:
        raise SteamstoreError("; ".join(faults))


def _fetch(keys: list[ProductKey], *, reviews: bool, limit: int | None) -> list[str]:
    """Returns what went wrong."""
    # Scrapy takes a second to import, which showing need not wait for.
    from rich.console import Console
    from scrapy.crawler import Crawler

    from steamstore.cli.progress import ProgressDisplay
    from steamstore.operations.daily.crawls import DEMAND, project_settings
    from steamstore.spiders.demand.spider import DemandSpider

    crawler = Crawler(DemandSpider, project_settings({}))
    ids = ",".join(str(key.id) for key in keys)

    async def crawl() -> None:
        with ProgressDisplay(Console(stderr=True)) as display:
            display.began(DEMAND, crawler)
            await crawler.crawl_async(ids=ids, reviews="all" if reviews else "newest", limit=limit)
            display.ended(DEMAND, crawler)

    asyncio.run(crawl())
    spider = crawler.spider
    assert isinstance(spider, DemandSpider)
    if spider.error:
        raise spider.error
    if not spider.worker.quota.left:
        note("Reached the limit. Run it again to go on.")
    if ban := spider.forbidden.pop("players", None):
        note(f"Player counts are off: {ban}.")
    for source, app_id in sorted(spider.unknown_apps):
        if source not in spider.faults:
            note(f"Steam has no {source} for app {app_id}.")
    unfetched = spider.faults | spider.forbidden
    return [f"cannot fetch {source}: {reason}" for source, reason in sorted(unfetched.items())]


def _show(data: Data, keys: list[ProductKey], *, as_json: bool) -> None:
    known = data.database.read(load_summaries, data.config, keys, None)
    records = []
    for key in keys:
        found, title = data.database.read(demand_of, key.id), known[key].title if key in known else None
        newest = data.database.read(find_reviews, key.id, per_page=REVIEWS_SHOWN).items
        records.append({"title": title, **asdict(found), "newest_reviews": newest})
        if not as_json:
            if key != keys[0]:
                print_line()
            _print(f"{title} ({key})" if title else str(key), found, newest)
    if as_json:
        print_json({"items": records})


def _print(heading: str, found: AppDemand, newest: list[Review]) -> None:
    print_line(heading)
    if found.is_empty:
        print_line("Nothing is known of its demand.")
    months = (
        (f"{each.month:%Y-%m}", each.up + each.down, each.up, each.down) for each in found.review_months
    )
    print_table(("Month", "Reviews", "Positive", "Negative"), months, "Reviews by month")
    latest = {(each.chart, each.country): each for each in found.ranks}.values()
    ranks = ((CHART_NAMES[each.chart], each.country, each.rank, each.day) for each in latest)
    print_table(("Chart", "Country", "Rank", "When"), ranks, "Latest ranks")
    players = ((minute(each.seen_at), each.players) for each in found.players[-PLAYER_COUNTS_SHOWN:])
    print_table(("When", "Players"), players, "Players")
    texts = (
        (
            day(each.written_at),
            "yes" if each.is_positive else "no",
            " ".join(each.text.split())[:EXCERPT_LENGTH],
        )
        for each in newest
    )
    print_table(
        ("When", "Recommended", "Review"), texts, f"The newest of {found.review_text_count:,} stored reviews"
    )
    if found.players or newest:
        print_line(f"Powered by Steam: {POWERED_BY_STEAM}")
