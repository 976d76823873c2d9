import numpy as np
import pytest

from negobus import InputError
from negobus_services.running.request import prepare, read_settings
from negobus_services.runs.entrants import Entrant
from tests.harness import json_lines

SETTINGS = """\
scenarios = ["job_offer"]
out = "runs/é"
steps = "10..20"
self-play = true
fresh_reservations = true
replicas = 3
agents = [
  "micro",
  { agent = "boulware", label = "soft", params = { e = 0.5 } },
  { agent = "mine.py:Mine", directory = "code" },
  "mine.py:Other",
]
"""


def order_from(folder, text, encoding="utf-8"):
    (folder / "t.toml").write_bytes(text.encode(encoding))
    return prepare(read_settings(folder / "t.toml"))


@pytest.mark.parametrize("text", [SETTINGS, "\ufeff" + SETTINGS.replace("\n", "\r\n")])
def test_a_file_gives_settings_whose_paths_start_from_its_folder(tmp_path, text):
    order = order_from(tmp_path, text)
    assert order.settings.entrants == (
        Entrant("micro"),
        Entrant("boulware", "soft", {"e": 0.5}),
        Entrant("mine.py:Mine", directory=str(tmp_path / "code")),
        Entrant("mine.py:Other", directory=str(tmp_path)),
    )
    assert order.settings.steps == (10, 20)
    assert order.settings.self_play and order.settings.fresh_reservations
    assert (order.out, order.setup.replicas) == (tmp_path / "runs" / "é", 3)
    assert [scenario.name for scenario in order.scenarios] == ["job_offer"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("replicas", "replicaz", "t.toml: 'replicaz' is not a setting. Did you mean replicas?"),
        ("scenarios", "scenario", "Did you mean scenarios?"),
        ("label", "lable", "'lable' is not a key of an agent. Did you mean label?"),
        ("directory =", "steps =", r"put it above the first \[\[agents\]\]"),
        ('agent = "boulware",', "", "missing required field `agent`"),
        ('"micro"', "7", "7 is not an agent"),
        ("= 3", '= "three"', "got `str` - at `replicas`"),
        ("= 3", "= 3\nrules = 'anl'", "must be one of private"),
        ("10..20", "ten", "--steps must be a whole number"),
        ("= true", "= yes", r"not valid TOML.*line 4"),
        ('["job_offer"]', "[]", "needs a scenario"),
        ('["job_offer"]', "[1]", "1 is not a scenario"),
        ("job_offer", "absent/folder", "there is no folder /.*absent/folder"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words):
        order_from(tmp_path, SETTINGS.replace(old, new))


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        order_from(tmp_path, SETTINGS, "utf-16")
    with pytest.raises(InputError, match=r"cannot read .*absent"):
        read_settings(tmp_path / "absent.toml")


def test_numpy_numbers_become_plain_ones():
    agents = [{"agent": "boulware", "params": {"e": e}} for e in np.linspace(1, 2, 2)]
    settings = prepare({"agents": agents, "scenarios": "job_offer", "steps": np.int64(7)}).settings
    assert [entrant.title for entrant in settings.entrants] == ['boulware{"e":1.0}', 'boulware{"e":2.0}']
    assert settings.steps == 7


def test_flags_override_the_file_and_an_agent_runs_beside_it(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "mine.py").write_text(
        "from negobus import Agent, Offer\n"
        "class Mine(Agent):\n"
        "    def __init__(self, file): self.text = open(file).read()\n"
        "    def respond(self, turn): return Offer(self.utility.best)\n"
    )
    (project / "t.toml").write_text(
        'scenarios = "job_offer"\nsteps = 50\nout = "run"\n'
        '[[agents]]\nagent = "mine.py:Mine"\nlabel = "mine"\nparams.file = "t.toml"\n'
        '[[agents]]\nagent = "hardliner"\n'
    )
    rows = json_lines("tournament", "--config", "project/t.toml", "--steps", 3, cwd=tmp_path)
    assert [(row["steps"], row["ending"]) for row in rows] == [(3, "deadline")] * 4
    assert rows[0]["agents"] == ["mine", "hardliner"]
    assert (project / "run").is_dir()
