"""Writes observations that may be old, and may have been written before as something else.

An observation that is newer than all that is known of its product is written as a crawl would write it. Any
other is inserted into the history at its own time, and changes the current value only if it is the latest.
"""

from steamstore.storage.corrections.batches import Tally, correct_scans, correct_sweep
from steamstore.storage.corrections.memory import Memory

__all__ = ["Memory", "Tally", "correct_scans", "correct_sweep"]
