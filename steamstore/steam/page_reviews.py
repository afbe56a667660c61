"""The review counts and scores on an app's page."""

from steamstore.items import Product
from steamstore.steam.document import Node, attribute, text_of, tidy
from steamstore.steam.ratings import read_count, read_percent, read_recent_rating, tooltip


def read_reviews(product: Product, glance: Node, section: Node) -> None:
    """`glance` is the summary beside the trailer, and `section` the list of reviews further down."""
    if rating := glance.css_first("[itemprop=aggregateRating]"):
        _read_overall(product, rating, section)
    if row := glance.css_first(".user_reviews_summary_row"):
        product.recent_review_percent, product.recent_review_count = read_recent_rating(tooltip(row))
    if positive := section.css_first("label[for=review_type_positive]"):
        product.review_positive = read_count(positive.text())
        product.review_negative = read_count(text_of(section, "label[for=review_type_negative]"))


def _read_overall(product: Product, rating: Node, section: Node) -> None:
    product.review_count = read_count(attribute(rating, "[itemprop=reviewCount]", "content")) or 0
    verdict = rating.css_first(".game_review_summary:not(.not_enough_reviews)")
    explanation = text_of(rating, ".responsive_reviewdesc") or tooltip(rating)
    # Newer pages rate a popular app in the reader's language, and give the whole count further down.
    everyone = section.css_first(".outlier_totals") if product.review_count else None
    if everyone and (total := read_count(text_of(everyone, ".global .review_summary_count"))):
        product.review_count = total
        verdict = everyone.css_first(".game_review_summary")
        explanation = attribute(everyone, "[data-tooltip-html]", "data-tooltip-html")
    if verdict:
        product.review_summary = tidy(verdict.text()) or None
        product.review_percent = read_percent(explanation)
