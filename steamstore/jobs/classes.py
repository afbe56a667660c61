"""Moved. This stays until its callers have."""

from steamstore.priority.classes import DEFAULT_CLASS, Classes, PriorityClass

__all__ = ["DEFAULT_CLASS", "Classes", "PriorityClass"]
