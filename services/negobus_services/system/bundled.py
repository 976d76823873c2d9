"""Files from the repository's top level that the wheel carries along."""

from pathlib import Path


def bundled(name: str) -> Path:
    """The path of `name`, relative to the repository's root, in an installed wheel or in a checkout."""
    package = Path(__file__).parents[1]
    in_wheel = package / "_bundled"
    return (in_wheel if in_wheel.is_dir() else package.parents[1]) / name
