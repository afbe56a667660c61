"""Findings made by hand, and a database to save them in."""

from dataclasses import replace
from datetime import datetime, timedelta

from steamstore.items import (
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
from steamstore.storage.writes import RetryPolicy, save
from steamstore.watching.alerts import queue_alerts

START = datetime(2026, 3, 1, 12)
POLICY = RetryPolicy(3, 2)


def at(day=0, seconds=0):
    return START + timedelta(days=day, seconds=seconds)


def app(app_id):
    return ProductKey(Kind.APP, app_id)


def offer(offer_id, final, regular=None, **fields):
    return Offer(kind=Kind.SUB, id=offer_id, price_final=final, price_regular=regular or final, **fields)


def product(product_id=10, final=999, regular=None, *, kind=Kind.APP, offers=None, **fields):
    """The first offer is the headline."""
    if offers is None:
        offers = [] if final is None else [offer(product_id + 1, final, regular)]
    headline = offers[0] if offers else None
    defaults = {
        "title": f"Game {product_id}",
        "currency": "USD" if headline else None,
        "price_final": headline and headline.price_final,
        "price_regular": headline and headline.price_regular,
        "is_free": bool(headline) and headline.price_regular == 0,
    }
    return Product(kind=kind, id=product_id, headline_offer=headline, offers=offers, **defaults | fields)


def scanned(subject, when=START, status=Status.OK, country="US", **fields):
    """`subject` is a product, or the key of one whose page showed none."""
    found = subject if isinstance(subject, Product) else None
    moment = {"day": when.date(), "price_day": when.date(), "seen_at": when}
    key = found.key if found else subject
    return Findings(scans=[Scan(key=key, status=status, country=country, product=found, **moment, **fields)])


def row(found, claim=PriceClaim.STATED):
    """A product as a source that names no offer lists it."""
    return Listing(key=found.key, product=replace(found, headline_offer=None, offers=[]), price_claim=claim)


def swept(subjects, when=START, country="US", **fields):
    listings = [
        each if isinstance(each, Listing) else Listing(key=each.key, product=each) for each in subjects
    ]
    moment = {"price_day": when.date(), "seen_at": when}
    return Findings(sweeps=[Sweep(country=country, listings=listings, **moment, **fields)])


def failed(key, when=START, reason="time-out"):
    return Findings(failures=[Failure(key=key, day=when.date(), seen_at=when, reason=reason)])


def store(database, *batch, now=START):
    return database.write(save_and_alert, batch, now)


def save_and_alert(connection, batch, now):
    saved = save(connection, batch, now, POLICY)
    queue_alerts(connection, saved.price_changes)
    return saved


def rows(database, table, *names, **where):
    """Values of the named columns in key order: bare for one name, tuples for several, dicts for none."""
    query = table.select().filter_by(**where).order_by(*table.primary_key)
    with database.connect() as connection:
        found = [dict(row) for row in connection.execute(query).mappings()]
    if len(names) == 1:
        return [row[names[0]] for row in found]
    return [tuple(row[name] for name in names) if names else row for row in found]
