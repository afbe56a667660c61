"""The JSON API: one router a module."""
