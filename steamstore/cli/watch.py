"""The commands that set up notifications: `watch` for a product's price, and `follow` for a search."""

import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from steamstore.catalogue.analysis.verdicts import VerdictType
from steamstore.catalogue.search import Filters
from steamstore.cli.data_options import (
    AsJson,
    BareKind,
    Country,
    Data,
    Demo,
    load_config,
    open_data,
    with_filters,
)
from steamstore.cli.printing import (
    amount,
    minute,
    note,
    percent,
    price_of,
    print_json,
    print_line,
    print_table,
)
from steamstore.errors import InputError, SteamstoreError
from steamstore.items import UNKNOWN_TITLE, Kind, ProductKey
from steamstore.steam.addresses import read_reference
from steamstore.steam.countries import country_code
from steamstore.watching import follows, watches
from steamstore.watching.follows import FollowRecord
from steamstore.watching.notifier import send_to_each, targets_of
from steamstore.watching.rules import Rule, read_rule
from steamstore.watching.target_states import record_trial, target_problems, undelivered_follows
from steamstore.watching.watch_files import MAX_BYTES, import_entries, list_name, read_watch_file
from steamstore.watching.watches import Watch, WatchSort, country_warning
from steamstore.watching.wishlists import advice_to_save, steam_id_in

watch = typer.Typer(no_args_is_help=True, help="Hear when a product gets cheap.")

Products = Annotated[
    list[str], typer.Argument(metavar="PRODUCT...", help="Ids such as 620 or sub/7, or store addresses.")
]
Below = Annotated[str | None, typer.Option(metavar="PRICE", help="Notify at this price or less: 9.99.")]
Discount = Annotated[str | None, typer.Option(metavar="PERCENT", help="Notify at this discount or more.")]
Lowest = Annotated[bool, typer.Option("--lowest", help="Notify at or under its lowest price (the default).")]

