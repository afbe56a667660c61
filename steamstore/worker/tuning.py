"""Moved. This stays until its callers have."""

from steamstore.commands.tuning import tune_process

__all__ = ["tune_process"]
