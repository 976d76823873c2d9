import json
import subprocess
import sys

from negobus import Accept, Offer
from negobus.testing import Sparring
from negobus_agents.catalog import BUILT_IN
from negobus_agents.negmas_bridge.installed import installed_negotiators
from tests.harness import needs_negmas

needs_negmas()


def test_each_of_negmas_own_plays_by_the_name_that_is_listed():
    names = installed_negotiators()["NegMAS's own"]
    assert "negmas:negmas.sao.AspirationNegotiator" in names
    for name in names:
        assert isinstance(Sparring(name, "job_offer", seat=0).moves[0], Offer | Accept), name


def test_a_collection_is_listed_from_its_index_and_never_run(tmp_path, monkeypatch):
    package = tmp_path / "anl_agents"
    package.mkdir()
    (package / "__init__.py").write_text("raise SystemExit")
    (package / "agents.py").write_text("from typing import Any\nfrom anl_agents.anl2024.team.file import Old")
    (package / "registry.py").write_text('{"class_path": "anl_agents.anl2026.team.file.New", "name": "New"}')
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "anl_agents", raising=False)
    groups = installed_negotiators()
    assert groups["ANL 2024 entries"] == ["negmas:anl_agents.anl2024.team.file.Old"]
    assert groups["ANL 2026 entries"] == ["negmas:anl_agents.anl2026.team.file.New"]


def test_the_command_lists_them_whole_without_importing_negmas(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    code = (
        "import sys; from negobus_services.cli.agents import agents; agents(); agents(True, json=True)\n"
        "assert not {'negmas', 'tensorflow', 'anl_agents'} & set(sys.modules)"
    )
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    names = [json.loads(line)["name"] for line in shown.splitlines() if line.startswith('{"name"')]
    assert names == [*BUILT_IN, *(line for line in shown.splitlines() if line.startswith("negmas:"))]
    assert len(names) > len(BUILT_IN)
