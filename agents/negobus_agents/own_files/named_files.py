"""Finds the data files that an agent's code names, for the two uses of a file that raise no audit event.

A library in C, such as ONNX Runtime, opens a file by itself. And an agent may ask whether a file exists, and play
otherwise once it does.
"""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from negobus_agents.own_files.reports import signature_of
from negobus_agents.own_files.scripts import text_of

_READ_IN_C = (".onnx", ".ort", ".tflite", ".gguf")
_SAVED_IN_C = (".pt", ".pth", ".h5", ".hdf5", ".keras", ".pb", ".safetensors", ".parquet", ".ubj", ".cbm")
"""These are written without an audit event too."""
_MODELS_OF = {"xgboost": ".json", "lightgbm": ".txt"}
"""Suffixes that mean such a file only in code that uses this library."""
_DATA = re.compile(r".*\.(jsonl?|ya?ml|toml|ini|cfg|txt|csv|log|np[yz]|pkl|pickle|joblib|zip|bin|dat)")
STRING = re.compile(r"""["']([\w.~/\\:*{}% =-]{1,255})["']""")
PLACEHOLDER = re.compile(r"\{[^}]*\}|%\w|\*+|^(?=\.\w+$)")
_SAVES = re.compile(
    r"""\b(?<!np\.)(save(_file|_model|_weights)?|to_parquet|to_hdf|write_table)\(|\bFile\(.*["'](w|a|r\+)["']"""
)


class NamedFiles:
    """`code` are the agent's files, `folder` is where it works, and `strings` are others, such as its parameters."""

    def __init__(self, code: Collection[Path], folder: Path, strings: Iterable[str] = ()) -> None:
        text = "\n".join(map(text_of, code))
        self._strings = sorted({*strings, *STRING.findall(text)})
        self._saves = _SAVES.search(text) is not None
        self._saved_in_c = (*_SAVED_IN_C, *(suffix for name, suffix in _MODELS_OF.items() if name in text))
        self._native = (*_READ_IN_C, *self._saved_in_c)
        places = dict.fromkeys([folder, *(file.parent for file in code)])
        # A path is often put together from parts, as in HERE / "models" / "policy.onnx".
        inside = (place / name for place in places for name in self._strings)
        self._places = [*places, *filter(os.path.isdir, inside)]

    def may_save(self, path: str) -> bool:
        """Whether the code has a call, such as `torch.save`, that could write this file without an audit event."""
        return self._saves and path.endswith(self._saved_in_c)

    def native(self) -> list[str]:
        """The files in formats that libraries in C open. A name such as "policy_{n}.onnx" gives all that fit it."""
        patterns = [PLACEHOLDER.sub("*", name) for name in self._strings if name.endswith(self._native)]
        found = (
            os.path.normpath(place / name)
            for pattern in patterns
            for place in self._places
            for name in glob.glob(os.path.expanduser(pattern), root_dir=place)  # noqa: PTH111, PTH207
        )
        return list(filter(signature_of, dict.fromkeys(found)))

    def absent(self) -> Iterator[str]:
        """For the data files that the code names but that do not exist yet, each path at which one may appear."""
        for name in self._strings:
            if PLACEHOLDER.search(name) or not (name.endswith(self._native) or _DATA.fullmatch(name)):
                continue
            paths = dict.fromkeys(os.path.normpath(place / name) for place in self._places)
            if not any(map(signature_of, paths)):
                yield from paths
