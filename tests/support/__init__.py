"""Helpers and fixtures shared by the tests. Every `*_fixtures.py` here is a pytest plugin."""
