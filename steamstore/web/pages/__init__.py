"""The pages of the dashboard: each module's `router` is found by itself. See `web.additions`."""
