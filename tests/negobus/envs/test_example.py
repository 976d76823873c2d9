"""The Stable-Baselines3 example runs. `benchmarks.strength.learning` trains it in full, and measures it."""

import contextlib
import runpy
from importlib.util import find_spec

from negobus.scenarios.generators import additive
from negobus.scenarios.writing import save_scenario
from negobus.testing import Sparring
from tests.harness import ROOT, needs

EXAMPLE = ROOT / "examples/learning"


@needs(find_spec("stable_baselines3"), "Stable-Baselines3: make torch")
def test_the_saved_policy_plays_as_an_agent(tmp_path):
    for scenario in additive(2, 1):
        save_scenario(scenario, tmp_path / "seen" / scenario.name, "toml")
    (tmp_path / "seen" / ".DS_Store").touch()
    with contextlib.chdir(tmp_path):
        runpy.run_path(str(EXAMPLE / "train.py"))["train"]("seen", timesteps=1)
        game = Sparring(EXAMPLE / "trained.py", "job_offer", seat=0)
    assert game.agent.utility(game.moves[0].outcome) >= game.agent.reservation
