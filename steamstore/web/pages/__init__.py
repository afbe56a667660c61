"""The dashboard's pages. The `router` of each module here is discovered; see also `web.additions`."""
