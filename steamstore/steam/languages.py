"""Steam's codes for languages, and the names that its English pages give them."""

from steamstore.text import fold

# Steam reports no error for any other code, so a stored setting is checked against these.
LANGUAGES = (
    *("arabic", "brazilian", "bulgarian", "czech", "danish", "dutch", "english", "finnish", "french"),
    *("german", "greek", "hungarian", "indonesian", "italian", "japanese", "koreana", "latam", "malay"),
    *("norwegian", "polish", "portuguese", "romanian", "russian", "schinese", "spanish", "swedish"),
    *("tchinese", "thai", "turkish", "ukrainian", "vietnamese"),
)
# Any other's name is its code.
_NAMES = {
    "brazilian": "Portuguese - Brazil",
    "koreana": "Korean",
    "latam": "Spanish - Latin America",
    "portuguese": "Portuguese - Portugal",
    "schinese": "Simplified Chinese",
    "spanish": "Spanish - Spain",
    "tchinese": "Traditional Chinese",
}


def language_name(code: str) -> str:
    return _NAMES.get(code) or code.capitalize()


def language_code(name: str) -> str | None:
    """Older pages write "Spanish" and "Portuguese-Brazil". None for a language that Steam has no code for."""
    return _CODES.get(_letters(name))


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, fold(name)))


_CODES = {_letters(name): code for code in LANGUAGES for name in (code, language_name(code))}
