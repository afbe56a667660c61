"""Checks that the store is still read right, and keeps a field that is not out of the database."""
