"""Optional features, each of which is an extra in pyproject.toml. Half an extra counts as none."""

from importlib.util import find_spec

from negobus.errors import InputError
from negobus.wording import joined

EXTRAS = {
    "cluster": ("distributed",),
    "llm": ("httpx2",),
    "mcp": ("mcp", "httpx2"),
    "negmas": ("negmas",),
    "openenv": ("openenv", "gymnasium", "pettingzoo"),
    "rl": ("gymnasium", "pettingzoo"),
    "train": ("torch", "onnx"),
}
"""The modules that each extra installs."""


def missing(extra: str) -> list[str]:
    """Those of the extra's modules that are not installed. None is imported."""
    # A folder that only shares a module's name, such as `onnx` in the working folder, has no origin.
    return [name for name in EXTRAS[extra] if getattr(find_spec(name), "origin", None) is None]


def require(extra: str, purpose: str) -> None:
    """Refuse to go on without the whole extra. `purpose` begins the message, as in "training"."""
    if absent := missing(extra):
        raise InputError(
            f"{purpose} needs the extra `{extra}`, of which {joined(absent)} cannot be found: "
            f"pip install '.[{extra}]' in a checkout of negobus, or pip install {' '.join(EXTRAS[extra])}"
        )
