"""The product, or the tags, that a question is about."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from steamstore.catalogue.search import ProductRecord, default_country, product_record, suggested_names
from steamstore.catalogue.search.facets import nearest_name
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import ProductKey
from steamstore.storage.schema.products import app_tags
from steamstore.text import fold, printable

_SHOWN_LENGTH = 60


class UnknownProductError(InputError):
    def __init__(self, key: ProductKey) -> None:
        super().__init__(f"{key} is not in the database; `steamstore watch add {key}` has it fetched first")
        self.key = key


class UnknownTagError(InputError):
    def __init__(self, name: str, known: Sequence[str]) -> None:
        self.name, self.suggestion = name, nearest_name(name[:_SHOWN_LENGTH], known)
        hint = f" (did you mean {self.suggestion}?)" if self.suggestion else ""
        hint = hint if known else ": no tags are stored yet"
        super().__init__(printable(f"no app has the tag {name[:_SHOWN_LENGTH]!r}{hint}"))


def stored_product(connection: Connection, config: Config, key: ProductKey) -> ProductRecord:
    product = product_record(connection, config, key, default_country(connection, config))
    if product is None:
        raise UnknownProductError(key)
    return product


def stored_tags(connection: Connection, typed: Sequence[str]) -> dict[str, str]:
    """The store's spelling of each tag, by its `search_name`, in the order given."""
    names = {}
    for name in typed:
        # Bytes that were not text in a command's argument cannot be sent to the database.
        key = fold(name).encode(errors="replace").decode().replace("\0", "?")
        example = select(app_tags.c.name).where(app_tags.c.search_name == key).limit(1)
        if (spelling := connection.scalar(example)) is None:
            raise UnknownTagError(name, suggested_names(connection, "tag"))
        names[key] = spelling
    return names
