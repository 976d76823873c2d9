"""One negotiation's own random numbers: from the global generators, and from those that a negotiator makes."""

import random
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator

_WORD = 2**32


class MT19937(np.random.MT19937):
    """numpy's bit generator, under its own name because a saved state records that.

    numpy makes normal numbers in pairs, and shows the spare one only as part of the whole state. Copying the bits for
    that takes longer than all else that the bridge does in a turn, so they can be left out.
    """

    shows_bits = True

    @property
    def state(self) -> Any:
        return super().state if self.shows_bits else {"bit_generator": "MT19937"}

    @state.setter
    def state(self, state: Any) -> None:
        np.random.MT19937.state.__set__(self, state)  # type: ignore[attr-defined]


class OwnRandomness:
    """Within `with`, the functions of `random` and `np.random` draw from this negotiation's seed.

    Afterwards they go on where they were. Without `restores`, `random` does not, which saves a third of the time.
    """

    def __init__(self, seed: int, restores: bool) -> None:
        self._restores = restores
        self._python = random.Random(seed).getstate()
        self._bits = MT19937(0)
        np.random.RandomState(self._bits).seed(divmod(seed, _WORD))
        self._with_spare: Any = None
        """numpy's whole state, while it has a spare normal number. Exchanging the bit generator drops that."""

    def __enter__(self) -> None:
        self._outside_python = random.getstate() if self._restores else None
        self._outside_bits = get_bit_generator()
        random.setstate(self._python)
        set_bit_generator(self._bits)  # a hundred times as quick as setting its state
        if self._with_spare:
            np.random.set_state(self._with_spare)

    def __exit__(self, *_: object) -> None:
        self._python = random.getstate()
        if self._outside_python:
            random.setstate(self._outside_python)
            self._outside_python = None
        self._bits.shows_bits = False
        has_spare = np.random.get_state(legacy=False)["has_gauss"]
        self._bits.shows_bits = True
        self._with_spare = np.random.get_state(legacy=False) if has_spare else None
        set_bit_generator(self._outside_bits)


def reseeded(value: Any, seed: tuple[int, ...]) -> Any:
    """A generator of the same kind with this seed, or None if the value is not an unseeded generator.

    Each fresh process would draw other numbers from one, such as `rng = random.Random()` on a class. A plain copy
    would draw the same in every negotiation, which is right only for a generator that was given a seed.
    """
    if type(value) is random.Random:
        return None if _has_short_seed(value) else random.Random(str(seed))
    if type(value) is np.random.Generator or type(value) is np.random.RandomState:
        bits = np.random.default_rng(value).bit_generator  # it wraps a RandomState's own, from numpy 2.2 on
        entropy = getattr(bits.seed_seq, "entropy", None)
        if isinstance(entropy, int) and entropy >= _WORD**2:  # the system gives 128 bits
            return type(value)(type(bits)(seed))
    return None


def _has_short_seed(generator: random.Random) -> bool:
    """Whether its state is the one that a seed of up to 64 bits gives.

    Python keeps no record of the seed. But the Mersenne Twister's `init_by_array` adds the seed's words to the
    state over and over, in two passes that can be undone. So a short seed shows as words that repeat.
    """
    state = generator.getstate()[1]
    start = list(
        accumulate(range(1, 9), lambda word, i: (_mixed(word) * 1812433253 + i) % _WORD, initial=19650218)
    )
    first_pass = {i: ((state[i] + i) ^ _mixed(state[i - 1]) * 1566083941) % _WORD for i in range(3, 9)}
    added = [(first_pass[i] - (start[i] ^ _mixed(first_pass[i - 1]) * 1664525)) % _WORD for i in range(4, 9)]
    return added[:-2] == added[2:]


def _mixed(word: int) -> int:
    return word ^ (word >> 30)
