"""What is read from Steam and handed to storage. Money is an integer count of hundredths."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

PAGE = "page"
"""The name of products' pages as a source of values, beside search and the price routes."""
MAX_ID = 2**31 - 1
UNKNOWN_TITLE = "Unknown"
NEVER = date(2000, 1, 1)


class Kind(StrEnum):
    APP = "app"
    BUNDLE = "bundle"
    SUB = "sub"


class ProductKey(NamedTuple):
    kind: Kind
    id: int

    def __str__(self) -> str:
        return f"{self.kind}/{self.id}"


class Outcome(StrEnum):
    """What a page turned out to be."""

    OK = "ok"
    AGE_GATE = "age_gate"
    LOGIN_REQUIRED = "login_required"
    REGION_LOCKED = "region_locked"
    STORE_ERROR = "store_error"
    UNRECOGNIZED = "unrecognized"


class Status(StrEnum):
    """What the last finished scan of a product found."""

    NEW = "new"
    OK = "ok"
    REMOVED = "removed"
    REGION_LOCKED = "region_locked"
    LOGIN_REQUIRED = "login_required"
    REDIRECTED = "redirected"


@dataclass(slots=True, kw_only=True)
class Offer:
    """One way to buy a product: a sub or a bundle. `kind` and `id` are None where Steam names neither."""

    kind: Kind | None = None
    id: int | None = None
    name: str | None = None
    price_regular: int | None = None
    price_final: int | None = None
    standing_discount: int | None = None
    """A bundle's own percentage off the sum of its parts. It is not a sale."""
    sale_ends_at: datetime | None = None
    is_free_to_keep: bool = False
    regular_margin: int = field(default=0, compare=False)
    """How far `price_regular` may be from the truth: 0, unless it had to be worked out from a percentage."""


@dataclass(slots=True, kw_only=True)
class Language:
    name: str
    interface: bool = False
    audio: bool = False
    subtitles: bool = False


@dataclass(slots=True, kw_only=True)
class Product:
    """An app, bundle or sub as one page or one batch reply describes it. None means not stated."""

    kind: Kind
    id: int
    title: str
    banner_url: str | None = None

    country: str | None = None
    """The country that the page says it served."""
    currency: str | None = None
    price_final: int | None = None
    price_regular: int | None = None
    is_free: bool = False
    headline_offer: Offer | None = None
    """The offer that the price belongs to."""
    offers: list[Offer] = field(default_factory=list)

    type: str | None = None
    """game, dlc, demo, mod, software, video, hardware, music or other."""
    short_description: str | None = None
    developers: list[str] = field(default_factory=list)
    publishers: list[str] = field(default_factory=list)
    release_text: str | None = None
    release_date: date | None = None
    is_coming_soon: bool | None = None
    is_early_access: bool | None = None
    genres: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    tag_ids: list[int] = field(default_factory=list)
    """Search rows give these in place of names. A page gives one for each of `tags`, or none at all."""
    tag_votes: dict[str, int] = field(default_factory=dict)
    """How many users applied each of `tags`."""
    features: list[str] = field(default_factory=list)
    platforms: list[str] = field(default_factory=list)
    """Among windows, mac and linux, in that order."""
    languages: list[Language] = field(default_factory=list)
    review_count: int | None = None
    review_percent: int | None = None
    review_summary: str | None = None
    review_positive: int | None = None
    review_negative: int | None = None
    review_languages: dict[str, int] = field(default_factory=dict)
    """Reviews by Steam's language code. Steam leaves the small languages out."""
    recent_review_count: int | None = None
    """In the last 30 days."""
    recent_review_percent: int | None = None
    metacritic: int | None = None
    achievement_count: int | None = None
    screenshots: list[str] = field(default_factory=list)
    dlc_ids: list[int] = field(default_factory=list)
    base_game_id: int | None = None

    description: str | None = None
    """Plain text, with a line for each paragraph."""
    requirements: dict[str, dict[str, str]] = field(default_factory=dict)
    """Plain text by platform and level: `requirements["windows"]["minimum"]`, or `"recommended"`."""
    deck_status: str | None = None
    """unknown, unsupported, playable or verified."""
    controller_support: str | None = None
    """full or partial."""
    similar_app_ids: list[int] = field(default_factory=list)
    website: str | None = None
    franchise: str | None = None
    trailers: list[str] = field(default_factory=list)
    """The address of each video."""
    age_rating: str | None = None
    """The agency and its rating, such as `PEGI 16`. The agency depends on the country."""
    content_notes: str | None = None
    """What the developers say about mature content."""
    drm_notice: str | None = None
    """The third-party DRM, such as `Denuvo`."""
    account_notice: str | None = None
    """The third-party account that is needed."""
    anti_cheat_notice: str | None = None
    """The anti-cheat software."""

    bundle_ids: list[int] = field(default_factory=list)
    """Bundles offered in an app's purchase area."""
    sub_ids: list[int] = field(default_factory=list)
    """Subs offered in an app's purchase area, or held by a bundle."""
    app_ids: list[int] = field(default_factory=list)
    """Apps contained in a bundle or sub."""
    price_of_parts: int | None = None
    """The sum of the parts at their regular prices, before the standing discount."""
    standing_discount: int | None = None
    bundle_type: str | None = None
    """complete_the_set or must_buy_together."""

    @property
    def key(self) -> ProductKey:
        return ProductKey(self.kind, self.id)


