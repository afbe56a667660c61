"""Every default, once. The environment overrides a STEAMSTORE_ setting, and `-s NAME=VALUE` overrides both.

docs/settings.md describes each of them.
"""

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
