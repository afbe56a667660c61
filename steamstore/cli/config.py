"""`steamstore config`: the settings file in the data folder."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from steamstore.config import (
    DEFAULTS,
    FILE_NAME,
    PREFIX,
    SECRETS,
    Config,
    data_folder,
    environment_settings,
    file_settings,
    setting_named,
    short_name,
    with_full_path,
)
from steamstore.errors import InputError, SteamstoreError
from steamstore.operations import settings
from steamstore.steam.countries import country_code
from steamstore.storage.database import Database
from steamstore.text import printable

config = typer.Typer(no_args_is_help=True, help="Keep settings in a file in the data folder.")

Name = Annotated[str, typer.Argument(help="A setting, such as countries or notify_urls.")]


@config.command("set", context_settings={"ignore_unknown_options": True})
def set_value(name: Name, value: Annotated[list[str], typer.Argument(help="One value, or a list.")]) -> None:
    """Store a setting. A running `up` picks it up."""
    setting, text = setting_named(name), " ".join(value).strip()
    if not text or text.startswith("--"):
        raise InputError(f"give a value, or use `steamstore config unset {short_name(setting)}`")
    if setting == f"{PREFIX}DATABASE_URL":
        Database(text).close()
    _save(setting, with_full_path(setting, text, Path.cwd()))


@config.command()
def unset(name: Name) -> None:
    """Take a setting out of the file."""
    _save(setting_named(name), "")


@config.command()
def show() -> None:
    """List each setting with its value and where that comes from. Secrets are hidden."""
    loaded, environment = Config.load(), environment_settings()
    stored = {} if loaded.is_demo else file_settings(loaded.data_dir)
    values = {**DEFAULTS, **stored, **environment}
    values |= {PREFIX + name.upper(): getattr(loaded, name) for name in ("data_dir", "api_url")}
    values[f"{PREFIX}RATES_URL"] = loaded.rates_url or "off"
    print(f"File: {printable(str(loaded.data_dir / FILE_NAME))}")
    for setting, value in values.items():
        origin = "environment" if setting in environment else "file" if setting in stored else "default"
        shown = str(value).lower() if isinstance(value, bool) else printable(str(value))
        shown = "(hidden)" if shown and setting in SECRETS else shown
        print(f"{short_name(setting):<21} {origin:<12} {shown}".rstrip())


@config.command("move-watches")
def move_watches(country: Annotated[str, typer.Argument(help="The country that they are in now.")]) -> None:
    """Move a country's watches to the first country."""
    loaded = Config.load()
    with closing(Database.open(loaded.database_url)) as database:
        print(database.write(settings.move_watches, country_code(country), loaded.country))


def _save(setting: str, text: str) -> None:
    folder, name = data_folder(), short_name(setting)
    settings.save_settings(folder, {setting: text})
    print(f"{'Saved' if text else 'Unset'} {name} in {printable(str(folder / FILE_NAME))}.")
    if setting in environment_settings():
        print(f"{setting} is set in the environment, which comes first.")
    elif name in settings.NEED_RESTART:
        print("A running `up` or `serve` needs a restart for this one.")
    elif name == "countries":
        _offer_to_move_watches()


def _offer_to_move_watches() -> None:
    try:
        loaded = Config.load()
        with closing(Database.open(loaded.database_url)) as database:
            counts = database.read(settings.watch_counts)
    except SteamstoreError as error:
        print(f"The watches could not be looked at: {printable(str(error))}")
        return
    for country, count in counts.items():
        if country != loaded.country:
            command = f"steamstore config move-watches {country}"
            print(f"Watches in {country}: {count:,}. `{command}` moves them to {loaded.country}.")
