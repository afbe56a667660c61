"""Every default, once. The environment overrides a STEAMSTORE_ setting, and `-s NAME=VALUE` overrides both.

docs/settings.md describes each of them.
"""

import sys

from steamstore import __version__

STEAMSTORE_DATA_DIR = ""
STEAMSTORE_DATABASE_URL = ""
STEAMSTORE_REDIS_URL = ""
STEAMSTORE_RAVENDB_URL = ""
STEAMSTORE_RAVENDB_DATABASE = "steamstore"
STEAMSTORE_RAVENDB_CERTIFICATE = ""
STEAMSTORE_RAVENDB_CA = ""

STEAMSTORE_STORE_URL = "https://store.steampowered.com"
STEAMSTORE_API_URL = "https://api.steampowered.com"
STEAMSTORE_API_OBEY_ROBOTS = True
STEAMSTORE_COUNTRIES = "US"
STEAMSTORE_LANGUAGE = "english"
STEAMSTORE_ALLOWLIST = (
    "app,bundle,sub,dlc,search,tags,genre,category,developer,publisher,franchise,sale,specials,explore,"
    "demos,recommended,linux,macos"
)

STEAMSTORE_RATE = 0.6
STEAMSTORE_PAUSE_SECONDS = 60
STEAMSTORE_EGRESS = "default"
STEAMSTORE_LEASE_SECONDS = 60
STEAMSTORE_MAX_ATTEMPTS = 3
STEAMSTORE_RETRY_SECONDS = 2
STEAMSTORE_OUTAGE_SECONDS = 600
STEAMSTORE_GUARD_SHARE = 0.4
STEAMSTORE_TODAY = ""

STEAMSTORE_NOTIFY_URLS = ""
STEAMSTORE_TOKEN = ""
STEAMSTORE_ARCHIVE = False
STEAMSTORE_JOB_HOSTS = ""
STEAMSTORE_CLASSES_FILE = ""

BOT_NAME = "steamstore"
USER_AGENT = f"steamstore/{__version__} (catalogue and price history crawler; obeys robots.txt)"
ROBOTSTXT_OBEY = True
SPIDER_MODULES = ["steamstore.spiders"]
COMMANDS_MODULE = "steamstore.commands"
SCHEDULER = "steamstore.frontier.scheduler.DailyScheduler"
DUPEFILTER_CLASS = "steamstore.frontier.dupefilter.DailyDupeFilter"
SCHEDULER_QUEUE_CLASS = "steamstore.frontier.queue.LeasedQueue"
LOG_LEVEL = "INFO"
LOG_VERSIONS: list[str] = []

# Both of these execute code that is sent to them.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

TWISTED_REACTOR_ENABLED = False
ASYNCIO_EVENT_LOOP = None if sys.platform == "win32" else "uvloop.Loop"
DOWNLOAD_HANDLERS = {
    **dict.fromkeys(("http", "https"), "steamstore.worker.download.DownloadHandler"),
    **dict.fromkeys(("data", "file", "ftp", "s3")),
}
DOWNLOAD_VERIFY_CERTIFICATES = True
DOWNLOAD_TIMEOUT = 30
DOWNLOAD_MAXSIZE = 10 * 2**20
DOWNLOAD_WARNSIZE = 0
# The pace comes from the shared budget. Equal limits keep requests from bunching up behind it.
CONCURRENT_REQUESTS = CONCURRENT_REQUESTS_PER_DOMAIN = 32
# A response yields one item, and Scrapy starts this many tasks for each.
CONCURRENT_ITEMS = 1
DOWNLOADER_STATS = False
STATS_CLASS = "steamstore.worker.tuning.PlainStats"
WARN_ON_GENERATOR_RETURN_VALUE = False

# The spiders decide on redirects, cookies, retries and error statuses themselves.
DOWNLOADER_MIDDLEWARES = {
    **{
        f"scrapy.downloadermiddlewares.{name}Middleware": None
        for name in (
            *("offsite.Offsite", "robotstxt.RobotsTxt", "httpauth.HttpAuth", "retry.Retry"),
            *("redirect.MetaRefresh", "redirect.Redirect", "cookies.Cookies", "httpcache.HttpCache"),
        )
    },
    "steamstore.middlewares.url_policy.UrlPolicyMiddleware": 40,
    "steamstore.middlewares.archive.ArchiveMiddleware": 50,
    "steamstore.middlewares.robots.RobotsMiddleware": 100,
    "steamstore.middlewares.outage.StoreOutageMiddleware": 550,
    "steamstore.middlewares.pace.PaceMiddleware": 570,
    "steamstore.middlewares.budget.BudgetMiddleware": 580,
    "steamstore.middlewares.counts.CountsMiddleware": 850,
}
SPIDER_MIDDLEWARES = {
    f"scrapy.spidermiddlewares.{name}Middleware": None
    for name in (
        *("start.StartSpider", "httperror.HttpError", "referer.Referer"),
        *("urllength.UrlLength", "depth.Depth", "metacopy.MetaCopyDetection"),
    )
}
ITEM_PIPELINES = {
    "steamstore.pipelines.sql.SqlPipeline": 100,
    "steamstore.pipelines.documents.DocumentPipeline": 200,
}
EXTENSIONS = {
    "scrapy.extensions.telnet.TelnetConsole": None,
    "scrapy.extensions.remote_control.RemoteControl": None,
    "steamstore.extensions.heartbeat.Heartbeat": 0,
    "steamstore.extensions.alerts.AlertDelivery": 0,
}
