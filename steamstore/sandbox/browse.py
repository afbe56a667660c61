"""The browse pages: home, a hub, genres, tags and companies."""

from html import escape

from steamstore.sandbox import markup
from steamstore.sandbox.markup import Visit
from steamstore.sandbox.models import SandboxProduct

_SHELF = 12
_PAGE = 25


def home(visit: Visit) -> str:
    products = visit.store.browsable(visit.country)
    genres = sorted({genre for product in products for genre in product.genres})
    # Like the real one, it has a few links that have outlived their products.
    stale = [visit.store.cases[case] for case in ("removed", "redirected") if case in visit.store.cases]
    content = (
        f'<div class="home_page_gutter"><a href="{visit.origin}/category/staff_picks/">Staff picks</a> '
        f"{visit.links('genre', genres)}</div>{_shelf(visit, products[:_SHELF])}"
        + "".join(f'<a href="{visit.origin}/{key}/">From the archive</a> ' for key in stale)
    )
    return markup.page("Welcome to the sandbox", content, visit.country, canonical=visit.origin + "/")


def hub(visit: Visit) -> str:
    """Its products are named only in JSON, for a script to draw."""
    picks = [
        {"item_type": product.key.kind, "id": product.key.id}
        for product in visit.store.browsable(visit.country)[-_PAGE:]
    ]
    data = {"data-ch_main_list_data": [{"id": "picks", "apps": picks}]}
    return markup.page("Staff picks", '<div id="application_root"></div>', visit.country, data=data)


def by_name(visit: Visit, field: str, name: str) -> str:
    products = [
        product for product in visit.store.browsable(visit.country) if name in getattr(product, field)
    ]
    return markup.page(name, f"<h2>{escape(name)}</h2>{_shelf(visit, products[:_PAGE])}", visit.country)


def _shelf(visit: Visit, products: list[SandboxProduct]) -> str:
    return "".join(markup.tab_item(visit, product) for product in products)