@dataclass(slots=True, kw_only=True)
class Reading:
    """A parsed page. `product` is set when the outcome is OK, `key` whenever the page names one."""

    outcome: Outcome
    key: ProductKey | None = None
    country: str | None = None
    product: Product | None = None
    reason: str | None = None
    """Why the outcome is not OK, in a few words."""
    unread: frozenset[str] = frozenset()
    """The fields of `product` that this page cannot tell."""


class Evidence(StrEnum):
    """What a reading is checked against."""

    REPLY = "within a reply"
    SOURCES = "between sources"
    TIME = "over time"
    ROUTE = "route"


class Check(NamedTuple):
    """One of the guard's tests, for one field of one source."""

    source: str
    """`page`, or a name in `steam.sources.SOURCES`."""
    field: str
    """An attribute of Product, a group (`price`, `reviews`, `tags`, `release`), `status` or `route`."""
    evidence: Evidence
    name: str
    """Tells apart the tests of one field, each of which applies to other products."""
    country: str = ""
    """Of a sweep's prices, whose format can change in one country alone."""


class Comparison(NamedTuple):
    """The outcome of a check for one product."""

    check: Check
    key: ProductKey | None
    mismatch: str | None = None
    """What differs, in a few words. None if the two agree."""


class PriceClaim(StrEnum):
    """How much a listing says about its product's price."""

    STATED = "stated"
    """The reply states the price. No price means that nothing is for sale."""
    UNPAID = "unpaid"
    """Free, or nothing for sale: the reply does not say which."""
    UNSTATED = "unstated"
    """An empty price cell."""
    DOUBTFUL = "doubtful"
    """A price is shown that may be a bundle's, or lacks its regular price. Another route must confirm it."""


@dataclass(slots=True, kw_only=True)
class Listing:
    """One product's entry in a sweep's reply. Without a product it is region-locked, or else unknown there.

    A route that gives prices alone leaves the product's title empty.
    """

    key: ProductKey
    product: Product | None = None
    is_region_locked: bool = False
    price_claim: PriceClaim = PriceClaim.STATED
    unconfirmed_price: tuple[int, str] | None = None
    """The final price and currency of a DOUBTFUL row that lacks only its regular price."""
    has_partial_reviews: bool = False
    """The review figures may leave out other languages, so they do not compare with those of a page."""
    price_checks: dict[str, str | None] = field(default_factory=dict)
    """By the name of each check that the entry allowed: how its price contradicts itself, or None."""


@dataclass(slots=True, kw_only=True)
class Scan:
    """A finished look at one product's page."""

    key: ProductKey
    status: Status
    day: date
    price_day: date
    seen_at: datetime
    country: str
    product: Product | None = None
    redirects_to: ProductKey | None = None
    language: str = "english"
    """The store language that was asked for."""
    unread: frozenset[str] = frozenset()
    """The fields that the page cannot tell, or that the guard has taken out. What is stored of them stays."""


@dataclass(slots=True, kw_only=True)
class Failure:
    """A look at a product's page that taught nothing."""

    key: ProductKey
    day: date
    seen_at: datetime
    reason: str
    is_final: bool = False
    """Trying again today would not help."""
    is_unimported: bool = False
    """The page is at hand, so the limit on downloads does not end its retries."""


