from contextlib import closing

import pytest

from steamstore.frontier.connection import Server


@pytest.mark.parametrize(
    "options",
    [
        "decode_responses=True",
        "protocol=3",
        "encoding=latin-1",
        "legacy_responses=False",
        "max_connections=1",
    ],
)
def test_options_meant_for_other_programs_change_no_reply(redis_url, options):
    with closing(Server.at(f"{redis_url}{'&' if '?' in redis_url else '?'}{options}")) as server:
        server.connection_pool.get_connection()
        server.zadd("names", {"パズル": 1})
        assert server.zrange("names", 0, -1, withscores=True) == [("パズル".encode(), 1)]
