import asyncio

import aiohttp


def test_aiohttp_still_has_the_private_switch_that_the_download_handler_turns_off():
    """If this fails, see whether https://github.com/aio-libs/aiohttp/issues/10790 has gained a public one."""

    async def switch():
        async with aiohttp.ClientSession() as session:
            return session._retry_connection

    assert asyncio.run(switch()) is True
