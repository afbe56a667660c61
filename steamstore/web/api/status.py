"""/api/status. The classes describe the reply for OpenAPI."""

from datetime import date, datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from steamstore.daily.status import read_status
from steamstore.items import Kind
from steamstore.web.api.replies import Reply
from steamstore.web.context import TheConfig, TheDatabase

router = APIRouter(tags=["monitoring"])


class KindProgress(BaseModel):
    total: int
    due: int = Field(description="Due, done and failed add up to the total.")
    reserved: int | None = Field(description="Those of the due that a worker holds. Null when Redis is down.")
    done: int
    failed: int
    inactive: int


class RedisState(BaseModel):
    state: Literal["up", "down", "idle"] = Field(description="Idle is the embedded Redis, not running.")
    error: str | None


class QueueProgress(BaseModel):
    queued: int
    leased: int
    seen: int
    set_aside: int


class Worker(BaseModel):
    id: str
    spider: str
    day: date
    started_at: datetime
    requests: int
    rate: float = Field(description="Requests a second.")
    state: str = Field(description="working, waiting or outage.")


class Budget(BaseModel):
    egress: str
    rate: float = Field(description="The configured requests a second; 0 is unlimited.")
    current_rate: float = Field(
        description="Lower than the configured rate after a refusal; 0 during a pause."
    )
    paused_seconds: float


class CrawlStatus(BaseModel):
    day: date
    price_day: date
    kinds: dict[Kind, KindProgress]
    redis: RedisState
    queues: dict[str, QueueProgress]
    workers: list[Worker]
    budget: Budget
    pages_per_second: float
    seconds_to_finish: float | None
    ignored_links: dict[str, int] = Field(description="Links outside the allowlist, by their first segment.")


@router.get("/status", response_model=CrawlStatus)
def get_status(config: TheConfig, database: TheDatabase) -> Reply:
    """Today's progress, the workers and the request budget. It answers with Redis down."""
    return Reply(read_status(config, database))
