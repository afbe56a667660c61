from collections import Counter
from datetime import date, datetime
from random import Random

import pytest

from steamstore.clock import Clock
from steamstore.guard.between_sources import compare_sources
from steamstore.items import (
    Check,
    Comparison,
    Evidence,
    Failure,
    Findings,
    Kind,
    Listing,
    Offer,
    PriceClaim,
    Product,
    ProductKey,
    Scan,
    Status,
    Sweep,
)

DAY = date(2027, 1, 4)
NOON = datetime.fromisoformat("2027-01-04T20:00")
FIRST_HOUR = datetime.fromisoformat("2027-01-04T18:30")
FACTS = {
    "title": "Portal", "currency": "USD", "price_regular": 1000, "price_final": 500,
    "release_date": date(2020, 5, 1), "release_text": "May 1, 2020", "platforms": ["windows"],
    "review_count": 400, "review_percent": 90, "tag_ids": [1, 2, 3],
}  # fmt: skip
NO_PRICE = {"price_regular": None, "price_final": None}


def said(source, number=1, *, kind=Kind.APP, at=NOON, day=DAY, status=Status.OK, listing=(), **changes):
    facts = FACTS | ({"title": ""} if source == "appdetails" else {}) | changes
    product = Product(kind=kind, id=number, **facts)
    common = {"price_day": day, "seen_at": at, "country": "US"}
    if source == "page":
        shown = product if status is Status.OK else None
        return Findings(scans=[Scan(key=product.key, status=status, day=day, product=shown, **common)])
    listings = [Listing(key=product.key, product=product, **dict(listing))]
    return Findings(sweeps=[Sweep(source=source, listings=listings, **common)])


def blamed(*findings):
    found = compare_sources(findings, "US", Clock())
    return {f"{check.source}.{check.field}.{check.name}" for check, _, mismatch in found if mismatch}


def among_three(source, **changes):
    return [said(each, **(changes if each == source else {})) for each in ("search", "appdetails", "page")]


@pytest.mark.parametrize(
    ("source", "changes", "expected"),
    [
        ("appdetails", {"price_regular": 10, "price_final": 5}, "price.regular"),
        ("appdetails", {"price_final": 1000}, "price.sale"),
        ("appdetails", {"currency": "EUR"}, "price.regular"),
        ("appdetails", NO_PRICE | {"listing": {"price_claim": PriceClaim.UNPAID}}, "price.regular"),
        ("search", {"price_regular": 500}, "price.regular price.sale"),
        ("search", {"platforms": []}, "platforms.list"),
        ("search", {"release_date": None, "release_text": "2020|05|01"}, "release.date"),
        ("page", NO_PRICE, "price.regular"),
        ("page", {"review_count": None}, "reviews.count"),
        ("page", {"tag_ids": []}, "tags.list"),
        ("page", {"status": Status.REMOVED}, "status.removed"),
    ],
)
def test_the_source_that_is_odd_or_lacking_is_blamed_alone(source, changes, expected):
    assert blamed(*among_three(source, **changes)) == {f"{source}.{each}" for each in expected.split()}


@pytest.mark.parametrize(
    ("source", "changes"),
    [
        ("search", {"title": "PORTAL™"}),
        ("search", {"review_count": 90, "review_percent": 70, "listing": {"has_partial_reviews": True}}),
        ("search", NO_PRICE | {"listing": {"price_claim": PriceClaim.DOUBTFUL}}),
        ("search", {"release_date": None, "release_text": "Q2 2020"}),
        ("search", {"release_date": date(2020, 4, 30)}),
        ("page", {"review_count": 408, "review_percent": 89}),
        ("page", {"tag_ids": [3, 1, 9, 8, 7], "platforms": []}),
        ("page", {"status": Status.REGION_LOCKED}),
        ("page", {"status": Status.LOGIN_REQUIRED}),
        ("page", {"price_final": 1000, "day": date(2027, 1, 5)}),
        ("appdetails", {"price_final": 1000, "at": FIRST_HOUR}),
    ],
)
def test_an_ordinary_difference_does_not_count(source, changes):
    assert blamed(*among_three(source, **changes)) == set()


def test_another_edition_that_the_page_offers_is_no_difference():
    deluxe = {"price_regular": 3000, "price_final": 3000}
    others = said("search"), said("appdetails", **deluxe)
    assert blamed(*others, said("page")) == {"appdetails.price.regular"}
    assert blamed(*others, said("page", offers=[Offer(kind=Kind.SUB, id=7, **deluxe)])) == set()


def test_a_price_that_turns_during_the_audit_is_left_out():
    earlier = [said("search", price_final=1000), said("appdetails"), said("page")]
    assert blamed(*earlier) == {"search.price.sale"}
    assert blamed(*earlier, said("search")) == set()


def test_a_value_that_its_own_reply_contradicts_is_left_out():
    search, details, page = among_three("page", **NO_PRICE)
    check = Check("page", "price", Evidence.REPLY, "store item")
    page.comparisons.append(Comparison(check, ProductKey(Kind.APP, 1), "differs"))
    assert blamed(search, details, page) == set()


def test_between_two_the_one_with_less_credit_is_blamed_and_both_if_neither_has_any():
    dispute = said("search", 2), said("appdetails", 2, price_final=1000)
    assert blamed(*dispute) == {"search.price.sale", "appdetails.price.sale"}
    assert blamed(*dispute, said("search"), said("page")) == {"appdetails.price.sale"}


@pytest.mark.parametrize(("regular", "expected"), [(4003, set()), (3600, {"bundles.price.regular"})])
def test_an_offer_is_the_pages_word_on_a_bundle(regular, expected):
    offer = Offer(kind=Kind.BUNDLE, id=9, price_regular=4000, price_final=2000)
    bundle = said("bundles", 9, kind=Kind.BUNDLE, price_regular=regular, price_final=2000)
    assert blamed(said("search"), said("page", offers=[offer]), bundle) == expected


def test_a_listed_app_must_have_a_readable_page_but_search_may_lag_a_removal():
    failure = Failure(key=ProductKey(Kind.APP, 1), day=DAY, seen_at=NOON, reason="unrecognized")
    assert blamed(said("search"), Findings(failures=[failure])) == {"page.status.readable"}
    assert blamed(said("search"), said("page", status=Status.REMOVED)) == set()


@pytest.mark.parametrize("seed", range(30))
def test_whichever_source_misreads_prices_no_other_is_blamed_in_any_order(seed):
    random = Random(seed)
    faulty, findings = random.choice(["search", "appdetails", "page"]), []
    for number in range(1, 21):
        regular = random.randrange(200, 6000)
        final = random.choice([regular, regular // 2])
        for source in ["search", "appdetails", "page"][: 3 if number <= 3 else random.choice([2, 3])]:
            scale = 100 if source == faulty else 1
            findings.append(said(source, number, price_regular=regular * scale, price_final=final * scale))
    random.shuffle(findings)
    found = compare_sources(findings, "US", Clock())
    assert Counter(check.source for check, _, mismatch in found if mismatch).keys() == {faulty}
