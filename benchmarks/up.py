"""The memory of `steamstore up` itself over a month of days, with the dashboard in use on each."""

import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil

from benchmarks.harness import clean_environment, show, size
from steamstore.sandbox import Sandbox
from tests.support.shifted_up import ShiftedUp

DAYS = size(30, tiny=2)
APPS = size(40, tiny=5)
FIRST_EVENING = datetime(2026, 3, 2, 19)
PAGES = ("/", "/deals", "/changes", "/crawl", "/metrics")


def main():
    megabytes = []
    with tempfile.TemporaryDirectory() as name, Sandbox(apps=APPS, plain=True, two_hosts=True) as store:
        folder = Path(name)
        environment = clean_environment(DATA_DIR=folder, STORE_URL=store.url, API_URL=store.api_url, RATE=0)
        up = ShiftedUp(folder, store, environment, FIRST_EVENING)
        try:
            for moment in (FIRST_EVENING + timedelta(days=day) for day in range(DAYS)):
                up.finish_day(moment)
                up.wait_for((folder / f"backups/steamstore-{moment.date()}.zip").exists)
                for page in PAGES:
                    build_opener(ProxyHandler({})).open(up.url + page).close()
                megabytes.append(psutil.Process(up.process.pid).memory_info().rss / 2**20)
        finally:
            up.close()
    first, last = megabytes[0], megabytes[-1]
    header = ("MB after one day", f"MB after {DAYS} days", "Ratio")
    show("The memory of `steamstore up`", header, [(first, last, last / first)])
