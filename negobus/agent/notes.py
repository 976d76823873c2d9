"""An agent's notes, as the wire can carry them."""

import math
from collections.abc import Mapping

import numpy as np

from negobus.errors import InputError
from negobus_schemas.limits import MAX_NOTE_TEXT, MAX_NOTES
from negobus_schemas.play import Notes


def merge_notes(notes: Notes | None, values: Mapping[str, object]) -> Notes:
    """The notes with these values added. A later value replaces an earlier one of the same name."""
    merged = (notes or {}) | {_text(name): _plain(value) for name, value in values.items()}
    if len(merged) > MAX_NOTES:
        raise InputError(f"a move carries {MAX_NOTES} notes at most, not {len(merged)}")
    return merged


def _plain(value: object) -> str | int | float | None:
    """Anything that JSON has no number for is noted as its text: a note must not cost the negotiation."""
    if isinstance(value, np.generic | np.ndarray) and value.size == 1:
        value = value.item()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int) and abs(value) < 2**63:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    return _text(str(value))


def _text(text: str) -> str:
    return text[:MAX_NOTE_TEXT].encode(errors="replace").decode()
