"""What reserving one batch costs as the table grows, and as other workers hold more of it."""

import time
from contextlib import closing
from datetime import date, timedelta
from statistics import median

from scrapy.crawler import Crawler
from scrapy.settings import Settings

from benchmarks.harness import Workplace, show, size, workplace
from steamstore.frontier.reservations import Reservations
from steamstore.items import Kind
from steamstore.spiders.apps import AppsSpider
from steamstore.storage.bulk import insert_rows
from steamstore.storage.database import Database
from steamstore.storage.schema.products import apps

DAY = date(2026, 3, 2)
SIZES = size((10_000, 1_000_000), tiny=(300, 600))
HELD_BY_OTHERS = size(5000, tiny=100)


def scanner(place: Workplace, database: Database) -> AppsSpider:
    settings = Settings()
    settings.setmodule("steamstore.settings", priority="project")
    ours = {"DATA_DIR": place.folder, "REDIS_URL": place.redis_url, "RATE": 0, "TODAY": DAY}
    settings.setdict({f"STEAMSTORE_{name}": value for name, value in ours.items()}, priority="cmdline")
    spider = AppsSpider.from_crawler(Crawler(AppsSpider, settings))
    spider.worker.database = database
    spider.prepare()
    return spider


def batch_times(spider: AppsSpider) -> list[float]:
    times = []
    # As many batches as the smallest table has free rows for.
    for _ in range((min(SIZES) - HELD_BY_OTHERS) // spider.worker.room()):
        began = time.perf_counter()
        requests = list(spider.start_requests())
        times.append(1000 * (time.perf_counter() - began))
        assert requests
        spider.worker.workload.held.clear()
        spider.worker.workload.downloading.clear()
    return times


def main() -> None:
    rows = []
    for count in SIZES:
        with workplace() as place, closing(Database.open(f"sqlite:///{place.folder}/rows.db")) as database:
            stale = [(rank, DAY - timedelta(1 + rank % 5)) for rank in range(1, count + 1)]
            database.write(insert_rows, apps, stale, ("id", "last_scanned_on"))
            batch_times(scanner(place, database))
            for held in (0, HELD_BY_OTHERS):
                place.redis.flushall()
                stalest = [rank for rank, _ in sorted(stale, key=lambda row: row[::-1])[:held]]
                Reservations(place.redis, Kind.APP, DAY, worker="others", seconds=600).reserve(stalest, held)
                times = batch_times(scanner(place, database))
                rows.append((f"{count:,}", f"{held:,}", median(times), times[0]))
    header = ("Rows", "Reserved by others", "ms a batch", "ms for a pass's first", "Ratio to the first line")
    show("Reserving a batch", header, [(*row, row[2] / rows[0][2]) for row in rows])
