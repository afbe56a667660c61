"""Writes observations that may be old, and may have been written before as something else.

One that is newer than all that is known of its product takes a crawl's own path. Any other is set into the
history at its own time, and changes the present only where nothing has been seen since.
"""

from steamstore.storage.corrections.batches import Tally, correct_scans, correct_sweep
from steamstore.storage.corrections.memory import Memory

__all__ = ["Memory", "Tally", "correct_scans", "correct_sweep"]
