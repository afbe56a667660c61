"""The settings and the Redis of one worker."""

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from steamstore.config import DEFAULTS, Config
from steamstore.frontier.connection import Server
from steamstore.services.embedded_redis import EmbeddedRedis


def config_from(settings: BaseSettings) -> Config:
    """What is set for this run comes before the environment, and the defaults come after it."""
    project = SETTINGS_PRIORITIES["project"]
    given = {
        name: settings[name]
        for name, default in DEFAULTS.items()
        if (settings.getpriority(name) or 0) > project or settings.get(name, default) != default
    }
    return Config.load(given)


def redis_for(config: Config) -> Server:
    """A client that has yet to connect. Its `open` starts the embedded server, or joins its users."""
    if config.redis_url:
        return Server.at(config.redis_url)
    embedded = EmbeddedRedis(config.data_dir)
    return Server.at(embedded.url, revive=embedded.ensure_running)
