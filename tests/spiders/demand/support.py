from steamstore.catalogue.demand import demand_of
from steamstore.catalogue.review_texts import find_reviews
from steamstore.sandbox.reviews import InventedReviews
from tests.support.findings import app

REVIEWS_PATH = "/ajaxappreviews/"
PLAYERS_PATH = "/ISteamUserStats/GetNumberOfCurrentPlayers/v1/"
# The sandbox's list of reviews ends for the first of these, and repeats its last cursor for the second.
GAME, ENDLESS = 1010, 1040
DLC, UNRELEASED = 1020, 1100


def with_reviews(site, app_id, count):
    product = site.sandbox.products[app(app_id)]
    product.review_count, product.rhythm.reviews_per_day = count, 0.1
    return product


def true_ids(site, app_id):
    history = InventedReviews(site.sandbox, site.sandbox.products[app(app_id)])
    return [app_id * 10_000_000 + number for number in range(history.total)]


def stored_ids(site, app_id):
    pages = (site.database.read(find_reviews, app_id, page=page, per_page=1000) for page in (1, 2, 3))
    return sorted(review.id for page in pages for review in page.items)


def stored(site, app_id):
    return site.database.read(demand_of, app_id)


def cursors(site):
    """Those that were asked for, in order."""
    asked = (each for each in site.sandbox.requests if each.path.startswith(REVIEWS_PATH))
    return [each.query["cursor"] for each in asked]
