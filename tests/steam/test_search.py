import json

import pytest

from steamstore.errors import ShapeError
from steamstore.steam.routes.search import SEARCH_PAGE_SIZE, read_search_results, search_path


def reply(**fields):
    return json.dumps({"success": 1, "results_html": "", "total_count": 0, **fields}).encode()


def test_the_path_asks_for_a_full_page_of_everything():
    assert search_path(200).startswith(f"/search/results/?infinite=1&start=200&count={SEARCH_PAGE_SIZE}&")


def test_each_row_stands_for_one_product():
    rows = (
        '<a class="search_result_row" href="/app/10/" data-ds-itemkey="Sub_7" data-ds-appid="10,80">'
        "\ud83d</a>"
        '<a class="search_result_row" href="/bundle/3/x/"></a><a href="/app/99/">an advert</a>'
    )
    results = read_search_results(reply(results_html=rows, total_count=250))
    assert ([str(key) for key in results.keys], results.total) == (["sub/7", "bundle/3"], 250)


def test_past_the_end():
    assert read_search_results(reply()).keys == []


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (b"<html></html>", "not a JSON object"),
        (b"[]", "not a JSON object"),
        (b"\xff\xfe\xfd", "not a JSON object"),
        (reply(success=2), "failure"),
        (reply(results_html=None), "results_html"),
        (reply(total_count="many"), "total_count"),
    ],
)
def test_another_shape_is_refused(body, why):
    with pytest.raises(ShapeError, match=why):
        read_search_results(body)
