"""The JSON API: each module's `router` is found by itself, and served under /api."""
