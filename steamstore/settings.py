"""Scrapy's settings. The environment overrides a STEAMSTORE_ setting, and `-s NAME=VALUE` overrides both."""

from steamstore.config import DEFAULTS, Config

# The STEAMSTORE_ settings are declared in config.py, and described in docs/settings.md.
globals().update(DEFAULTS)

BOT_NAME = "steamstore"
USER_AGENT = Config.user_agent
ROBOTSTXT_OBEY = True
SPIDER_MODULES = ["steamstore.spiders"]
NEWSPIDER_MODULE = "steamstore.spiders"
COMMANDS_MODULE = "steamstore.commands"
ADDONS = {"steamstore.extensions.addon.Addon": 0}
SCHEDULER = "steamstore.worker.scheduler.DailyScheduler"
DUPEFILTER_CLASS = "steamstore.frontier.dupefilter.DailyDupeFilter"
SCHEDULER_QUEUE_CLASS = "steamstore.frontier.queue.LeasedQueue"
LOG_LEVEL = "INFO"
LOG_VERSIONS: list[str] = []
# `scrapy fetch`, `parse` and `shell` set this: no work is taken, and nothing is stored.
INSPECTING = False
# `steamstore run` sets this: the guard judges all its spiders together.
PART_OF_DAILY_RUN = False

# Both of these execute code that is sent to them.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

TWISTED_REACTOR_ENABLED = False
ASYNCIO_EVENT_LOOP: str | None = None
DOWNLOAD_HANDLERS = dict.fromkeys(("http", "https"), "steamstore.worker.download.DownloadHandler")
DOWNLOAD_VERIFY_CERTIFICATES = True
DOWNLOAD_TIMEOUT = 30
DOWNLOAD_MAXSIZE = 10 * 2**20
DOWNLOAD_WARNSIZE = 0
# The pace comes from the shared budget. Equal limits keep requests from bunching up behind it.
CONCURRENT_REQUESTS = CONCURRENT_REQUESTS_PER_DOMAIN = 32
# A response's items pass one at a time, so that a sweep's listings come before the result that stores them.
CONCURRENT_ITEMS = 1
WARN_ON_GENERATOR_RETURN_VALUE = False
# A refusal or a fault is worth asking about again.
HTTPCACHE_IGNORE_HTTP_CODES = [403, 408, 429, 500, 502, 503, 504]

DOWNLOADER_MIDDLEWARES = {
    "steamstore.middlewares.url_policy.UrlPolicyMiddleware": 40,
    "steamstore.middlewares.archive.ArchiveMiddleware": 50,
    "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
    "steamstore.middlewares.robots.RobotsMiddleware": 100,
    # These come after the HTTP cache at 900, so that a cached page costs no budget. They read decoded bodies.
    "steamstore.middlewares.outage.StoreOutageMiddleware": 910,
    "steamstore.middlewares.pace.PaceMiddleware": 920,
    "steamstore.middlewares.budget.BudgetMiddleware": 930,
    "steamstore.middlewares.api_cap.ApiCapMiddleware": 935,
    "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": 940,
    "steamstore.middlewares.counts.CountsMiddleware": 950,
}
SPIDER_MIDDLEWARES: dict[str, int | None] = {}
ITEM_PROCESSOR = "steamstore.pipelines.sql.ItemProcessor"
ITEM_PIPELINES = {
    "steamstore.pipelines.sql.SqlPipeline": 100,
    "steamstore.pipelines.documents.DocumentPipeline": 200,
}
FEED_EXPORTERS = {"csv": "steamstore.pipelines.csv_export.ProductCsvExporter"}
EXTENSIONS = {
    "scrapy.extensions.telnet.TelnetConsole": None,
    "scrapy.extensions.remote_control.RemoteControl": None,
    "steamstore.extensions.heartbeat.Heartbeat": 0,
    "steamstore.extensions.alerts.AlertDelivery": 0,
}

# A WorkerSpider decides on redirects, cookies, retries and error statuses itself. A plain spider keeps these.
OFF_FOR_WORKERS = {
    "DOWNLOADER_MIDDLEWARES_BASE": [
        f"scrapy.downloadermiddlewares.{name}"
        for name in (
            *("offsite.OffsiteMiddleware", "httpauth.HttpAuthMiddleware", "retry.RetryMiddleware"),
            *("redirect.MetaRefreshMiddleware", "redirect.RedirectMiddleware", "cookies.CookiesMiddleware"),
            "stats.DownloaderStats",
        )
    ],
    "SPIDER_MIDDLEWARES_BASE": [
        f"scrapy.spidermiddlewares.{name}Middleware"
        for name in (
            *("start.StartSpider", "httperror.HttpError", "referer.Referer"),
            *("urllength.UrlLength", "depth.Depth", "metacopy.MetaCopyDetection"),
        )
    ],
    "DOWNLOAD_HANDLERS_BASE": ["data", "file", "ftp", "s3"],
}
