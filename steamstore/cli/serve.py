"""`steamstore serve`."""

import logging
from contextlib import closing, suppress
from typing import Annotated

import typer

from steamstore.cli.data_options import Demo, load_config
from steamstore.storage.database import Database


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs STEAMSTORE_TOKEN.")
    ] = "127.0.0.1",
    demo: Demo = False,
) -> None:
    """Serve the dashboard, the JSON API and Prometheus metrics."""
    from steamstore.web.app import create_app
    from steamstore.web.server import address_of, create_server, listen

    config = load_config(demo)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("steamstore.jobs").setLevel(logging.INFO)
    with (
        listen(host, port, has_token=bool(config.token)) as listener,
        closing(Database.open(config.database_url)) as database,
        suppress(KeyboardInterrupt),
    ):
        server = create_server(create_app(config, database, is_demo=demo))
        print(f"Serving on {address_of(listener)} (Ctrl+C stops it)", flush=True)
        server.run([listener])
