"""`steamstore follow`."""

import shlex
from dataclasses import replace
from typing import Annotated

import typer

from steamstore.cli.data_options import AsJson, Data, Demo, open_data, with_filters
from steamstore.cli.notifying import warn_of_silence
from steamstore.cli.printing import minute, note, print_json, print_line, print_table
from steamstore.errors import InputError
from steamstore.storage import follows
from steamstore.storage.follows import FollowRecord
from steamstore.storage.queries import Filters

follow = typer.Typer(no_args_is_help=True, help="Hear when a search has new matches.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="What notifications call this search.")]
Words = Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="Words of the title.")]


@follow.command("add")
@with_filters
def add(data: Data, filters: Filters, name: Name, words: Words = None, as_json: AsJson = False) -> None:
    """Follow a search. You hear of the products that come to match it, and not of those that match now."""
    filters = replace(filters, text=" ".join(words or ()))
    added = data.database.write(follows.add_follow, data.config, name, filters)
    if as_json:
        print_json(added)
    else:
        print_line(f"Following {added.name!r}: {_spelt(added)}. Matches so far: {added.matches:,}.")
    warn_of_silence(data, added.filters["country"] if added.warning else ())


@follow.command("list")
def list_(as_json: AsJson = False, demo: Demo = False) -> None:
    """List the followed searches."""
    with open_data(demo) as data:
        found = data.database.read(follows.list_follows, data.config)
    if as_json:
        print_json(found)
    else:
        rows = ((each.name, _spelt(each), each.matches, minute(each.notified_at)) for each in found)
        print_table(("Name", "Filters", "Matches", "Last news"), rows)
    if not found:
        note("No search is followed yet. Try `steamstore follow add Giveaways --giveaway`.")
    for warning in dict.fromkeys(each.warning for each in found if each.warning):
        note(warning)


@follow.command()
def remove(name: Name, demo: Demo = False) -> None:
    """Stop following a search."""
    with open_data(demo) as data:
        if not data.database.write(follows.remove_follow, name):
            raise InputError(f"no search is followed as {name[:100]!r}: see `steamstore follow list`")
    print_line(f"No longer following {name!r}.")


def _spelt(record: FollowRecord) -> str:
    return " ".join(
        f"{name}={shlex.quote(value)}" for name, values in record.filters.items() for value in values
    )
