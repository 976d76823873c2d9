"""Quicker ways to the same answers, for two things that negotiators do many times in a turn."""

import sys
import typing
from functools import cache
from typing import Any

from negmas import Rational
from negmas.preferences import BaseUtilityFunction


@cache
def install() -> None:
    """Change this process, once. It is left until a negotiator plays, so that loading one changes nothing."""
    _skip_import_in_ufun()
    if sys.version_info < (3, 12):
        _cache_protocol_members()


def _skip_import_in_ufun() -> None:
    """NegMAS runs an import statement at each read of `self.ufun`."""
    original = Rational.ufun

    def ufun(self: Any) -> Any:
        preferences = self._preferences
        return preferences if isinstance(preferences, BaseUtilityFunction) else original.fget(self)

    Rational.ufun = original.getter(ufun)


def _cache_protocol_members() -> None:
    """NegMAS checks each table of a new utility function against a `Protocol`. From 3.12 on, Python caches this."""
    for name in ("_get_protocol_attrs", "_is_callable_members_only"):
        setattr(typing, name, cache(getattr(typing, name)))