follow = typer.Typer(no_args_is_help=True, help="Hear when a search has new matches.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="What notifications call this search.")]
Words = Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", help="Words of the title.")]


@watch.command()
def add(
    products: Products,
    kind: BareKind = Kind.APP,
    below: Below = None,
    discount: Discount = None,
    lowest: Lowest = False,
    country: Country = None,
    as_json: AsJson = False,
    demo: Demo = False,
) -> None:
    """Watch products, or change their rule."""
    keys = _keys(products, kind)
    with open_data(demo) as data:
        country = country_code(country) if country else data.config.country
        rule = _rule(country, below, discount, lowest) or Rule()
        data.database.write(
            watches.add_watches, [(key, country, rule) for key in keys], data.config.clock.now()
        )
        found = (each for key in keys for each in data.database.read(watches.list_watches, data.config, key))
        added = [each for each in found if each.country == country]
    if as_json:
        print_json([each.record() for each in added])
    else:
        for each in added:
            key, title = each.product.key, each.product.title
            name = key if title == UNKNOWN_TITLE else f"{title} ({key})"
            already = f" It is {price_of(each.product)} already." if each.is_met else ""
            print_line(f"Watching {name} in {country} for {rule}.{already}")
    _warn_if_cannot_notify(data, {country})


@watch.command("list")
def list_(
    words: Words = None,
    on_sale: Annotated[bool, typer.Option("--on-sale", help="Only those on sale now.")] = False,
    met: Annotated[bool, typer.Option("--met", help="Only those whose rule is met.")] = False,
    verdict: Annotated[VerdictType | None, typer.Option(help="Only those with this verdict.")] = None,
    country: Annotated[str | None, typer.Option(metavar="CODE", help="Only those in this country.")] = None,
    sort: Annotated[WatchSort, typer.Option(help="The order.")] = WatchSort.BEST,
    as_json: AsJson = False,
    demo: Demo = False,
) -> None:
    """List the watched products, best deals first, each with a verdict on its price."""
    country = country_code(country) if country else None
    with open_data(demo) as data:
        found = data.database.read(watches.list_watches, data.config)
        _note_target_problems(data)
    chosen = watches.choose_watches(
        found, sort, text=" ".join(words or ()), on_sale=on_sale, met=met, verdict=verdict, country=country
    )
    if as_json:
        print_json([each.record() for each in chosen])
    elif found:
        columns = ("Product", "Title", "In", "Rule", "Price", "Off", "Lowest", "Met", "Verdict", "Past sales")
        print_table(columns, map(_watch_row, chosen))
        note(
            watches.count_in_words(found) + (f" Shown: {len(chosen):,}." if len(chosen) < len(found) else "")
        )
    if not found:
        note("Nothing is watched yet. Try `steamstore watch add 620 --below 5`.")
    elif warning := watches.country_warning(data.config, (each.country for each in found)):
        note(warning)


@watch.command()
def remove(
    products: Products, kind: BareKind = Kind.APP, country: Country = None, demo: Demo = False
) -> None:
    """Stop watching products, in every country unless one is named."""
    keys, missing = _keys(products, kind), []
    with open_data(demo) as data:
        for key in keys:
            if data.database.write(watches.remove_watch, key, country):
                print_line(f"No longer watching {key}.")
            else:
                missing.append(str(key))
    if missing:
        raise InputError(
            f"not watched{f' in {country_code(country)}' if country else ''}: {', '.join(missing)}"
        )


@watch.command("import")
def import_(
    file: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A text, CSV or JSON file; - for standard input; or a SteamID or a wishlist's address.",
        ),
    ],
    below: Below = None,
    discount: Discount = None,
    lowest: Lowest = False,
    country: Country = None,
    sync: Annotated[
        bool, typer.Option("--sync", help="Also drop what has left this list, unless it was added by hand.")
    ] = False,
    name: Annotated[
        str, typer.Option(help="What --sync knows the list by. By default its file name or SteamID.")
    ] = "",
    demo: Demo = False,
) -> None:
    """Watch every product in a list or a Steam wishlist. A line's own rule beats the options."""
    if not name and file != "-" and not file.startswith("/dev/"):
        name = steam_id_in(file) or list_name(file)
    with open_data(demo) as data:
        country = country_code(country) if country else data.config.country
        common = _rule(country, below, discount, lowest)
        found = read_watch_file(_read_source(data, str(file), MAX_BYTES + 1), country)
        imported = data.database.write(import_entries, data.config, found, country, common, name, sync)
    for problem in found.problems:
        note(f"{file}: {problem}")
    if not found.entries:
        raise InputError(f"{file} names no product: give one id or store address a line")
    print_line(str(imported))
    _warn_if_cannot_notify(data, imported.countries)
    if found.problems:
        outcome = "the others were imported" + (", and nothing was dropped" if sync else "")
        raise InputError(f"{len(found.problems):,} of the lines could not be read; {outcome}")


@watch.command("test")
def test_targets() -> None:
    """Send a trial notification to each of STEAMSTORE_NOTIFY_URLS."""
    targets = targets_of(load_config(demo=False))
    if not targets:
        raise InputError("STEAMSTORE_NOTIFY_URLS is not set: try `steamstore config set notify_urls URL`")
    errors = send_to_each(targets, "steamstore can reach you", "Price alerts will arrive here.")
    for target, error in zip(targets, errors, strict=True):
        print_line(f"{target.name}: {error or 'delivered'}")
    # The trial is of use without a database too.
    with suppress(SteamstoreError), open_data(demo=False) as data:
        for target, error in zip(targets, errors, strict=True):
            data.database.write(record_trial, target, error, data.config.clock.now())
    if any(errors):
        raise typer.Exit(1)


@follow.command("add")
@with_filters
def follow_add(
    data: Data, filters: Filters, name: Name, words: Words = None, as_json: AsJson = False
) -> None:
    """Follow a search. You hear of the products that come to match it, and not of those that match now."""
    filters = replace(filters, text=" ".join(words or ()))
    added = data.database.write(follows.add_follow, data.config, name, filters)
    if as_json:
        print_json(added)
    else:
        print_line(f"Following {added.name!r}: {_filters_text(added)}. Matches so far: {added.matches:,}.")
    _warn_if_cannot_notify(data, added.filters["country"] if added.warning else ())


@follow.command("list")
def follow_list(as_json: AsJson = False, demo: Demo = False) -> None:
    """List the followed searches."""
    with open_data(demo) as data:
        found = data.database.read(follows.list_follows, data.config)
        undelivered = data.database.read(undelivered_follows, data.config)
        _note_target_problems(data)
    if as_json:
        print_json(found)
    else:
        rows = (
            (
                each.name,
                _filters_text(each),
                each.matches,
                minute(each.notified_at) + " (not delivered)" * (each.name in undelivered),
            )
            for each in found
        )
        print_table(("Name", "Filters", "Matches", "Last news"), rows)
    if not found:
        note("No search is followed yet. Try `steamstore follow add Giveaways --giveaway`.")
    for warning in dict.fromkeys(each.warning for each in found if each.warning):
        note(warning)


@follow.command("remove")
def follow_remove(name: Name, demo: Demo = False) -> None:
    """Stop following a search."""
    with open_data(demo) as data:
        if not data.database.write(follows.remove_follow, name):
            raise InputError(f"no search is followed as {name[:100]!r}: see `steamstore follow list`")
    print_line(f"No longer following {name!r}.")


def _warn_if_cannot_notify(data: Data, countries: Iterable[str]) -> None:
    if warning := country_warning(data.config, countries):
        note(warning)
    if not (data.config.notify_urls or data.is_demo):
        note("To be notified, run `steamstore config set notify_urls URL`, or set STEAMSTORE_NOTIFY_URLS.")


def _note_target_problems(data: Data) -> None:
    for problem in data.database.read(target_problems, data.config):
        note(problem)


def _keys(products: list[str], kind: Kind) -> list[ProductKey]:
    # `bundle 232` is one product in two words.
    joined = re.sub(r"(?i)(?<!\S)(app|bundle|sub|package)\s+", r"\1/", " ".join(products))
    return list(dict.fromkeys(read_reference(word.rstrip(","), kind) for word in joined.split() or [""]))


def _rule(country: str, below: str | None, discount: str | None, lowest: bool) -> Rule | None:
    if lowest and (below or discount):
        raise InputError("a watch has one rule: give one of --below, --discount and --lowest")
    return read_rule(country, below=below, discount=discount) if below or discount or lowest else None


def _read_source(data: Data, source: str, most: int) -> bytes:
    if source == "-":
        return sys.stdin.buffer.read(most)
    if steam_id := steam_id_in(source):
        # Imported here because it loads Scrapy, which would slow every other `watch` command by half.
        from steamstore.cli.wishlist import download_wishlist

        if data.is_demo:
            raise InputError(f"the demo does not fetch wishlists: {advice_to_save(data.config, steam_id)}")
        return download_wishlist(data.config, steam_id)
    try:
        with Path(source).open("rb") as opened:
            return opened.read(most)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from None


def _watch_row(each: Watch) -> tuple[object, ...]:
    product, rule = each.priced, each.rule.type if each.rule.threshold is None else each.rule
    title = f"{product.title} (redirects to {product.key})" if each.leads_to else product.title
    return (
        *(each.product.key, title, each.country, rule, price_of(product)),
        *(percent(product.discount_now), amount(product.price_lowest, product.currency)),
        *("yes" if each.is_met else "", each.verdict.label, each.verdict.history_in_words),
    )


def _filters_text(record: FollowRecord) -> str:
    return " ".join(
        f"{name}={shlex.quote(value)}" for name, values in record.filters.items() for value in values
    )
