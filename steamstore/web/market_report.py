"""The market report in HTML: what its template is given, and the report as one file that needs no other."""

import re
from datetime import date
from typing import Any

from steamstore.catalogue.analysis.market import Market
from steamstore.catalogue.analysis.market.tags import SHOWN_TAGS, most_reviewed_tags
from steamstore.catalogue.analysis.similar import distinct_tags
from steamstore.catalogue.search import Filters
from steamstore.items import Kind
from steamstore.web.assets import static_text
from steamstore.web.charts import SPAN_MONTHS, Span, monthly_bars
from steamstore.web.rendering import render_text

STYLESHEETS = ("base.css", "parts.css", "analysis.css", "market.css")
LONGEST_NAME = 60


def report_values(found: Market, filters: Filters, span: Span) -> dict[str, Any]:
    releases = found.releases[-(SPAN_MONTHS[span] or 0) :]
    return {
        "found": found,
        "niche_tags": distinct_tags([*filters.main_tags, *filters.tags]),
        "chart": monthly_bars([(each.month, each.count) for each in releases], "release"),
        "commonest_tags": found.tags[:SHOWN_TAGS],
        "most_reviewed_tags": most_reviewed_tags(found.tags),
    }


def report_file(found: Market, filters: Filters, today: date, *, is_demo: bool, span: Span = "10y") -> str:
    return render_text(
        "market/file.html",
        **report_values(found, filters, span),
        links=None,
        applied=[
            (each, value)
            for each, value in filters.given()
            if each.name != "country" and value is not Kind.APP
        ],
        styles="\n".join(map(static_text, STYLESHEETS)),
        today=today,
        is_demo=is_demo,
    )


def file_name(filters: Filters, today: date) -> str:
    """Of ASCII letters and digits alone, as it goes into a header."""
    words = re.findall("[a-z0-9]+", " ".join((*filters.main_tags, *filters.tags)).lower()[:LONGEST_NAME])
    return "-".join(("market", *words, today.isoformat())) + ".html"
