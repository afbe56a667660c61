import pytest

from steamstore.errors import InputError
from steamstore.sandbox import Sandbox
from steamstore.sandbox.store import WISHLIST_STEAM_ID
from steamstore.storage.schema.watching import watches
from steamstore.watching.wishlists import steam_id_in
from tests.support.findings import rows

ID = WISHLIST_STEAM_ID


def test_a_steam_id_is_found_in_any_address_that_holds_one():
    for text in (
        f" {ID}\n",
        f"https://store.steampowered.com/wishlist/profiles/{ID}/#sort=order",
        f"steamcommunity.com/profiles/{ID}/wishlist",
        f"https://api.steampowered.com/IWishlistService/GetWishlist/v1/?steamid={ID}",
    ):
        assert steam_id_in(text) == ID
    assert [steam_id_in(text) for text in ("620", f"{ID}0", f"{ID}\n620", "list.csv")] == [None] * 4
    with pytest.raises(InputError, match="dynamicstore/userdata"):
        steam_id_in("https://store.steampowered.com/wishlist/id/someone/")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_wishlist_is_fetched_only_where_the_api_host_may_be_used(
    steamstore, database, database_url, redis_url
):
    with Sandbox(apps=12, two_hosts=True) as store:
        steamstore.env |= {"STORE_URL": store.url, "API_URL": store.api_url}
        steamstore.env |= {"DATABASE_URL": database_url, "REDIS_URL": redis_url}
        refused = steamstore.start("watch", "import", ID)
        assert refused.wait(60) == 1
        (said,) = refused.output().splitlines()
        assert "robots.txt" in said
        assert f"open {store.api_url}/IWishlistService/GetWishlist/v1/?steamid={ID} in a browser" in said
        assert rows(database, watches) == []

        allowed = steamstore.start("watch", "import", ID, "--discount", "50", API_OBEY_ROBOTS="false")
        assert allowed.wait(60) == 0, allowed.output()
        wished = sorted((key.id, 50) for key in store.wishlists[ID])
    assert rows(database, watches, "product_id", "threshold") == wished
