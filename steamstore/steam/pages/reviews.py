"""The review counts and scores on an app's page: JSON since August 2026, and markup before.

A popular app's headline counts only the reviews in the reader's language, so it is the last resort.
"""

import re
from typing import NamedTuple

from steamstore.items import MAX_ID, Product
from steamstore.steam.details import read_count, read_percent, read_recent_rating, tooltip
from steamstore.steam.document import Node, attribute, json_object, text_of, tidy
from steamstore.steam.fields import Fields
from steamstore.steam.pages.embedded import entries, member
from steamstore.text import fold

SCORE_NAMES = {
    1: "Overwhelmingly Negative", 2: "Very Negative", 3: "Negative", 4: "Mostly Negative", 5: "Mixed",
    6: "Mostly Positive", 7: "Positive", 8: "Very Positive", 9: "Overwhelmingly Positive",
}  # fmt: skip
_LANGUAGE_CODE = re.compile("[a-z_]{2,20}")
_SAYS_LANGUAGE = re.compile(
    r"english|langu|sprache|idioma|lingua|\btaal|j[ae]zy[ck]|nyelv|limba|kiel|sprog|sprak|\bdil|bahasa"
    r"|ngon ngu|язык|\bмов|език|γλωσσ|ภาษา|语言|語言|言語|언어|لغت"
)


class _Summary(NamedTuple):
    reviews: int
    percent: int | None
    score: str | None
    """This and the percentage are None while there are too few reviews for a score."""


def read_reviews(product: Product, glance: Node, section: Node) -> None:
    """`glance` is the summary beside the trailer, and `section` the list of reviews further down."""
    props = json_object(attribute(section, "[data-featuretarget=appreviews]", "data-props")) or {}
    summaries = member(props, "summary_options")
    headline = glance.css_first("[itemprop=aggregateRating]")
    if overall := _summary(member(summaries, "summaryGlobalNoOutliers")):
        product.review_count, product.review_percent, product.review_summary = overall
        _translate_score(product, glance, summaries)
    elif headline:
        _read_total(product, headline, section, summaries)
    if (recent := _summary(member(summaries, "summaryRecent"))) and recent.score:
        product.recent_review_count, product.recent_review_percent, _ = recent
    elif row := glance.css_first(".user_reviews_summary_row"):
        product.recent_review_percent, product.recent_review_count = read_recent_rating(tooltip(row))
    if filters := member(props, "filter_options"):
        _read_filter_options(product, filters)
    else:
        _read_filter_labels(product, section)


def _count(fields: Fields, name: str) -> int | None:
    """A missing count is unknown, not zero: this JSON writes its zeros."""
    value = fields.get(name)
    return value if type(value) is int and 0 <= value <= MAX_ID else None


def _summary(fields: Fields) -> _Summary | None:
    total, positive = _count(fields, "nReviews"), _count(fields, "nReviewsPositive")
    if total is None or positive is None or positive > total:
        return None
    score = SCORE_NAMES.get(_count(fields, "eReviewScore") or 0) if total else None
    return _Summary(total, 100 * positive // total if score else None, score)


def _translate_score(product: Product, glance: Node, summaries: Fields) -> None:
    """The JSON has no words. A page in another language has its own only for the scores that it shows."""
    for name, row in (
        ("summaryDisplayed", "[itemprop=aggregateRating]"),
        ("summaryRecent", ".user_reviews_summary_row:not([itemprop])"),
    ):
        shown = _summary(member(summaries, name))
        if shown and shown.score and shown.score == product.review_summary:
            words = text_of(glance, f"{row} .game_review_summary")
            if words and words not in SCORE_NAMES.values():
                product.review_summary = words
            return


def _read_total(product: Product, headline: Node, section: Node, summaries: Fields) -> None:
    count = read_count(attribute(headline, "[itemprop=reviewCount]", "content"))
    verdict = headline.css_first(".game_review_summary:not(.not_enough_reviews)")
    explanation = text_of(headline, ".responsive_reviewdesc") or tooltip(headline)
    everyone = section.css_first(".outlier_totals") if count else None
    if everyone and (total := read_count(text_of(everyone, ".global .review_summary_count"))):
        count, verdict = total, everyone.css_first(".game_review_summary")
        explanation = attribute(everyone, "[data-tooltip-html]", "data-tooltip-html")
    elif summaries.get("bIsReviewLanguageOutlier") or _counts_one_language(headline, explanation):
        return
    # Without a count, a headline says that there are no reviews only if it shows no score.
    product.review_count = count if verdict else count or 0
    if verdict:
        product.review_summary = tidy(verdict.text()) or None
        product.review_percent = read_percent(explanation)


def _counts_one_language(headline: Node, explanation: str) -> bool:
    sentence = tidy(tooltip(headline).partition("<")[0])
    # Only the tooltip changes to "in your language", so in any language it then differs from the text.
    is_reworded = read_percent(sentence) is not None and sentence not in tidy(explanation)
    return is_reworded or bool(_SAYS_LANGUAGE.search(fold(f"{text_of(headline, '.subtitle')} {sentence}")))


def _read_filter_options(product: Product, filters: Fields) -> None:
    positive, negative = _count(filters, "nReviewsPositive"), _count(filters, "nReviewsNegative")
    if positive is not None and negative is not None:
        product.review_positive, product.review_negative = positive, negative
    for language in entries(filters, "rgLanguageOutliers"):
        _add_language(product, language.get("strLanguage"), _count(language, "nReviews"))


def _read_filter_labels(product: Product, section: Node) -> None:
    labels = {label.attrs.sget("for"): label for label in section.css("label[for^=review_]")}
    if (positive := labels.get("review_type_positive")) and (negative := labels.get("review_type_negative")):
        product.review_positive, product.review_negative = map(read_count, (positive.text(), negative.text()))
    for choice in section.css("input[name=review_language][data-language]") if labels else ():
        if label := labels.get(choice.attrs.sget("id")):
            count = read_count(text_of(label, ".user_reviews_count"))
            _add_language(product, choice.attrs.get("value"), count)


def _add_language(product: Product, code: object, count: int | None) -> None:
    if count and isinstance(code, str) and _LANGUAGE_CODE.fullmatch(code):
        product.review_languages[code] = count
