"""Refuses requests to hosts that the spider's `url_policy` does not list, whoever submitted the job."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from steamstore.errors import InputError
from steamstore.jobs.url_policy import UrlPolicy
from steamstore.middlewares.robots import DisallowedError
from steamstore.worker.component import Component


class UrlPolicyMiddleware(Component):
    """It comes first, so not even robots.txt is asked of a host that is not listed."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        policy = getattr(self.spider, "url_policy", None)
        if not isinstance(policy, UrlPolicy):
            raise NotConfigured
        self._url_policy = policy

    def process_request(self, request: Request) -> None:
        try:
            self._url_policy.check_host(request.url)
        except InputError as error:
            raise DisallowedError(str(error)) from None
