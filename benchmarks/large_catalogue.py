"""An invented catalogue with the proportions of the real one, written straight into the tables."""

import json
from datetime import timedelta
from itertools import accumulate, product
from random import Random

from sqlalchemy import Column, Integer, MetaData, Table, select

from steamstore.items import Kind, StoreChart
from steamstore.steam.languages import LANGUAGES, language_name
from steamstore.storage.bulk import chunks, insert_dicts, insert_rows, update_rows
from steamstore.storage.schema import products as tables
from steamstore.storage.schema.columns import metadata
from steamstore.storage.schema.demand import ranks, review_days, review_months
from steamstore.storage.schema.history import current_prices, exchange_rates, prices, reviews
from steamstore.storage.search_index import update_search_index
from steamstore.text import title_key

COUNTRIES = {"US": ("USD", 1), "GB": ("GBP", 1), "DE": ("EUR", 1), "JP": ("JPY", 100)}
SHARES = {Kind.APP: 0.92, Kind.BUNDLE: 0.03, Kind.SUB: 0.05}
COMMON_WORDS = "The of Pack Soundtrack Dark War Simulator Space Edition Dungeon Légende Night 2 传说 Hero™"
_SYLLABLES = "ka ro mi sta vel dor an tur is bel or fen gal nu shi pre lo wyn ter ash"
WORDS = [*COMMON_WORDS.split(), *("".join(each).title() for each in product(_SYLLABLES.split(), repeat=3))]
TAGS = [f"Tag {number}" for number in range(1, 451)]
GENRES = [f"Genre {number}" for number in range(1, 31)]
LIST_VARIANTS = 1999
_WORD_WEIGHTS = list(accumulate(1 / rank for rank in range(2, len(WORDS) + 2)))


def ids_of(kind, products):
    return range(10, 10 * round(products * SHARES[kind]) + 1, 10)


def build(database, products, now):
    chance = Random(1)
    indexes = [index for table in metadata.sorted_tables for index in table.indexes]
    with database.transaction() as connection:
        for index in indexes:
            index.drop(connection)
        for kind in Kind:
            for ids in chunks(ids_of(kind, products), 5000):
                rows = [_product(chance, kind, product_id, now) for product_id in ids]
                insert_dicts(connection, tables.PRODUCTS[kind], rows)
                update_search_index(connection, kind, {}, rows)
                _add_prices(connection, chance, kind, ids, now)
                if kind is Kind.APP:
                    _add_own_lists(connection, chance, rows, products, now)
        _add_common_lists(connection, chance)
        _add_contents(connection, chance, products)
        for index in indexes:
            index.create(connection)


def _product(chance, kind, product_id, now):
    title = " ".join(chance.choices(WORDS, cum_weights=_WORD_WEIGHTS, k=chance.randint(2, 5)))
    read_at = now - timedelta(days=chance.randrange(6))
    row = {
        "id": product_id,
        "title": title,
        "search_title": title_key(title),
        "banner_url": f"https://images.invalid/store_item_assets/{kind}s/{chance.getrandbits(160):x}/header.jpg",
        "is_active": chance.random() < 0.97,
        "status": "ok",
        "last_scanned_on": read_at.date(),
        "first_seen_at": now - timedelta(days=400 if chance.random() < 0.9 else chance.randrange(400)),
        "scanned_at": read_at,
        "read_at": read_at,
        "listed_on": now.date(),
    }
    if kind is not Kind.APP:
        return row
    released = now.date() - timedelta(days=chance.randrange(6000))
    is_reviewed = chance.random() < 0.6
    return row | {
        "type": chance.choices(("game", "dlc", "demo", "music"), (60, 25, 10, 5))[0],
        "short_description": " ".join(chance.choices(WORDS, k=25)),
        "release_text": f"{released:%d %b, %Y}",
        "release_date": released if chance.random() < 0.85 else None,
        "on_windows": True,
        "on_mac": chance.random() < 0.2,
        "on_linux": chance.random() < 0.14,
        "review_count": min(int(chance.paretovariate(0.4)), 9_000_000) if is_reviewed else None,
        "review_percent": chance.randint(30, 100) if is_reviewed else None,
        "review_summary": "Mostly Positive" if is_reviewed else None,
    }


