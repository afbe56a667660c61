"""The JSON API. The `router` of each module here is discovered and served under /api."""
