"""A stand-in store on loopback, with invented products, for `--demo` and for tests."""

from steamstore.sandbox.banners import BANNER_ORIGIN
from steamstore.sandbox.messages import Reply, Request
from steamstore.sandbox.models import Price, Sale, SandboxProduct
from steamstore.sandbox.server import Sandbox

__all__ = ["BANNER_ORIGIN", "Price", "Reply", "Request", "Sale", "Sandbox", "SandboxProduct"]