@dataclass(slots=True, kw_only=True)
class Sweep:
    """One reply that describes many products."""

    country: str
    price_day: date
    seen_at: datetime
    listings: list[Listing]
    source: str = "items"
    """The name of the source that replied."""
    total: int | None = None
    """How many products the whole list holds, if the reply is one page of a list."""
    is_provisional: bool = False
    """The route may still have given the prices of the day before."""
    language: str = "english"
    """The store language that was asked for."""


class StoreChart(StrEnum):
    """One of the store's rankings."""

    TOP_SELLERS = "top_sellers"
    MOST_WISHLISTED = "most_wishlisted"


@dataclass(slots=True, kw_only=True)
class Ranking:
    """One page of a chart. Bundles and subs hold ranks too."""

    chart: StoreChart
    country: str
    day: date
    first_rank: int
    keys: list[ProductKey]


@dataclass(frozen=True, slots=True)
class ReviewMonth:
    month: date
    """Its first day."""
    up: int
    down: int


@dataclass(frozen=True, slots=True)
class ReviewDay:
    day: date
    up: int
    down: int


@dataclass(slots=True, kw_only=True)
class ReviewHistory:
    app_id: int
    seen_at: datetime
    months: list[ReviewMonth]
    days: list[ReviewDay] = field(default_factory=list)
    """The last 30."""


@dataclass(slots=True, kw_only=True)
class PlayerCount:
    app_id: int
    seen_at: datetime
    players: int


@dataclass(slots=True, kw_only=True)
class Review:
    """Nothing here says who wrote it."""

    id: int
    written_at: datetime
    edited_at: datetime
    language: str
    is_positive: bool
    votes_up: int
    votes_funny: int
    minutes_played: int | None
    """When it was written."""
    is_steam_purchase: bool
    is_free_copy: bool
    is_early_access: bool
    text: str


@dataclass(slots=True, kw_only=True)
class ReviewPage:
    """Some of an app's reviews, the last edited first."""

    app_id: int
    seen_at: datetime
    reviews: list[Review]
    next_cursor: str | None
    """None at the end of the list."""
    total: int | None = None
    """How many reviews Steam says there are. Only the first page tells."""


Demand = Ranking | ReviewHistory | PlayerCount | ReviewPage


class SweptRange(NamedTuple):
    """Rows of a list that were swept. A walk resumes from these, whatever Redis has kept."""

    first_row: int
    row_count: int
    total: int
    """The length of the whole list at the time."""
    swept_on: date
    seen_at: datetime


class WalkedPage(NamedTuple):
    walk: str
    country: str
    swept: SweptRange


@dataclass(slots=True, kw_only=True)
class DemandAttempt:
    """One request about an app's demand. What it found is in the same findings."""

    source: str
    app_id: int
    day: date
    cursor: str
    """Set for a page of a download of all reviews."""
    has_failed: bool
    is_cursor_refused: bool


@dataclass(slots=True, kw_only=True)
class PageVisit:
    """One attempt at a job's page. The counts are totals, so saving it twice is harmless."""

    job_id: int
    run: str
    number: int
    state: str
    """The value of a `jobs.records.PageState`."""
    fetches: int
    imports: int
    status: int | None = None
    product_status: str | None = None
    title: str | None = None
    final_url: str | None = None
    error: str | None = None
    fetched_at: datetime | None = None
    links: Sequence[str] = ()
    next_page: str | None = None
    """Where the list that the seed began goes on."""


Progress = WalkedPage | DemandAttempt | PageVisit


@dataclass(slots=True, kw_only=True)
class Findings:
    """All that one response adds to the database. What the guard lets through is committed at once."""

    discovered: list[ProductKey] = field(default_factory=list)
    scans: list[Scan] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)
    tag_names: dict[int, str] = field(default_factory=dict)
    demand: list[Demand] = field(default_factory=list)
    progress: list[Progress] = field(default_factory=list)
    """How far the crawl has come. A replay of the archive has none."""
    comparisons: list[Comparison] = field(default_factory=list)
    """For the guard."""
    language: str = "english"
    """The store language that was asked for."""
