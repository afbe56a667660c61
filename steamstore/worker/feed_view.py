"""How a result looks to `scrapy crawl -o FILE` and to other pipelines: what was found, without the lease."""

from collections import deque
from typing import Any

from itemadapter import ItemAdapter
from itemadapter.adapter import DictAdapter

from steamstore.worker.work import Result


class ResultAdapter(DictAdapter):
    def __init__(self, result: Result) -> None:
        observations = [*result.scans, *(listing for sweep in result.sweeps for listing in sweep.listings)]
        found = (getattr(observation, "product", None) for observation in observations)
        super().__init__(
            {
                "products": [product for product in found if product],
                "statuses": {str(scan.key): scan.status.value for scan in result.scans},
                "discovered": [str(key) for key in result.discovered],
                "error": result.error,
            }
        )

    @classmethod
    def is_item(cls, item: Any) -> bool:
        return isinstance(item, Result)

    @classmethod
    def is_item_class(cls, item_class: type) -> bool:
        return issubclass(item_class, Result)


def register() -> None:
    if ResultAdapter not in ItemAdapter.ADAPTER_CLASSES:
        ItemAdapter.ADAPTER_CLASSES = deque([ResultAdapter, *ItemAdapter.ADAPTER_CLASSES])
