"""Text from Steam or a user, made fit for searching, storing and showing."""

import re
import unicodedata
from collections.abc import Collection, Iterable

_MARKS = re.compile("[™®©℠'’]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# Punctuation that is part of a name, as in "C#" or "[Neo] R&D".
_MEANINGFUL = frozenset("#%&@()[]{}")
# Between digits only a comma is dropped: "40,000" is 40000, but "1.5" is not 15.
_NOT_IN_WORDS = re.compile(r",|(?<![0-9])(?:[^\w ]|_)|(?:[^\w ]|_)(?![0-9])")
_NOT_WORD = re.compile(r"\W")
_ASCII_FOLDING = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256))).lower()
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_USERINFO = re.compile(r"(?<=://)\S*@")
_SECRET_PARAMETER = re.compile(r"(?i)\b(password|pwd|token|secret|key)(=|%3D)[^&\s]*")


def fold(text: str) -> str:
    """The form that searches compare: no case, accents, apostrophes or trademark signs."""
    plain = unicodedata.normalize("NFKD", _MARKS.sub("", text)).casefold()
    if not plain.isascii():
        plain = unicodedata.normalize("NFC", _ACCENTS.sub("", plain)).translate(_STROKED)
    return " ".join(plain.split())


def title_key(title: str) -> str:
    """A title as it is searched: folded and without punctuation, so that "stalker" is in "S.T.A.L.K.E.R."."""
    folded = fold(title)
    return without_punctuation(folded) or folded


def without_punctuation(text: str) -> str:
    return " ".join(_NOT_IN_WORDS.sub(_unless_punctuation, text).split())


def _unless_punctuation(match: re.Match[str]) -> str:
    is_dropped = unicodedata.category(match[0]).startswith("P") and match[0] not in _MEANINGFUL
    return "" if is_dropped else match[0]


def distinct_words(text: str) -> str:
    """A long text as it is searched: each of its folded words once, with a space before it."""
    return " ".join(["", *dict.fromkeys(_fold_each(dict.fromkeys(_ascii_folded(text).split())))])


def words_in_order(text: str) -> str:
    """As `distinct_words`, with every repeat."""
    return " ".join(["", *_fold_each(_ascii_folded(text).split())])


def _ascii_folded(text: str) -> str:
    # This runs for every page, so ASCII is folded in one pass and only the few other words one by one.
    return text.encode(errors="replace").translate(_ASCII_FOLDING, delete=b"'").decode()


def _fold_each(words: Collection[str]) -> Collection[str]:
    if "".join(words).isascii():
        return words
    return " ".join([word if word.isascii() else _folded_words(word) for word in words]).split()


def _folded_words(text: str) -> str:
    return _NOT_WORD.sub(" ", fold(text).replace("'", ""))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a sentence that suggests the nearest known word, or nothing if none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word[:100].lower(), list(known), n=1)
    return f" (did you mean {nearest[0]}?)" if nearest else ""


def printable(text: str) -> str:
    """One line that cannot drive a terminal or forge a log entry."""
    return text if text.isprintable() else _CONTROLS.sub(" ", text)


def redact(text: str) -> str:
    """The text without the credentials of any address in it."""
    return _SECRET_PARAMETER.sub(r"\1\2***", _USERINFO.sub("***@", text))


def cause(error: BaseException) -> str:
    """What went wrong, as one short line that is safe to log."""
    lines = str(getattr(error, "orig", None) or error).strip().splitlines()
    return printable(redact(lines[0]))[:300] if lines else type(error).__name__
