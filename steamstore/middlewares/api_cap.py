"""Valve's terms allow the API host 100,000 calls a day. They are counted for all workers together."""

from scrapy import Request
from scrapy.exceptions import IgnoreRequest

from steamstore.frontier.keys import key
from steamstore.worker.component import ContextComponent

API_CALLS_A_DAY = 100_000


class ApiCapError(IgnoreRequest):
    is_final = True


class ApiCapMiddleware(ContextComponent):
    async def process_request(self, request: Request) -> None:
        if self._is_api_call(request) and await self.ask(self._count) > API_CALLS_A_DAY:
            self.crawler.stats.inc_value("api/capped")
            raise ApiCapError(f"Valve's cap of {API_CALLS_A_DAY:,} calls a day is reached")

    def _is_api_call(self, request: Request) -> bool:
        # The name of every interface begins with I, which tells them from a store at the same address.
        return request.url.startswith(f"{self.config.api_url}/I")

    def _count(self) -> int:
        return int(self.context.redis.run("tally", [key(self.config.clock.today(), "api")], "calls", 1))