def _add_prices(connection, chance, kind, ids, now):
    """Two rows for each product and country on average. One product in six is on sale."""
    history, current = [], []
    for product_id in ids:
        regular = chance.choice((0, 99, 199, 299, 499, 499, 999, 999, 1499, 1999, 2999, 5999))
        length = chance.choices((1, 2, 3, 5, 121), (650, 180, 130, 36, 4))[0] if regular else 1
        cuts = [chance.choice((10, 25, 50, 75, 90)) * (step % 2) for step in range(length)]
        days = [400, *sorted(chance.sample(range(400 if length % 2 else 14), length - 1), reverse=True)]
        moments = [now - timedelta(days=each) for each in days]
        ends_at = now + timedelta(days=chance.randint(-1, 9)) if cuts[-1] else None
        for country, (currency, scale) in sorted(COUNTRIES.items()):
            finals = [regular * (100 - cut) // 100 * scale for cut in cuts]
            common = (kind.value, product_id, country, currency, regular * scale, "batch")
            history += [(*common, *change) for change in zip(moments, finals, strict=True)]
            latest = (moments[-1], finals[-1], cuts[-1], ends_at, min(finals), moments[-1])
            current.append((*common, *latest, True, now, now, moments[0]))
    names = ("kind", "product_id", "country", "currency", "regular", "source", "valid_from", "final")
    insert_rows(connection, prices, history, names)
    names += (
        "discount_percent",
        "sale_ends_at",
        "lowest",
        "lowest_at",
        "is_available",
        "seen_at",
        "checked_at",
        "first_from",
    )
    insert_rows(connection, current_prices, current, names)


def _add_own_lists(connection, chance, apps, products, now):
    for table, word in ((tables.app_developers, "Studio"), (tables.app_publishers, "Publisher")):
        names = [f"{word} {int((products / 3) ** chance.random())}" for _ in apps]
        rows = [(app["id"], 1, name, name.lower()) for app, name in zip(apps, names, strict=True)]
        insert_rows(connection, table, rows)
    offers = [(app["id"], 1, "sub", app["id"] + 1, app["title"], "US", "USD", 999, 999, None) for app in apps]
    insert_rows(connection, tables.app_offers, offers)
    dlc = [
        (app["id"], place, app["id"] + 10 * place)
        for app in apps[::20]
        for place in range(1, min(int(chance.paretovariate(0.8)), 1000) + 1)
    ]
    insert_rows(connection, tables.app_dlc, dlc)
    counts = [
        (app["id"], now - timedelta(days=back), app["review_count"] - back, app["review_percent"], "batch")
        for app in apps
        for back in range(min((app["review_count"] or 0) // 2000, 365))
    ]
    insert_rows(connection, reviews, counts)


def _add_common_lists(connection, chance):
    """Each app takes one of so many prepared lists, which lets the database write the millions of rows."""

    def popular(names, most):
        drawn = chance.choices(
            names, [1 / rank for rank in range(3, len(names) + 3)], k=chance.randint(2, most)
        )
        return [(name, name.lower()) for name in dict.fromkeys(drawn)]

    def several(most):
        return range(chance.randint(1, most))

    makers = {
        tables.app_tags: lambda: popular(TAGS, 28),
        tables.app_genres: lambda: popular(GENRES, 4),
        tables.app_features: lambda: [(f"Feature {each}",) for each in several(8)],
        tables.app_languages: lambda: [
            (language_name(LANGUAGES[each]), True, each < 2, True) for each in several(10)
        ],
        tables.app_screenshots: lambda: [
            (f"https://images.invalid/store_item_assets/ss_{chance.getrandbits(160):x}.jpg",)
            for _ in several(12)
        ],
    }
    for table, make in makers.items():
        columns = [Column(column.name, column.type, primary_key=column.primary_key) for column in table.c[1:]]
        prepared = Table("prepared", MetaData(), Column("variant", Integer, primary_key=True), *columns)
        prepared.create(connection)
        rows = [(each, place, *row) for each in range(LIST_VARIANTS) for place, row in enumerate(make(), 1)]
        insert_rows(connection, prepared, rows)
        app_id = tables.apps.c.id
        taken = select(app_id, *columns).where(prepared.c.variant == app_id % LIST_VARIANTS)
        connection.execute(table.insert().from_select(table.c.keys(), taken))
        prepared.drop(connection)


def _add_contents(connection, chance, products):
    app_ids = ids_of(Kind.APP, products)
    for kind, table, most in ((Kind.BUNDLE, tables.bundle_apps, 12), (Kind.SUB, tables.sub_apps, 3)):
        rows = [
            (owner, place, app_id)
            for owner in ids_of(kind, products)
            for place, app_id in enumerate(chance.sample(app_ids, chance.randint(1, most)), 1)
        ]
        insert_rows(connection, table, rows)


def add_demand(database, now):
    """What only the market's report reads: announcements, ranks, rates and a year of daily reviews."""
    chance, app, today = Random(4), tables.apps.c, now.date()
    with database.transaction() as connection:
        if connection.scalar(select(exchange_rates.c.currency).limit(1)):
            return
        rates = [(today, currency, today, scale) for currency, scale in COUNTRIES.values()]
        insert_rows(connection, exchange_rates, rates)

        announced = connection.scalars(select(app.id).where(app.review_count.is_(None))).all()[::2]
        due = {each: today + timedelta(chance.randrange(1, 500)) for each in announced}
        rows = [{"id": each, "is_coming_soon": True, "release_date": day} for each, day in due.items()]
        update_rows(connection, tables.apps, rows)
        wanted = enumerate(chance.sample(announced, min(len(announced), 500)), 1)
        chart = (StoreChart.MOST_WISHLISTED.value, "US", today)
        insert_rows(connection, ranks, [(*chart, rank, each) for rank, each in wanted])

        most_reviewed = select(app.id).where(app.review_count >= 2000).order_by(app.review_count.desc())
        popular = connection.scalars(most_reviewed).all()
        languages = json.dumps({code: 2000 // place for place, code in enumerate(LANGUAGES[:15], 4)})
        details = [(each, "word " * 800, languages) for each in popular]
        insert_rows(connection, tables.app_details, details, ("app_id", "description", "review_languages"))
        for each in popular[:5000]:
            _add_year_of_sales(connection, chance, each, now)


def _add_year_of_sales(connection, chance, app_id, now):
    days = [now.date() - timedelta(back) for back in range(400, 0, -1)]
    insert_rows(connection, review_days, [(app_id, day, chance.randrange(20), 1, now) for day in days])
    insert_rows(connection, review_months, [(app_id, day, 300, 30, now) for day in days if day.day == 1])
    own = prices.delete().filter_by(kind="app", product_id=app_id, country="US")
    connection.execute(own.where(prices.c.valid_from < now - timedelta(14)))
    history = [
        ("app", app_id, "US", now - timedelta(start - later), "USD", 2000, final)
        for start in range(400, 60, -60)
        for later, final in ((0, 2000), (30, chance.choice((500, 1000, 1500))), (37, 2000))
    ]
    insert_rows(connection, prices, history, prices.c.keys()[:7])
