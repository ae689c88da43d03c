"""What may be an id or a label, and how a user's text is quoted in a message."""

import unicodedata
from collections.abc import Sequence

LONGEST_ID = 1000


def id_fault(text: str) -> str | None:
    """Why a text cannot be an id or a label."""
    if not text:
        return "a cell is empty."
    if len(text) > LONGEST_ID:
        return f"'{excerpt([text])}' is longer than {LONGEST_ID} characters."
    if text.split() != [text]:
        return f"'{excerpt([text])}' holds white space, which an id or label cannot. Use _ instead."
    return None


def composed(text: str) -> str:
    """One spelling of each accented letter, as macOS and other systems differ."""
    return unicodedata.normalize("NFC", text)


def excerpt(cells: Sequence[str], longest: int = 80) -> str:
    """Cells for a message: short, and with no control characters to upset a terminal."""
    text = " ".join(cells)
    text = text if len(text) <= longest else text[: longest - 3] + "..."
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
