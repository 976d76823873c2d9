"""The scenarios of Ava's paper. They are Genius's, and are looked up by file name in a folder of its files."""

import sys
from pathlib import Path

import msgspec

from negobus import Scenario, load_scenario

DOMAINS = {
    "SportHal": ("New_sporthal.xml", "New_sporthal_util1.xml", "New_sporthal_util2.xml"),
    "Party": ("party_domain.xml", "party1_utility.xml", "party2_utility.xml"),
    "WindFarm": ("WindFarm.xml", "WindFarm_util1.xml", "WindFarm_util2.xml"),
    "Energy": ("EnergySmall-A-domain.xml", "EnergySmall-A-prof1.xml", "EnergySmall-A-prof2.xml"),
}
TABLE_3 = ("party_domain.xml", "party2_utility10.xml", "party1_utility100.xml")
"""Ava has the first of these profiles."""


def find(genius: Path, name: str, files: tuple[str, str, str]) -> Scenario:
    domain, *profiles = files
    return msgspec.structs.replace(load_scenario(folder_with(genius, files), domain, profiles), name=name)


def folder_with(genius: Path, files: tuple[str, str, str]) -> Path:
    for path in sorted(genius.rglob(files[0])):
        if all((path.parent / file).is_file() for file in files):
            return path.parent
    sys.exit(f"no folder under {genius} holds {', '.join(files)}: name the folder of Genius's scenarios")
