"""Numbers that an engine gives as text, and that may have more digits than a float holds."""

import math
from decimal import Decimal

from nl2sql.engines.base import Cell


def exact(text: str) -> Cell:
    """A number if one holds every digit, and else the engine's text."""
    if text.lstrip("-").isdigit() and len(text) < 300:
        return int(text)
    number = float(text)
    return number if math.isfinite(number) and Decimal(repr(number)) == Decimal(text) else text


def real(text: str) -> Cell:
    """JSON has no infinity and no NaN, so those stay text."""
    return float(text) if math.isfinite(float(text)) else text
