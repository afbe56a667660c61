"""`scrapy crawl catalog`: walk the store's search, or the API's Query, and the ids of bundles."""

from collections import Counter, defaultdict
from dataclasses import replace

from steamstore.errors import EndpointError, ShapeError
from steamstore.items import Findings, Kind, Progress, Sweep, SweptRange, WalkedPage
from steamstore.spiders.sweeps.agenda import Agenda, Steps
from steamstore.spiders.sweeps.base import Sweeper
from steamstore.spiders.sweeps.walks import BUNDLE_IDS, WALKS, Batch
from steamstore.steam.routes.sources import QUERY, Source
from steamstore.worker.work import Result

NO_MATCH = "it lists nothing where its other pages promise rows"


class CatalogSpider(Sweeper):
    name = "catalog"
    api_source = QUERY

    def configure(self) -> None:
        super().configure()
        self._page_of: dict[tuple[str, str], dict[int, Batch]] = defaultdict(dict)
        self._unmatched: set[tuple[str, str]] = set()

    def steps(self, agenda: Agenda) -> Steps:
        return agenda.catalogue()

    def left(self, agenda: Agenda) -> Counter[Source]:
        return Counter(batch.source for batch in agenda.catalogue_left())

    def failure(self, agenda: Agenda, left: Counter[Source]) -> EndpointError | None:
        """A list that stops short of its own count has met a limit on depth, which is no passing fault."""
        pages = agenda.catalogue_left()
        holes = {
            page.source
            for page in pages
            if (page.walk, page.country) not in self._unmatched
            or not agenda.progress(WALKS[page.walk], page.country).lacks_only_its_end()
        }
        return self.health.error(self.name, left, also_missing=left.keys() - holes)

    def accept(self, batch: Batch, findings: Findings) -> bool:
        if not findings.sweeps:
            return True
        [sweep] = findings.sweeps
        if batch.walk == BUNDLE_IDS.name:
            # Most ids are unknown, so only the control can show that a reply is whole.
            is_whole = {listing.key for listing in sweep.listings}.issuperset(batch.controls)
            sweep.total = batch.last_total if is_whole else None
            return is_whole
        if sweep.total is None:
            return False
        if sweep.total == 0:
            self._check_empty(batch, sweep)
        elif not batch.is_recheck and (other := self._page_repeated(batch, sweep)):
            # The list came in another order this time or that, so both pages may lack their own rows.
            self._recheck(sweep, batch, other)
        return True

    def _check_empty(self, batch: Batch, sweep: Sweep) -> None:
        if batch.start > 0:
            self._unmatched.add((batch.walk, batch.country))
        if batch.start > 0 or WALKS[batch.walk].is_never_empty or (batch.last_total or 0) > batch.source.size:
            raise ShapeError(NO_MATCH)
        if batch.last_total != 0 and not batch.is_recheck:
            self._recheck(sweep, batch)

    def _page_repeated(self, batch: Batch, sweep: Sweep) -> Batch | None:
        """Another page that had a good part of these rows. A list that drifts repeats only one or two."""
        page_of = self._page_of[batch.walk, batch.country]
        ids = [listing.key.id for listing in sweep.listings if listing.key.kind is Kind.APP]
        earlier = [page for each in ids if (page := page_of.get(each)) and not page.overlaps(batch)]
        page_of.update(dict.fromkeys(ids, batch))
        return earlier[0] if len(earlier) > max(2, batch.count // 10) else None

    def _recheck(self, sweep: Sweep, *batches: Batch) -> None:
        sweep.total = None
        for batch in batches:
            self.offer(replace(batch, is_recheck=True).task(priority=1))

    def progress_of(self, result: Result) -> list[Progress]:
        assert result.work.task
        batch = Batch.of(result.work.task)
        # The names of tags come in one reply, which counts as a list of one row.
        total = result.sweeps[0].total if result.sweeps else 1 if result.tag_names else None
        if total is None:
            return []
        swept = SweptRange(batch.start, batch.count, total, self.day, self.worker.seen_at(result.work))
        return [WalkedPage(batch.walk, batch.country, swept)]
