"""The truth about the sandbox's products, which its pages and its batch replies both tell."""

from collections.abc import Iterable
from datetime import UTC, date, datetime

from steamstore.items import Kind, ProductKey, Status
from steamstore.sandbox import history, money
from steamstore.sandbox.catalogue import DEFAULT_APPS, invent
from steamstore.sandbox.models import Price, Reviews, SandboxProduct
from steamstore.steam.countries import currency_of


class Store:
    def __init__(
        self, apps: int = DEFAULT_APPS, *, seed: int = 0, today: date | None = None, plain: bool = False
    ) -> None:
        self.products, self.cases = invent(apps, seed, plain=plain)
        self._today = today

    @property
    def today(self) -> date:
        """The UTC date, until it is set."""
        return self._today or datetime.now(UTC).date()

    @today.setter
    def today(self, day: date) -> None:
        self._today = day

    def status(self, key: ProductKey, country: str = "US") -> Status:
        """What a scan of the product's page should find today."""
        ware = self.products.get(key)
        if ware is None or self._is_gone(ware) or self._is_gone(self._described_by(ware)):
            return Status.REMOVED
        if ware.redirects_to:
            return Status.REDIRECTED
        if country in ware.locked_in or country in self._described_by(ware).locked_in:
            return Status.REGION_LOCKED
        return Status.LOGIN_REQUIRED if ware.login_wall else Status.OK

    def readable(self, kind: Kind | None = None, country: str = "US") -> list[ProductKey]:
        """The products whose pages can be read today."""
        keys = (key for key in self.products if kind in {None, key.kind})
        return [key for key in keys if self.status(key, country) is Status.OK]

    def on_show(self, keys: Iterable[ProductKey], country: str) -> list[SandboxProduct]:
        """Those of the products that exist today and are not locked in the country."""
        shown = {Status.OK, Status.LOGIN_REQUIRED}
        return [self.products[key] for key in list(keys) if self.status(key, country) in shown]

    def linked(self, keys: Iterable[ProductKey], country: str) -> list[SandboxProduct]:
        return [ware for ware in self.on_show(keys, country) if not ware.unlinked]

    def price(self, key: ProductKey, country: str = "US") -> Price | None:
        """Today's price, or None if the product cannot be bought there."""
        if not self.on_show([key], country):
            return None
        ware = self.products[key]
        if key.kind is Kind.BUNDLE and ware.price is None:
            return self._bundle_price(ware, country)
        if history.is_coming_soon(self._described_by(ware), self.today):
            return None
        ware = self._priced_by(ware)
        if (cents := history.us_price(ware, self.today)) is None:
            return None
        currency = currency_of(country)
        regular = ware.local_prices.get(country, money.local_price(cents, country))
        if regular and (sale := history.sale_on(ware, self.today)):
            return Price(currency, regular, money.discounted(regular, sale.percent, currency), sale.ends)
        return Price(currency, regular, regular)

    def parts(self, ware: SandboxProduct, country: str) -> list[tuple[SandboxProduct, Price]]:
        """What a bundle holds, each at its own price."""
        priced = ((part, self.price(part.key, country)) for part in self.on_show(ware.contents, country))
        return [(part, price) for part, price in priced if price]

    def offers(self, ware: SandboxProduct, country: str) -> list[tuple[SandboxProduct, Price]]:
        """The ways to buy a product, its own first. An app with no sub is its own offer."""
        if not (price := self.price(ware.key, country)):
            return []
        own = self.on_show([ware.own_sub], country) if ware.own_sub and price.regular else []
        others = (
            (other, self.price(other.key, country)) for other in self.on_show(ware.other_offers, country)
        )
        return [(own[0] if own else ware, price), *((other, cost) for other, cost in others if cost)]

    def reviews(self, key: ProductKey) -> Reviews | None:
        return history.reviews_on(self.products[key], self.today)

    def release_date(self, key: ProductKey) -> date | None:
        return history.release_date(self.products[key], self.today)

    def is_coming_soon(self, key: ProductKey) -> bool:
        return history.is_coming_soon(self.products[key], self.today)

    def _is_gone(self, ware: SandboxProduct) -> bool:
        return ware.removed or history.is_away(ware, self.today)

    def _described_by(self, ware: SandboxProduct) -> SandboxProduct:
        """The app, for a sub that is that app's own; else the ware itself."""
        app = self.products.get(ware.contents[0]) if ware.contents else None
        return app if app and app.own_sub == ware.key else ware

    def _priced_by(self, ware: SandboxProduct) -> SandboxProduct:
        sub = self.products.get(ware.own_sub, ware) if ware.own_sub else ware
        return sub if sub.price is not None else self._described_by(ware)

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
