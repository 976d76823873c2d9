import shutil

import numpy as np
import pytest
import tomli_w

from negobus import InputError
from negobus.scenarios import EXAMPLES
from negobus_services.analysis.formats.config import as_config
from negobus_services.playing.starting.request import prepare, read_settings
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


def request_from(folder, text, encoding="utf-8"):
    (folder / "t.toml").write_bytes(text.encode(encoding))
    return prepare(read_settings(folder / "t.toml"))


@pytest.mark.parametrize(
    "text", [SETTINGS, "\ufeff" + SETTINGS.replace("\n", "\r\n"), SETTINGS.replace(" = ", "\xa0=\xa0")]
)
def test_a_file_gives_settings_whose_paths_start_from_its_folder(tmp_path, text):
    request = request_from(tmp_path, text)
    assert request.settings.entrants == (
        Entrant("micro"),
        Entrant("boulware", "soft", {"e": 0.5}),
        Entrant("mine.py:Mine", directory=str(tmp_path / "code")),
        Entrant("mine.py:Other", directory=str(tmp_path)),
    )
    assert request.settings.play.steps == (10, 20)
    assert request.settings.design.self_play and request.settings.play.fresh_reservations
    assert (request.out, request.setup.services.replicas) == (tmp_path / "runs" / "é", 3)
    assert [scenario.name for scenario in request.scenarios] == ["job_offer"]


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
        ("= true", "= yes", r"not TOML.*line 4"),
        ('["job_offer"]', "[]", "needs a scenario"),
        ('["job_offer"]', "[1]", "1 is not a scenario"),
        ('"job_offer"', '{ path = "job_offer", profile = 1 }', "Did you mean profiles?"),
        ('"job_offer"', '{ path = "job_offer", seed = 1 }', r"put it above the first \[\[scenarios\]\]"),
        ("runs/é", "x" * 300, "File name too long"),
        ("runs/é", "t.toml/run", "Not a directory"),
        ("runs/é", "a\\u0000b", "null"),
        ("replicas = 3", "sweeps = ['boulware']", "needs a list of values"),
        ("replicas = 3", """sweeps = ['linear{"e": [1, 1.0]}']""", r"gives linear\(e=1\) twice"),
        ("replicas = 3", "stop_early = true", "compares two agents, not 4"),
        ("job_offer", "absent/folder", "there is no folder /.*absent/folder"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words):
        request_from(tmp_path, SETTINGS.replace(old, new))


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.toml"):
        read_settings(tmp_path / "absent.toml")


def test_numpy_numbers_become_plain_ones():
    agents = [{"agent": "boulware", "params": {"e": e}} for e in np.linspace(1, 2, 2)]
    settings = prepare({"agents": agents, "scenarios": "job_offer", "steps": np.int64(7)}).settings
    assert [entrant.title for entrant in settings.entrants] == ['boulware{"e":1.0}', 'boulware{"e":2.0}']
    assert settings.play.steps == 7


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


def test_a_sweep_becomes_a_labelled_variant_for_each_combination():
    sweep = {
        "agent": "code/mine.py:Mine",
        "params": {"e": np.arange(1, 4, 2) * 0.1, "way": ["up", [1]], "k": 7},
    }
    request = prepare({"agents": "micro", "sweeps": sweep, "focus": "Mine", "scenarios": "job_offer"})
    labels = [f"Mine(e={e}, way={way})" for e in (0.1, 0.3) for way in ("up", "[1]")]
    assert [entrant.title for entrant in request.settings.entrants] == ["micro", *labels]
    assert request.settings.entrants[2].params == {"e": 0.1, "way": [1], "k": 7}
    assert request.settings.design.focus == tuple(labels)


def test_a_list_among_an_agents_parameters_is_not_swept():
    settings = prepare({"agents": ['a{"e": [1, 2]}', "b"], "scenarios": "job_offer"}).settings
    assert settings.entrants[0].params == {"e": [1, 2]}


def test_the_settings_written_back_to_a_file_are_the_same_run(tmp_path):
    asked = {"agents": "linear", "sweeps": 'boulware{"e": [1, 2]}', "opponents": ["linear", "micro"]}
    settings = prepare(asked | {"scenarios": "job_offer", "steps": "3..9", "seed": 1}).settings
    assert settings.opponents == ("linear (opponent)", "micro")
    text = tomli_w.dumps(as_config(settings) | {"scenarios": ["job_offer"]})
    assert request_from(tmp_path, text).settings == settings


def test_a_collection_skips_what_cannot_be_read_and_takes_a_choice_for_one_scenario(tmp_path, caplog):
    shutil.copytree(EXAMPLES / "job_offer", tmp_path / "all" / "job")
    (tmp_path / "all" / "broken").mkdir()
    (tmp_path / "all" / "broken" / "scenario.toml").write_text("nonsense")
    text = 'agents = ["a", "b"]\nscenarios = ["all", { path = "all/job", profiles = ["employer", "candidate"] }]\n'
    with pytest.raises(InputError, match="--skip-unreadable"):
        request_from(tmp_path, text)
    request = request_from(tmp_path, text + "skip_unreadable = true")
    assert [[p.name for p in scenario.profiles] for scenario in request.scenarios] == [
        ["employer", "candidate"]
    ]
    assert "skipped broken" in caplog.text
    assert request.origin["scenarios"][1]["profiles"] and request.origin["skip_unreadable"]
