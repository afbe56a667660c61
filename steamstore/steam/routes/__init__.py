"""Reads the replies of search, the price routes and the API host."""
