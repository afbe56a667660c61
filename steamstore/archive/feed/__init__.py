"""The zip feed: from a directory index of zips, through a Redis list, to the list's one consumer."""
