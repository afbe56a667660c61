"""FastAPI dependencies: annotate a route's parameter to get the settings, database or product id."""

from typing import Annotated

from fastapi import Depends, Path, Request

from steamstore.config import Config
from steamstore.items import MAX_ID
from steamstore.storage.database import Database

ProductId = Annotated[
    int, Path(ge=1, le=MAX_ID, description="The number in the product's store address.", examples=[620])
]


async def _config(request: Request) -> Config:
    config: Config = request.app.state.config
    return config


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


TheConfig = Annotated[Config, Depends(_config)]
TheDatabase = Annotated[Database, Depends(_database)]
