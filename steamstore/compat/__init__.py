"""Keeps programs that were written against a release working. New code uses nothing from here.

`moved.txt` lists each released name that has moved, `finder` applies that table as modules are imported,
and the modules that the table points to hold released code that steamstore itself no longer needs.
"""

import warnings


class MovedWarning(DeprecationWarning):
    """A program uses a name from an earlier release."""


def warn(old: str, new: str = "", *, stacklevel: int = 3) -> None:
    """By default, the warning points to the line that called the caller."""
    advice = f"; use {new}" if new and not new.startswith(__name__) else ""
    warnings.warn(f"{old} is deprecated{advice}".replace(":", "."), MovedWarning, stacklevel)
