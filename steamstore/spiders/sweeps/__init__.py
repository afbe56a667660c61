"""Sweeps: the requests that describe many products at once, planned from what the database still lacks."""
