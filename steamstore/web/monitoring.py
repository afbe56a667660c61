"""/healthz and /metrics."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import BaseModel

from steamstore.catalogue.search import is_empty
from steamstore.operations.status import read_status
from steamstore.storage.runs import last_success_at
from steamstore.web.context import TheConfig, TheDatabase

router = APIRouter(tags=["monitoring"])


class Liveness(BaseModel):
    status: Literal["ok"]


@router.get("/healthz", openapi_extra={"security": []})
def get_health(database: TheDatabase) -> Liveness:
    """Whether the database answers. It needs no token."""
    database.read(is_empty)
    return Liveness(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(config: TheConfig, database: TheDatabase) -> Response:
    """The figures of /api/status, for Prometheus."""
    gauges = _Gauges(read_status(config, database), database.read(last_success_at))
    return Response(generate_latest(gauges), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Gauges(Collector):
    def __init__(self, status: dict[str, Any], last_success: datetime | None) -> None:
        self._status = status
        self._last_success = last_success and last_success.replace(tzinfo=UTC).timestamp()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status, budget = self._status, self._status["budget"]
        kinds = status["kinds"]
        for name, field, meaning in (
            ("products", "total", "Products known."),
            ("inactive_products", "inactive", "Products that are no longer on the store."),
            ("reserved_products", "reserved", "Products that a worker holds."),
        ):
            yield _gauge(name, meaning, {(kind,): counts[field] for kind, counts in kinds.items()}, "kind")
        scans = {(kind, state): kinds[kind][state] for kind in kinds for state in ("due", "done", "failed")}
        yield _gauge("scans", "Products by the state of today's scan.", scans, "kind", "state")
        queues = {
            (name, state): n for name, counts in status["queues"].items() for state, n in counts.items()
        }
        yield _gauge("queue_requests", "Today's requests by state.", queues, "queue", "state")
        states = {(state,): state == status["redis"]["state"] for state in ("up", "down", "idle")}
        yield _gauge("redis_state", "1 for the state that Redis is in.", states, "state")
        failing = {(each["source"], each["field"]): 1 for each in status["failing_fields"]}
        yield _gauge("failing_field", "1 for each field that fails its check.", failing, "source", "field")
        for name, meaning, value in (
            ("troubles", "Present troubles.", len(status["troubles"])),
            ("workers", "Workers alive.", None if states["down",] else len(status["workers"])),
            ("pages_per_second", "Recent requests a second, over all workers.", status["pages_per_second"]),
            ("time_to_finish_seconds", "The estimate for today's work.", status["seconds_to_finish"]),
            ("last_success_timestamp_seconds", "When a run last ended well.", self._last_success),
        ):
            yield _gauge(name, meaning, {(): value})
        for name, meaning in (
            ("rate", "The configured requests a second; 0 is unlimited."),
            ("current_rate", "Requests a second allowed now; lower after a refusal."),
            ("paused_seconds", "What is left of the pause after a refusal."),
        ):
            yield _gauge(f"budget_{name}", meaning, {(budget["egress"],): budget[name]}, "egress")
        for name, field, meaning in (
            ("prices", "prices", "Prices known."),
            ("prices_today_ratio", "share_today", "The share of prices that are from today."),
            ("oldest_price_age_seconds", "oldest_age_seconds", "The age of the oldest price."),
        ):
            yield _gauge(
                name, meaning, {(code,): each[field] for code, each in status["countries"].items()}, "country"
            )


def _gauge(name: str, meaning: str, samples: dict[Any, Any], *labels: str) -> GaugeMetricFamily:
    """What is not known is left out, not reported as zero."""
    gauge = GaugeMetricFamily(f"steamstore_{name}", meaning, labels=labels)
    for label_values, value in samples.items():
        if value is not None:
            gauge.add_metric(label_values, value)
    return gauge
