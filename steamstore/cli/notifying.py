"""What `watch` and `follow` share."""

from collections.abc import Iterable

from steamstore.cli.data_options import Data
from steamstore.cli.printing import note
from steamstore.storage.watches import country_warning


def warn_of_silence(data: Data, countries: Iterable[str]) -> None:
    """Say what would keep a notification from coming."""
    if warning := country_warning(data.config, countries):
        note(warning)
    if not (data.config.notify_urls or data.is_demo):
        note("To be notified, set STEAMSTORE_NOTIFY_URLS where the crawl runs.")
