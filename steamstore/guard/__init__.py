"""Detects a change in the store's format, and keeps the fields that it breaks out of the database."""
