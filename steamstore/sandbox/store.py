"""The sandbox's state: its products and its date. Pages and batch replies are both drawn from it."""

import threading
from collections.abc import Iterable
from copy import copy
from datetime import UTC, date, datetime, timedelta

from steamstore.items import Kind, ProductKey, Status
from steamstore.sandbox import history, money
from steamstore.sandbox.catalogue import DEFAULT_APPS, invent, invent_changes
from steamstore.sandbox.models import Price, Reviews, SandboxProduct
from steamstore.steam.countries import currency_of

WISHLIST_STEAM_ID = "76561202255233000"
"""The one account that has a wishlist, until a test adds another."""


class Store:
    def __init__(
        self, apps: int = DEFAULT_APPS, *, seed: int = 0, today: date | None = None, plain: bool = False
    ) -> None:
        self.products, self.cases = invent(apps, seed, plain=plain)
        self._changes = [] if plain else invent_changes(self.products)
        self.wishlists = {
            WISHLIST_STEAM_ID: [key for key in list(self.products)[:12:2] if key.kind is Kind.APP]
        }
        self.has_stale_prices = False
        """`appdetails` answers as on the day before. `fix_price` sets the price of both days."""
        self._today = today
        self._changes_lock = threading.Lock()
        self.apply_changes()

    @property
    def today(self) -> date:
        """The UTC date, until it is set."""
        return self._today or datetime.now(UTC).date()

    @today.setter
    def today(self, day: date) -> None:
        self._today = day
        self.apply_changes()

    def day_before(self) -> "Store":
        """A view of the same products at yesterday's prices."""
        view = copy(self)
        view._today = self.today - timedelta(days=1)
        return view

    def apply_changes(self) -> None:
        """Brings the facts that change with the date up to today."""
        with self._changes_lock:
            day = self.today
            for change in self._changes:
                change.move_to(day)

    def app(self, app_id: int) -> SandboxProduct | None:
        """The app, if it exists today in any country."""
        key = ProductKey(Kind.APP, app_id)
        return None if self.status(key) in (Status.REMOVED, Status.REDIRECTED) else self.products[key]

    def status(self, key: ProductKey, country: str = "US") -> Status:
        """What a scan of the product's page should find today."""
        product = self.products.get(key)
        if product is None or self._is_gone(product) or self._is_gone(self._described_by(product)):
            return Status.REMOVED
        if product.redirects_to:
            return Status.REDIRECTED
        if country in product.locked_in or country in self._described_by(product).locked_in:
            return Status.REGION_LOCKED
        return Status.LOGIN_REQUIRED if product.login_wall else Status.OK

    def readable(self, kind: Kind | None = None, country: str = "US") -> list[ProductKey]:
        """The products whose pages can be read today."""
        keys = (key for key in self.products if kind in {None, key.kind})
        return [key for key in keys if self.status(key, country) is Status.OK]

    def is_shown(self, key: ProductKey, country: str) -> bool:
        """Whether the product exists today and is not locked in the country."""
        return self.status(key, country) in (Status.OK, Status.LOGIN_REQUIRED)

    def on_show(self, keys: Iterable[ProductKey], country: str) -> list[SandboxProduct]:
        return [self.products[key] for key in list(keys) if self.is_shown(key, country)]

    def in_catalogue(self, country: str = "US") -> list[SandboxProduct]:
        """What a sweep of search can find: no app's own sub, and nothing that is `hidden_from_query`."""
        products = self.on_show(self.products, country)
        return [each for each in products if not each.hidden_from_query and self._described_by(each) is each]

    def browsable(self, country: str) -> list[SandboxProduct]:
        """What the browse pages list: no sub that holds just one app, and nothing that is `unlinked`."""
        products = self.linked(self.products, country)
        return [each for each in products if each.key.kind is not Kind.SUB or len(each.contents) > 1]

    def linked(self, keys: Iterable[ProductKey], country: str) -> list[SandboxProduct]:
        return [product for product in self.on_show(keys, country) if not product.unlinked]

    def price(self, key: ProductKey, country: str = "US") -> Price | None:
        """Today's price, or None if the product cannot be bought there."""
        if not self.is_shown(key, country):
            return None
        product = self.products[key]
        if key.kind is Kind.BUNDLE and product.price is None:
            return self._bundle_price(product, country)
        if history.is_coming_soon(self._described_by(product), self.today):
            return None
        product = self._priced_by(product)
        if (cents := history.us_price(product, self.today)) is None:
            return None
        currency = currency_of(country)
        regular = product.local_prices.get(country, money.local_price(cents, country))
        if regular and (sale := history.sale_on(product, self.today)):
            return Price(currency, regular, money.discounted(regular, sale.percent, currency), sale.ends)
        return Price(currency, regular, regular)

    def parts(self, product: SandboxProduct, country: str) -> list[tuple[SandboxProduct, Price]]:
        """What a bundle holds, each at its own price."""
        priced = ((part, self.price(part.key, country)) for part in self.on_show(product.contents, country))
        return [(part, price) for part, price in priced if price]

    def price_of_parts(self, bundle: SandboxProduct, country: str) -> int:
        """The sum of the parts' regular prices. A bundle that was given a price has one part: itself."""
        if bundle.price is not None and (price := self.price(bundle.key, country)):
            return price.regular
        return sum(price.regular for _, price in self.parts(bundle, country))

    def offers(self, product: SandboxProduct, country: str) -> list[tuple[SandboxProduct, Price]]:
        """The ways to buy a product, its own first. An app with no sub is its own offer."""
        if not (price := self.price(product.key, country)):
            return []
        own = self.on_show([product.own_sub], country) if product.own_sub and price.regular else []
        others = (
            (other, self.price(other.key, country)) for other in self.on_show(product.other_offers, country)
        )
        return [(own[0] if own else product, price), *((other, cost) for other, cost in others if cost)]

    def reviews(self, key: ProductKey) -> Reviews | None:
        return history.reviews_on(self.products[key], self.today)

    def release_date(self, key: ProductKey) -> date | None:
        return history.release_date(self.products[key], self.today)

    def is_coming_soon(self, key: ProductKey) -> bool:
        return history.is_coming_soon(self.products[key], self.today)

    def _is_gone(self, product: SandboxProduct) -> bool:
        return product.removed or history.is_away(product, self.today)

    def _described_by(self, product: SandboxProduct) -> SandboxProduct:
        """The app, for a sub that is that app's own; else the product itself."""
        app = self.products.get(product.contents[0]) if product.contents else None
        return app if app and app.own_sub == product.key else product

    def _priced_by(self, product: SandboxProduct) -> SandboxProduct:
        sub = self.products.get(product.own_sub, product) if product.own_sub else product
        return sub if sub.price is not None else self._described_by(product)

    def _bundle_price(self, bundle: SandboxProduct, country: str) -> Price | None:
        if not (prices := [price for _, price in self.parts(bundle, country)]):
            return None
        currency, percent = prices[0].currency, bundle.standing_discount
        return Price(
            currency,
            sum(money.bundled(price.regular, percent, currency) for price in prices),
            sum(money.bundled(price.final, percent, currency) for price in prices),
            min((price.sale_ends for price in prices if price.sale_ends), default=None),
        )
