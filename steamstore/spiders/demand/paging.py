"""Where a list of review texts ends."""

from dataclasses import dataclass, field

from steamstore.items import ReviewPage
from steamstore.steam.routes.demand import REVIEWS_A_PAGE

EMPTY_PAGES_TO_END = 3
MOST_EMPTY_PAGES = 20


@dataclass
class ReviewPaging:
    """What this run has seen of one app's list of reviews."""

    reviews_left: int = 0
    empty_pages: int = 0
    cursors: set[str] = field(default_factory=set)

    def goes_on(self, cursor: str, page: ReviewPage) -> bool:
        """Some lists never end, but go round in a circle or on through empty pages."""
        self.cursors.add(cursor)
        self.reviews_left = max(0, (page.total or self.reviews_left) - len(page.reviews))
        self.empty_pages = 0 if page.reviews else self.empty_pages + 1
        # Hidden reviews can empty as many pages as they would have filled.
        most_empty = min(EMPTY_PAGES_TO_END + self.reviews_left // REVIEWS_A_PAGE, MOST_EMPTY_PAGES)
        return page.next_cursor not in self.cursors and self.empty_pages < most_empty
