"""What the sandbox sells. A test may change any field of a product, and the next reply shows it."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from steamstore.items import Kind, ProductKey


class Sale(NamedTuple):
    percent: int
    """100 gives the product away, to keep."""
    ends: date | None = None
    """The first day without it."""


class Price(NamedTuple):
    """In hundredths of the currency. A bundle's prices include its standing discount."""

    currency: str
    regular: int
    final: int
    sale_ends: date | None = None

    @property
    def is_discounted(self) -> bool:
        return self.final < self.regular

    @property
    def is_free_to_keep(self) -> bool:
        return self.final == 0 < self.regular


class Reviews(NamedTuple):
    total: int
    percent: int

    @property
    def positive(self) -> int:
        """The fewest that give the percentage, which Steam rounds down."""
        return -(-self.total * self.percent // 100)

    @property
    def by_language(self) -> dict[str, "Reviews"]:
        """Only for a popular app, and without the small languages."""
        shares = {"schinese": (40, -6), "english": (35, 3), "german": (10, 0)} if self.total >= 2000 else {}
        return {
            code: Reviews(self.total * share // 100, min(max(self.percent + shift, 0), 100))
            for code, (share, shift) in shares.items()
        }


@dataclass(slots=True, kw_only=True)
class Rhythm:
    """How a product changes with the date. Each offset shifts a repeating cycle; None opts out of it."""

    sale_offset: int | None = None
    sale_period: int = 35
    joins_seasonal_sales: bool = False
    price_cut_offset: int | None = None
    giveaway_offset: int | None = None
    limited_run_offset: int | None = None
    break_offset: int | None = None
    delay_offset: int | None = None
    reviews_per_day: float = 0
    sale_boost: float = 0
    """How many times `reviews_per_day` a day of the calendar's sales adds."""
    is_price_fixed: bool = False
    """The calendar leaves its price alone. Its reviews go on as before, as they cannot be unwritten."""


@dataclass(slots=True, kw_only=True)
class SandboxProduct:
    """An app, a bundle or a sub."""

    key: ProductKey
    title: str
    type: str = "game"
    description: str = ""
    developers: list[str] = field(default_factory=list)
    publishers: list[str] = field(default_factory=list)
    genres: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    features: list[str] = field(default_factory=list)
    platforms: list[str] = field(default_factory=lambda: ["windows"])
    languages: list[str] = field(default_factory=lambda: ["English"])
    released: date | None = None
    """None for an app that is coming soon."""
    early_access: bool = False
    review_count: int = 0
    review_percent: int = 0
    metacritic: int | None = None
    achievements: int = 0
    """Its page no longer says how many. The block that did now counts as many items of the Points Shop."""

    memory_gb: int = 2
    """The minimum. Twice as much is recommended."""
    deck_status: str | None = None
    controller_support: str | None = None
    website: str = ""
    franchises: list[str] = field(default_factory=list)
    trailer_count: int = 0
    pegi_age: int | None = None
    content_notes: str = ""
    drm: str = ""
    account: str = ""
    anti_cheat: str = ""

    price: int | None = None
    """In US cents; other countries' prices follow from it. 0 is free, and None is nothing to buy."""
    local_prices: dict[str, int] = field(default_factory=dict)
    """Regular prices, by country, in place of the converted ones."""
    sale: Sale | None = None
    """In place of the calendar's sales."""
    rhythm: Rhythm = field(default_factory=Rhythm)
    standing_discount: int = 0
    must_buy_together: bool = False
    sale_icon_in_eu: bool = False
    """In euros, its sales show an icon in place of the percentage and the struck price."""
    bundle_in_row: ProductKey | None = None
    """The bundle whose price its search row shows, in place of its own."""
    free_row_is_blank: bool = False

    own_sub: ProductKey | None = None
    """The sub that holds just this app. Unless it is given a price, it has the app's."""
    other_offers: list[ProductKey] = field(default_factory=list)
    best_offer: ProductKey | None = None
    """What the batch endpoints call the best purchase option, if not the app's own sub."""
    contents: list[ProductKey] = field(default_factory=list)
    base_game: ProductKey | None = None
    dlc: list[ProductKey] = field(default_factory=list)
    related: list[ProductKey] = field(default_factory=list)
    """What its page links to. These links alone reach every app."""
    similar: list[ProductKey] = field(default_factory=list)
    """What the store suggests: other games of its niche."""
    has_demo: bool = False

    removed: bool = False
    locked_in: set[str] = field(default_factory=set)
    login_wall: bool = False
    mature: bool = False
    redirects_to: ProductKey | None = None
    hidden_from_query: bool = False
    """Left out of the API's Query, and of a search that filters by type or sale, sorts or ranks."""
    unlinked: bool = False
    """No page links to it, and a plain search leaves it out."""

    @property
    def is_app(self) -> bool:
        return self.key.kind is Kind.APP

    @property
    def paragraphs(self) -> list[str]:
        """The long description."""
        return [self.description, f"Made by {' and '.join(self.developers)}."]

    @property
    def tag_votes(self) -> dict[str, int]:
        most = 3 * self.review_count + 20
        return {name: most * 6 // (6 + place) for place, name in enumerate(self.tags)}

    def fix_price(self, cents: int | None, *, percent_off: int = 0, ends: date | None = None) -> None:
        """Sets the US price, and stops the calendar from changing it."""
        self.price = cents
        self.sale = Sale(percent_off, ends) if percent_off else None
        self.rhythm.is_price_fixed = True
