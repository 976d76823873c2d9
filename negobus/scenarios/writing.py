"""Saving a scenario as a folder, and what the writers of all formats share."""

import re
from importlib import import_module
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from negobus.errors import InputError, check_limit, place
from negobus.files import DRAFT, MAX_FILE_BYTES, drafting
from negobus.preferences.domain import Domain
from negobus.preferences.utility import TOLERANCE, Utility
from negobus.preferences.validation import check_scenario
from negobus.scenarios.folder import is_ignored, natural_order
from negobus.scenarios.reading import warn
from negobus.wording import brief
from negobus_schemas.scenario import Bound, Box, Nonlinear, Profile, Scenario, UtilitySpec

FORMATS = {"toml": "native_writer", "negmas": "negmas_writer", "genius": "genius_writer"}


def save_scenario(scenario: Scenario, folder: str | Path, format: str = "toml") -> list[Path]:
    """Write the scenario's files, and give their paths. A folder that holds anything else is left alone."""
    if format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")
    check_scenario(scenario)
    folder = Path(folder)
    with place(f"{scenario.name} cannot be written as {format}"):
        if format != "toml":
            _check_without_toml(scenario)
        texts: dict[str, str] = import_module(f"{__package__}.{FORMATS[format]}").files(scenario)
        files = {folder / name: text.encode() for name, text in texts.items()}
        check_limit(max(map(len, files.values())), MAX_FILE_BYTES, "bytes in one of its files")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.iterdir():
            is_clutter = path.name.startswith(".") or path.suffix == DRAFT
            if not is_clutter and (path not in files or path.read_bytes() != files[path]):
                raise InputError(f"{folder} already holds {path.name}: name a new or empty folder")
        for path, data in files.items():
            with drafting(path) as draft:
                draft.write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    return list(files)


def _check_without_toml(scenario: Scenario) -> None:
    """Refuse the rules that only TOML holds, since another game would be played without them."""
    if scenario.agreement:
        raise InputError("only TOML has votes. To do without them, delete its [agreement]")
    for profile in scenario.profiles:
        if profile.offer_discount not in (UNSET, 1):
            raise InputError(f"profile {brief(profile.name)} has an offer_discount, which only TOML has")
    if scenario.unit:
        warn(
            scenario.name, f"only TOML has a unit, so the numbers are written without {brief(scenario.unit)}"
        )


def bare_name(profile: Profile) -> str:
    """A profile's name, without the extension of the file that it came from."""
    return re.sub(r"(?<=.)\.(xml|json|ya?ml)$", "", profile.name, flags=re.IGNORECASE)


def file_names(scenario: Scenario, suffix: str) -> list[str]:
    """The domain's, then the profiles'. These get numbers where their names alone would not keep their order."""
    names = [re.sub(r"[^\w-]+", "_", bare_name(profile))[:50] + suffix for profile in scenario.profiles]
    ordered = [path.name for path in natural_order(map(Path, names))] == names == sorted(names)
    unique = len({name.casefold() for name in [*names, f"domain{suffix}"]}) > len(names)
    if not (ordered and unique) or any(map(is_ignored, names)):
        digits = len(str(len(names) - 1))
        names = [f"{position:0{digits}}_{name}" for position, name in enumerate(names)]
    return [f"domain{suffix}", *names]


def merged_bounds(box: Box) -> list[Bound]:
    """One bound for each issue that the box bounds."""
    merged: dict[int, Bound] = {}
    for bound in box.bounds:
        before = merged.get(bound.issue, bound)
        merged[bound.issue] = Bound(bound.issue, max(before.low, bound.low), min(before.high, bound.high))
    return list(merged.values())


def may_exceed(spec: UtilitySpec, scenario: Scenario, level: float) -> bool:
    """Whether, without its cap, the utility might be above `level` anywhere."""
    domain = Domain(scenario.issues)
    if isinstance(spec, Nonlinear) and (not domain.listable or domain.continuous):
        return sum(max(box.utility, 0) for box in spec.boxes) / spec.divisor > level + TOLERANCE
    return Utility(domain, replace(spec, cap=None)).maximum > level + TOLERANCE
