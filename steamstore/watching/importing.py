"""Puts a list that was read on the watch list."""

from dataclasses import dataclass

from sqlalchemy import Connection

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.storage import watches
from steamstore.storage.watch_rules import Rule, RuleType
from steamstore.watching.list_tables import Entry


@dataclass(frozen=True, slots=True)
class Imported:
    added: int
    known: int
    """How many were on the watch list before."""
    countries: frozenset[str]

    def __str__(self) -> str:
        return f"Added {self.added:,} to the watch list; {self.known:,} already on it."


def import_entries(
    connection: Connection, config: Config, entries: list[Entry], country: str, common: Rule | None
) -> Imported:
    """An entry's own rule comes before `common`. With neither, a watched product keeps the rule it has."""
    elsewhere = any(entry.country != country and not entry.rule for entry in entries)
    if common and common.type is RuleType.BELOW and elsewhere:
        raise InputError(
            f"the ceiling (--below) is a price in {country}, and the list also names other countries"
        )
    watched = watches.watched_pairs(connection)
    named = dict.fromkeys((entry.key, entry.country) for entry in entries).keys()
    wanted = [(*pair, common or Rule()) for pair in named if common or pair not in watched]
    wanted += [(key, where, rule) for key, where, rule in entries if rule]
    watches.add_watches(connection, wanted, config.clock.now())
    return Imported(len(named - watched), len(named & watched), frozenset(where for _, where in named))
