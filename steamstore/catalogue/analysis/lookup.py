"""The product that a question is about."""

from sqlalchemy import Connection

from steamstore.catalogue.search import ProductRecord, default_country, product_record
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import ProductKey


class UnknownProductError(InputError):
    def __init__(self, key: ProductKey) -> None:
        super().__init__(f"{key} is not in the database; `steamstore watch add {key}` has it fetched first")
        self.key = key


def stored_product(connection: Connection, config: Config, key: ProductKey) -> ProductRecord:
    product = product_record(connection, config, key, default_country(connection, config))
    if product is None:
        raise UnknownProductError(key)
    return product
