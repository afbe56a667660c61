"""Moved. This stays until its callers have."""

from steamstore.frontier.task_queue import Action
from steamstore.frontier.task_queue import TaskQueue as Ledger

__all__ = ["Action", "Ledger"]
