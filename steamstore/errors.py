"""Errors whose message is one line that a user can act on. Commands print them without a traceback."""


class SteamstoreError(Exception):
    """The base of every expected failure."""


class InputError(SteamstoreError, ValueError):
    """A setting, an argument or a file cannot be used as it is."""


class UnreachableError(SteamstoreError):
    """The store, Redis, the database or RavenDB does not answer."""


class DamagedDatabaseError(SteamstoreError):
    """The database's files are damaged, which no waiting cures."""

    advice = "Keep a copy of it, then restore a backup with `steamstore restore FILE --force`."

    def __init__(self, finding: str) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return f"{self.finding}. {self.advice}"


class ShapeError(SteamstoreError, ValueError):
    """A reply from Steam is not what its endpoint is known to send."""


class StoreUnreachableError(UnreachableError):
    """The store or its batch endpoints do not answer."""


class EndpointError(SteamstoreError):
    """A batch endpoint has failed, changed or is off limits. Pages still work."""

    sources: frozenset[str] = frozenset()
    """The names of those that left something unanswered."""


class ArchiveError(SteamstoreError):
    """A zip or a record cannot be read or written."""


def innermost(error: BaseException) -> BaseException:
    """The error that matters among those that libraries wrap around it."""
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return error
