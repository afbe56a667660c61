"""A feed's zips and members in Redis: which are leased, which are finished, and the list that they go to."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import chain
from typing import Any, NamedTuple

from redis import ResponseError

from steamstore.errors import InputError
from steamstore.frontier.connection import Server
from steamstore.frontier.keys import key

MAX_NAME_LENGTH = 200


def list_name(text: object) -> str:
    name = str(text or "").strip()
    if not (name and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise InputError(f"list must name a Redis list, in at most {MAX_NAME_LENGTH} printable characters")
    return name


def run_on_list(server: Server, script: str, keys: Sequence[str], *args: Any) -> Any:
    """Run a script whose first key is a list that a user has named."""
    try:
        return server.run(script, keys, *args, package=__package__)
    except ResponseError as error:
        if "WRONGTYPE" in str(error):
            raise InputError(f"the Redis key {keys[0]!r} holds something other than a list") from None
        raise


class Member(NamedTuple):
    name: str
    content: bytes

    def digest(self) -> bytes:
        """Equal for two members only if both their names and their contents are."""
        digest = blake2b(self.name.encode(errors="replace") + b"\0", digest_size=16)
        digest.update(self.content)
        return digest.digest()


class ZipClaim(NamedTuple):
    name: str | None
    finished: list[str]


class Feed:
    def __init__(self, server: Server, name: str, index: str, *, worker: str, lease_seconds: float) -> None:
        """`index` is the feed's address, without credentials."""
        self.id = blake2b(index.encode(), digest_size=8).hexdigest()
        self._server = server
        self._keys = [name, key("list", name, "members"), key("list", name, "zips", self.id)]
        self._lease_prefix = key("list", name, "lease", self.id, "")
        self._worker = worker
        self._lease = round(lease_seconds * 1000)

    def claim(self, names: Sequence[str]) -> ZipClaim:
        """Lease the first zip that is neither finished nor leased. Also names the finished ones before it."""
        arguments = self._lease_prefix, self._worker, self._lease, *names
        name, finished = run_on_list(self._server, "claim", self._keys, *arguments)
        return ZipClaim(name.decode() or None, [each.decode() for each in finished])

    def renew(self, name: str) -> None:
        run_on_list(self._server, "extend", [self._lease_prefix + name], self._worker, self._lease)

    def hand_back(self, name: str) -> None:
        run_on_list(self._server, "extend", [self._lease_prefix + name], self._worker, 0)

    def push(self, members: Sequence[Member], *, finishes: str = "") -> int:
        """Append the members that the list never had, and return how many. `finishes` names their zip."""
        fields = chain.from_iterable((member.digest(), member.content) for member in members)
        return int(run_on_list(self._server, "push", self._keys, finishes, *fields))
