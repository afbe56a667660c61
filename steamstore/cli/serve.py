"""`steamstore serve`."""

import logging
from contextlib import closing, suppress
from typing import Annotated

import typer

from steamstore.cli.data_options import Demo, load_config
from steamstore.storage.database import Database

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]
Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs STEAMSTORE_TOKEN.")]


def log_to_terminal(*talkative: str) -> None:
    """Warnings, and also the news of jobs and of the loggers named."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for name in ("steamstore.jobs", *talkative):
        logging.getLogger(name).setLevel(logging.INFO)


def serve(port: Port = 8000, host: Host = "127.0.0.1", demo: Demo = False) -> None:
    """Serve the dashboard, the JSON API and Prometheus metrics."""
    from steamstore.web.app import create_app
    from steamstore.web.server import address_of, create_server, listen

    config = load_config(demo)
    log_to_terminal()
    with (
        listen(host, port, has_token=bool(config.token)) as listener,
        closing(Database.open(config.database_url)) as database,
        suppress(KeyboardInterrupt),
    ):
        server = create_server(create_app(config, database, is_demo=demo))
        print(f"Serving on {address_of(listener)} (Ctrl+C stops it)", flush=True)
        server.run([listener])
