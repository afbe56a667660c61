"""A fresh copy of the Steam store's catalogue and price history."""

__version__ = "0.1.0"
