"""The long-running commands: `serve` runs the web server, and `up` also schedules crawls and backups."""

import logging
import signal
from contextlib import ExitStack, closing, suppress
from typing import Annotated

import typer

from steamstore.cli.data_options import Demo, load_config
from steamstore.config import Config, demo_overrides
from steamstore.operations.runs.data_origin import claim_database
from steamstore.operations.up.housekeeping import Periodic
from steamstore.operations.up.service import running, sole_use
from steamstore.sandbox import Sandbox
from steamstore.storage.database import Database
from steamstore.watching.target_states import target_problems
from steamstore.web.app import address_of, create_app, create_server, listen

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]
Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs STEAMSTORE_TOKEN.")]

# Slow enough to watch a job at work.
DEMO_RATE = "5"


def serve(port: Port = 8000, host: Host = "127.0.0.1", demo: Demo = False) -> None:
    """Serve the dashboard, the JSON API and Prometheus metrics."""

    config = load_config(demo)
    _log_to_terminal()
    with (
        listen(host, port, has_token=bool(config.token)) as listener,
        closing(Database.open(config.database_url)) as database,
        suppress(KeyboardInterrupt),
    ):
        server = create_server(create_app(config, database, is_demo=demo))
        print(f"Serving on {address_of(listener)} (Ctrl+C stops it)", flush=True)
        server.run([listener])


def up(
    port: Port = 8000,
    host: Host = "127.0.0.1",
    demo: Annotated[bool, typer.Option("--demo", help="Use an offline store of invented products.")] = False,
) -> None:
    """Serve the dashboard, and keep the daily run, jobs, notifications and backups going."""

    settings = demo_overrides() if demo else {}
    config = Config.load(settings)
    _log_to_terminal("steamstore.operations.up", "steamstore.watching")
    _exit_on_signals()
    with ExitStack() as stack:
        note_address = stack.enter_context(sole_use(config.data_dir))
        listener = stack.enter_context(listen(host, port, has_token=bool(config.token)))
        note_address(address_of(listener))
        print(f"Serving on {address_of(listener)} (Ctrl+C stops it)", flush=True)
        database = stack.enter_context(closing(Database.open(config.database_url)))
        database.write(claim_database, config)
        sandbox_upkeep = [_start_sandbox(stack, config, settings)] if demo else []
        config = Config.load(settings)
        for problem in database.read(target_problems, config):
            logging.getLogger("steamstore.watching").warning("%s", problem)

        app = create_app(config, database, is_demo=demo)
        server = create_server(app)
        services = running(app.state.live_config, database, settings, sandbox_upkeep)
        app.state.supervisor = stack.enter_context(services)
        server.run([listener])


def _log_to_terminal(*verbose_loggers: str) -> None:
    """Log warnings, and INFO messages from jobs and from the named loggers."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for name in ("steamstore.jobs", *verbose_loggers):
        logging.getLogger(name).setLevel(logging.INFO)


def _exit_on_signals() -> None:
    """The web server handles SIGINT and SIGTERM while it runs, and then passes them on to this."""

    def leave(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        logging.getLogger("steamstore.operations.up").info("Stopping, once the crawls have saved their work")
        raise SystemExit(0)

    numbers = (signal.SIGINT, signal.SIGTERM)
    for number in numbers:
        signal.signal(number, leave)


def _start_sandbox(stack: ExitStack, config: Config, settings: dict[str, str]) -> Periodic:
    """Serve the store that jobs crawl, and point `settings` at it. The demo's daily run brings its own."""

    sandbox = stack.enter_context(Sandbox(today=config.clock.today(), two_hosts=True))
    settings |= {"STEAMSTORE_STORE_URL": sandbox.url, "STEAMSTORE_API_URL": sandbox.api_url}
    settings |= {"STEAMSTORE_RATE": DEMO_RATE, "no_proxy": "127.0.0.1"}

    def advance_day() -> None:
        sandbox.requests.clear()
        if sandbox.today != config.clock.today():
            sandbox.today = config.clock.today()

    return Periodic("turn the sandbox's day", advance_day)
