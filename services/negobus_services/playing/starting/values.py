"""Checks and tidies the values that a user gives as settings."""

import contextlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import msgspec

from negobus.errors import InputError
from negobus.files import expanded
from negobus.wording import did_you_mean


def check_names(values: Mapping[str, Any], known: Collection[str], what: str) -> None:
    for name in values:
        if name not in known:
            hint = did_you_mean(str(name), known).strip() or f"Choose from {', '.join(known)}."
            raise InputError(f"{name!r} is not a {what}. {hint}")


def as_list(value: Any) -> list[Any]:
    alone = isinstance(value, str | Mapping | type) or not hasattr(value, "__iter__")
    return [value] if alone else list(value)


def as_json(value: object, name: str) -> Any:
    """The value as JSON would hold it. A sweep made with numpy gives numpy's numbers."""

    def convert(odd: Any) -> object:
        if isinstance(odd, Path):
            return str(odd)
        if hasattr(odd, "tolist"):
            return odd.tolist()
        raise TypeError(f"{odd!r:.80}")

    try:
        return msgspec.to_builtins(value, enc_hook=convert)
    except TypeError as error:
        raise InputError(f"{name} can hold only what JSON can, not {error}") from None


def step_limits(text: str) -> int | tuple[int, int]:
    low, dots, high = text.partition("..")
    try:
        return (int(low), int(high)) if dots else int(low)
    except ValueError:
        raise InputError(
            f"--steps must be a whole number or a range such as 10..1000, not {text!r}"
        ) from None


def out_folder(text: str) -> Path:
    """Refuses a name that no folder can have, before anything is loaded or started."""
    if not text:
        raise InputError("--out needs the name of a folder")
    try:
        with contextlib.suppress(FileNotFoundError):
            expanded(text).stat()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot make the folder {text:.100} ({cause}): choose another --out") from None
    return expanded(text)
