"""Reads a product's page."""
