"""Numbers as spreadsheets write them."""

import math


def parse_number(text: str) -> float:
    """A number, perhaps with a decimal comma or a typographic minus; NaN for anything else."""
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan
