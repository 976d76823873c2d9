"""One negotiation's own state of the global generators, which negotiators draw from.

The states are swapped twice in every turn. `getstate` and `setstate` would make 625 integers each time, which
costs as much as a quick negotiator's thinking. So the generators' memory is copied instead.
"""

import _random
import ctypes
import random
from typing import Any

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator

_MT19937_BYTES = 625 * 4
"""Its 624 words, and its place among them."""


def _memory(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address)).cast("B")


def _state_of(generator: random.Random) -> memoryview:
    """All that the C base class adds to an object. It is good for as long as the generator lives."""
    header = object.__basicsize__
    return _memory(id(generator) + header, _random.Random.__basicsize__ - header)


_GLOBAL: Any = random.random.__self__  # type: ignore[attr-defined]
_GLOBAL_STATE = _state_of(_GLOBAL)


class OwnRandomness:
    """Within `with`, the functions of `random` and `np.random` draw from this."""

    def __init__(self, seed: int) -> None:
        seeded = random.Random(seed)
        self._python, self._spare_normal = bytes(_state_of(seeded)), None
        start: Any = np.random.RandomState(divmod(seed, 2**32)).get_state(legacy=False)
        self._bits = np.random.MT19937()
        self._bits.state = start
        self._words = _memory(self._bits.ctypes.state_address, _MT19937_BYTES)
        self._numpy: Any = start

    def __enter__(self) -> None:
        self._swap_python()
        self._other_bits = get_bit_generator()
        set_bit_generator(self._bits)
        if self._numpy["has_gauss"]:  # normal numbers are made in pairs, and a swap drops the spare one
            np.random.set_state(self._numpy)
        self._words_before = bytes(self._words)

    def __exit__(self, *_: object) -> None:
        """numpy's state is slow to read, so that is done only after a draw."""
        self._swap_python()
        if self._numpy["has_gauss"] or self._words_before != bytes(self._words):
            self._numpy = np.random.get_state(legacy=False)
        set_bit_generator(self._other_bits)

    def _swap_python(self) -> None:
        self._python, _GLOBAL_STATE[:] = bytes(_GLOBAL_STATE), self._python
        self._spare_normal, _GLOBAL.gauss_next = _GLOBAL.gauss_next, self._spare_normal
