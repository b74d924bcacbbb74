"""The one error that is the user's to fix."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A mistake in the input, the settings or the installation. Commands exit with 2."""


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """Say which known name was probably meant, or else list them all."""
    names = sorted(known)
    near = difflib.get_close_matches(wrong, names, n=1)
    return f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(names)}."
