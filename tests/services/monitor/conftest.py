from types import SimpleNamespace

import pytest

from tests.harness import negobus
from tests.samples import secretive
from tests.services.monitor.support import MARKUP, hostile, workshop


@pytest.fixture(scope="session")
def league(tmp_path_factory):
    """A stored tournament with deals, deadlines, faults, hostile names and secrets that show as text."""
    folder = tmp_path_factory.mktemp("league")
    there = workshop(folder, hostile(), secretive())
    label = MARKUP.replace("=", "")
    agents = ["boulware", 'soft=linear{"e": 1.234567}', f"{label}=mine.py:Blabber"]
    negobus(
        *("tournament", *(f"--agent={agent}" for agent in agents), "--steps=12", "--seed=987654321"),
        *("--scenario=job_offer", f"--scenario={hostile().name}", "--scenario=secretive", "--out=league"),
        **there,
    )
    return SimpleNamespace(run=folder / "league", there=there, label=label)
