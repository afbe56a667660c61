"""Servers that steamstore runs for itself."""
