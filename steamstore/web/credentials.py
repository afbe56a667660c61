"""The token, and the two things derived from it: a browser's session and the feed key.

Neither reveals the token, and a new token ends both.
"""

import hmac
import secrets
import time

SESSION_SECONDS = 30 * 86_400


def is_token(offered: str, token: str) -> bool:
    return bool(token) and _are_equal(offered.strip(), token)


def new_session(token: str) -> str:
    return _signed(token, f"{int(time.time()) + SESSION_SECONDS}.{secrets.token_hex(16)}")


def is_session(offered: str, token: str) -> bool:
    is_genuine = _are_equal(offered, _signed(token, offered.rpartition(".")[0]))
    return is_genuine and int(offered.partition(".")[0]) > time.time()


def feed_key(token: str) -> str:
    """Opens the Atom feeds and nothing else, so it may stand in an address."""
    return _signature(token, "feed key")[:32]


def is_feed_key(offered: str, token: str) -> bool:
    return _are_equal(offered.strip(), feed_key(token))


def _signed(token: str, text: str) -> str:
    return f"{text}.{_signature(token, f'session {text}')}"


def _signature(token: str, text: str) -> str:
    return hmac.digest(_bytes(token), _bytes(text), "sha256").hex()


def _are_equal(first: str, second: str) -> bool:
    return hmac.compare_digest(_bytes(first), _bytes(second))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
