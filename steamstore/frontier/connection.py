"""The Redis client, and the Lua scripts that it runs."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, Self

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from steamstore.config import Config
from steamstore.errors import InputError, UnreachableError
from steamstore.frontier.embedded_redis import EmbeddedRedis
from steamstore.frontier.keys import DAY_TTL_SECONDS
from steamstore.text import cause, redact

CONNECT_SECONDS = 3
REPLY_SECONDS = 8
_OUTAGES = (
    redis.ConnectionError,
    redis.TimeoutError,
    redis.ReadOnlyError,
    redis.OutOfMemoryError,
    redis.exceptions.InvalidResponse,
)
_OUTAGE_REPLIES = ("MISCONF", "BUSY", "MASTERDOWN", "OOM command", "READONLY", "DB index")
# An address that is shared with other programs may carry these. They would change the form of replies, run a
# script twice, or leave a thread without a connection.
_IGNORED_OPTIONS = frozenset(
    {"decode_responses", "encoding", "encoding_errors", "protocol", "legacy_responses"}
    | {"retry", "retry_on_timeout", "retry_on_error", "max_connections"}
)


class Server(redis.Redis):
    """Raises UnreachableError for whatever waiting might cure. How long to wait is the caller's choice."""

    address = ""
    revive: Callable[[], object] | None = None

    @classmethod
    def at(cls, url: str, *, revive: Callable[[], object] | None = None) -> Self:
        """`revive` starts the server when it is found missing, as the embedded one can be."""
        try:
            given = {name: value for name, value in parse_url(url).items() if name not in _IGNORED_OPTIONS}  # type: ignore[no-untyped-call]
            timeouts: dict[str, Any] = {
                "socket_connect_timeout": CONNECT_SECONDS,
                "socket_timeout": REPLY_SECONDS,
            }
            pool = redis.ConnectionPool(**timeouts | given, protocol=2, retry=Retry(NoBackoff(), 0))
            # An unknown option would otherwise fail only at the first command.
            pool.connection_class(**pool.connection_kwargs)
        except (ValueError, TypeError) as error:
            raise InputError(f"STEAMSTORE_REDIS_URL cannot be used: {cause(error)}") from None
        server = cls(connection_pool=pool)
        server.address, server.revive = redact(url), revive
        return server

    def open(self) -> None:
        if self.revive:
            self.revive()
        self.ping()

    def execute_command(self, *args: Any, **options: Any) -> Any:
        try:
            return self._execute(*args, **options)
        except UnreachableError:
            if self.revive is None:
                raise
            self.revive()
            return self._execute(*args, **options)

    def _execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute_command(*args, **options)  # type: ignore[no-untyped-call]
        except redis.exceptions.NoPermissionError as error:
            raise InputError(f"Redis at {self.address} withholds a command: {cause(error)}") from error
        except redis.RedisError as error:
            if isinstance(error, _OUTAGES) or any(reply in str(error) for reply in _OUTAGE_REPLIES):
                raise UnreachableError(f"cannot use Redis at {self.address}: {cause(error)}") from error
            raise

    def run(self, script: str, keys: Sequence[str], *args: Any, package: str = __package__) -> Any:
        """Run the package's lua/SCRIPT.lua, after this package's lua/prelude.lua."""
        source = _source(package, script)
        try:
            return self.register_script(source)(keys, args)
        except redis.exceptions.NoScriptError:
            # The server restarted between being given the script and running it.
            return self.eval(source, len(keys), *keys, *args)  # type: ignore[arg-type]

    def close(self) -> None:
        self.connection_pool.disconnect()


def redis_for(config: Config) -> Server:
    """A client that has yet to connect. Its `open` starts the embedded server, or joins its users."""
    if config.redis_url:
        return Server.at(config.redis_url)
    embedded = EmbeddedRedis(config.data_dir)
    return Server.at(embedded.url, revive=embedded.ensure_running)


@cache
def _source(package: str, script: str) -> bytes:
    paths = files(__package__) / "lua" / "prelude.lua", files(package) / "lua" / f"{script}.lua"
    parts = (path.read_bytes() for path in paths)
    return b"\n".join((b"local DAY_TTL = %d" % DAY_TTL_SECONDS, *parts))
