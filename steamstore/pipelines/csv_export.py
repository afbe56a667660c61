"""`-o FILE.csv`: a row for each product, with cells as `steamstore export` writes them."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

from scrapy.exporters import CsvItemExporter
from scrapy.utils.serialize import ScrapyJSONEncoder

from steamstore.worker.items import PRODUCT_FIELDS, ProductItem
from steamstore.worker.work import Result

_to_json = ScrapyJSONEncoder(ensure_ascii=False).encode


class ProductCsvExporter(CsvItemExporter):
    """Other spiders' items are left to Scrapy. With FEED_EXPORT_FIELDS, every result gets its row."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._has_chosen_fields = bool(self.fields_to_export)
        self._is_result = False

    def export_item(self, item: Any) -> None:
        self._is_result = isinstance(item, Result)
        if self._is_result and not self._has_chosen_fields:
            if not isinstance(item, ProductItem):
                return
            self.fields_to_export = self.fields_to_export or [*PRODUCT_FIELDS, *item.extra]
        super().export_item(item)

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        # Imported late, as Scrapy loads every exporter for any feed export.
        from steamstore.catalogue.exports.text_files import guard

        if not self._is_result:
            return super().serialize_field(field, name, value)
        if isinstance(value, str):
            return guard(str(value))
        return _to_json(value) if isinstance(value, list | dict) or is_dataclass(value) else value
