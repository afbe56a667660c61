"""Finds a part of a word in many titles by reading only their distinct words, which are far fewer."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc


class WordIndex:
    def __init__(self, titles: Any) -> None:
        words = pc.split_pattern(titles, " ")
        entries = pa.table({"word": words.flatten(), "row": pc.list_parent_indices(words).cast(pa.int32())})
        by_word = entries.group_by("word", use_threads=False).aggregate([("row", "list")])
        self._words, self._rows = (by_word[name].combine_chunks() for name in ("word", "row_list"))

    def rows_with(self, part: str) -> Any:
        """The places of the titles that contain `part`, which has no space. Some may come twice."""
        return self._rows.filter(pc.match_substring(self._words, part)).flatten()
