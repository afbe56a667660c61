"""The pages that list products: home, a hub, genres, tags, companies and search."""

from collections.abc import Mapping
from html import escape
from urllib.parse import urlencode

from steamstore.items import Kind, ProductKey
from steamstore.sandbox import markup
from steamstore.sandbox.markup import Visit
from steamstore.sandbox.models import SandboxProduct
from steamstore.steam.addresses import read_id
from steamstore.text import fold

_SHELF = 12
_PAGE = 25
_MAX_RESULTS = 100


def home(visit: Visit) -> str:
    wares = _on_shelves(visit)
    genres = sorted({genre for ware in wares for genre in ware.genres})
    # Like the real one, it has a few links that have outlived their products.
    stale = [visit.store.cases[case] for case in ("removed", "redirected") if case in visit.store.cases]
    content = (
        f'<div class="home_page_gutter"><a href="{visit.origin}/category/staff_picks/">Staff picks</a> '
        f"{visit.links('genre', genres)}</div>{_shelf(visit, wares[:_SHELF])}"
        + "".join(f'<a href="{visit.origin}/{key}/">From the archive</a> ' for key in stale)
    )
    return markup.page("Welcome to the sandbox", content, visit.country, canonical=visit.origin + "/")


def hub(visit: Visit) -> str:
    """Its products are named only in JSON, for a script to draw."""
    picks = [{"item_type": ware.key.kind, "id": ware.key.id} for ware in _on_shelves(visit)[-_PAGE:]]
    data = {"data-ch_main_list_data": [{"id": "picks", "apps": picks}]}
    return markup.page("Staff picks", '<div id="application_root"></div>', visit.country, data=data)


def by_name(visit: Visit, field: str, name: str) -> str:
    wares = [ware for ware in _on_shelves(visit) if name in getattr(ware, field)]
    return markup.page(name, f"<h2>{escape(name)}</h2>{_shelf(visit, wares[:_PAGE])}", visit.country)


def search(visit: Visit, query: Mapping[str, str]) -> str:
    found, page = _found(visit, query), read_id(query.get("page")) or 1
    content = f'<div id="search_resultsRows">{_rows(visit, found[(page - 1) * _PAGE : page * _PAGE])}</div>'
    if page * _PAGE < len(found):
        onward = escape(urlencode({"term": query.get("term", ""), "page": page + 1}))
        content += f'<div class="search_pagination"><a href="{visit.origin}/search/?{onward}">&gt;</a></div>'
    return markup.page("Search", content, visit.country, body_class="search_page")


def search_results(visit: Visit, query: Mapping[str, str]) -> dict[str, object]:
    found, start = _found(visit, query), read_id(query.get("start")) or 0
    count = min(read_id(query.get("count")) or _PAGE, _MAX_RESULTS)
    rows = _rows(visit, found[start : start + count])
    return {"success": 1, "results_html": rows, "total_count": len(found), "start": start}


def _on_shelves(visit: Visit) -> list[SandboxProduct]:
    """Everything but the subs that merely hold one app."""
    products = visit.store.products
    keys: list[ProductKey] = [
        key for key, ware in list(products.items()) if key.kind is not Kind.SUB or len(ware.contents) > 1
    ]
    return visit.store.linked(keys, visit.country)


def _found(visit: Visit, query: Mapping[str, str]) -> list[SandboxProduct]:
    term = fold(query.get("term", ""))
    return [ware for ware in _on_shelves(visit) if not term or term in fold(ware.title)]


def _shelf(visit: Visit, wares: list[SandboxProduct]) -> str:
    return "".join(markup.tab_item(visit, ware) for ware in wares)


def _rows(visit: Visit, wares: list[SandboxProduct]) -> str:
    return "".join(
        f'<a href="{visit.address(ware)}?snr=1_7_7" {markup.identity(ware)} class="search_result_row">'
        f'<span class="title">{escape(ware.title)}</span></a>\n'
        for ware in wares
    )
