"""A user's spiders and pipeline, written against the docs of release 0.1. Never edit it to suit new code."""

import json
from pathlib import Path

from steamstore.frontier.tasks import Task
from steamstore.items import Kind, ProductKey
from steamstore.worker.queued import QueueSpider
from steamstore.worker.scanner import Scanner
from steamstore.worker.work import Result


def note(**facts):
    with Path("notes.jsonl").open("a") as file:
        print(json.dumps(facts), file=file)


class Chain(QueueSpider):
    name = queue_name = "chain"

    def prepare(self):
        super().prepare()
        note(prepared=self.day.isoformat())

    def seed(self, *, is_recovery):
        self.ledger.push([Task("/app/10/", {"id": 10}), Task("/missing/", {"id": 0})])

    def request_for(self, work, task):
        return self.request(work, self.config.store_url + task.url)

    def read(self, work, response):
        if not (app_id := work.task.data["id"]):
            return self.failed(work, f"HTTP {response.status}", is_final=True)
        self.offer(Task("/app/20/", {"id": 20}))
        return Result(work=work, discovered=[ProductKey(Kind.APP, app_id)])

    def acknowledge(self, results):
        super().acknowledge(results)
        for result in results:
            note(acknowledged=result.work.task.url)

    def gave_up(self, task, reason):
        note(gave_up=task.url, reason=reason)


class Shouting(Scanner):
    name = "shouting"
    kind = Kind.APP

    def start_requests(self):
        for request in super().start_requests():
            request.headers["X-Mine"] = "1"
            yield request

    def read(self, work, response):
        note(read=work.row.id, was_finished=work.standing.is_finished, is_over=self.shift.is_over)
        result = super().read(work, response)
        for scan in result.scans:
            scan.product.title = scan.product.title.upper()
        return result


class Pipeline:
    def process_item(self, item):
        titles = [scan.product.title for scan in item.scans]
        note(piped=titles, error=item.error, is_result=isinstance(item, Result))
        return item
