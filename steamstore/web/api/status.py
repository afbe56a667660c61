"""/api/status. The classes describe the reply for OpenAPI."""

from datetime import date, datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from steamstore.config import Config
from steamstore.items import Kind
from steamstore.operations.status import read_status
from steamstore.storage.database import Database
from steamstore.storage.runs import RunOutcome
from steamstore.web.api.replies import JsonReply, WarningRoute
from steamstore.web.context import TheConfig, TheDatabase

router = APIRouter(tags=["monitoring"], route_class=WarningRoute)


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
    egress: str | None = None
    configured_rate: float | None = None


class Budget(BaseModel):
    egress: str
    rate: float = Field(description="The configured requests a second; 0 is unlimited.")
    current_rate: float = Field(
        description="Lower than the configured rate after a refusal; 0 during a pause."
    )
    paused_seconds: float


class CountryFreshness(BaseModel):
    prices: int
    today: int = Field(description="Those of the prices that were read on the present price day.")
    share_today: float | None = Field(description="From 0 to 1.")
    oldest_age_seconds: float | None


class RunRecord(BaseModel):
    id: int
    command: str
    host: str
    countries: list[str]
    started_at: datetime
    seen_at: datetime
    ended_at: datetime | None
    outcome: RunOutcome
    reason: str | None
    requests: int
    pages: int
    new_products: int
    new_prices: int


class FailingField(BaseModel):
    """It fails its check, and is not stored. For a route that is gone, the field is `route`."""

    source: str
    field: str
    example: str


class PresentTrouble(BaseModel):
    summary: str
    began_at: datetime


class CrawlStatus(BaseModel):
    day: date
    price_day: date
    kinds: dict[Kind, KindProgress]
    redis: RedisState
    queues: dict[str, QueueProgress]
    workers: list[Worker]
    budget: Budget
    pages_per_second: float
    seconds_to_finish: float | None = Field(description="Null while no worker can work.")
    countries: dict[str, CountryFreshness] = {}
    runs: list[RunRecord] = Field(default=[], description="The latest, newest first.")
    troubles: list[PresentTrouble] = []
    store_failed_at: datetime | None = Field(
        default=None, description="When a run last gave up on the store, if nothing has been read since."
    )
    target_problems: list[str] = Field(default=[], description="Notification targets that cannot be used.")
    failing_fields: list[FailingField] = []
    ignored_links: dict[str, int] = Field(description="Links outside the allowlist, by their first segment.")


def crawl_status(config: Config, database: Database) -> CrawlStatus:
    return CrawlStatus.model_validate(read_status(config, database))


@router.get("/status", response_model=CrawlStatus)
def get_status(config: TheConfig, database: TheDatabase) -> JsonReply:
    """Today's progress, the workers and the request budget. It answers with Redis down."""
    return JsonReply(read_status(config, database))
