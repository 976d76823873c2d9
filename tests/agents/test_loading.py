import re
import sys

import pytest

from negobus import InputError, Offer
from negobus.agent.mistakes import explain
from negobus.testing import Sparring
from negobus_agents.loading import load_agent
from tests.harness import needs_negmas, negobus
from tests.samples import pie

HEAD = "from negobus import Agent, Offer\n"


def agent(name="Mine", share="3", base="Agent"):
    return f"class {name}({base}):\n    def respond(self, turn):\n        return Offer([{share}])\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into an empty working folder, and forgets the modules that came from it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    yield write
    for name in set(sys.modules) - before:
        if name in ("team", "top") or str(tmp_path) in str(vars(sys.modules[name]).get("__file__")):
            del sys.modules[name]


def opening(spec):
    (move,) = Sparring(spec, pie(), seat=0).moves
    return move.outcome[0]


@pytest.mark.parametrize("folder", ["team", "team-10", "team.v2", "email", "subs/team"])
@pytest.mark.parametrize("init", [None, "", "from .agent import Mine"])
def test_a_file_in_a_package_loads_by_its_path(write, folder, init):
    write(
        {
            f"{folder}/agent.py": HEAD + "from .pace import N\n" + agent(share="N"),
            f"{folder}/pace.py": "N = 7",
        }
    )
    if init is not None:
        write({f"{folder}/__init__.py": init})
    assert opening(f"{folder}/agent.py:Mine") == opening(f"{folder}/agent.py") == 7


@pytest.mark.parametrize(
    "line", ["from ..pace import N", "from top.pace import N", "from .. import N", "from beside import N"]
)
def test_a_file_deep_in_a_package_imports_any_part_of_it(write, line):
    write({"a/top/__init__.py": "N = 7", "a/top/pace.py": "N = 7", "a/top/in/__init__.py": ""})
    write({"a/top/in/beside.py": "N = 7", "a/top/in/mine.py": f"{HEAD}{line}\n{agent(share='N')}"})
    assert opening("a/top/in/mine.py") == 7


@pytest.mark.parametrize("files", [("team/mine.py",), ("team/team.py", "team/__init__.py")])
@pytest.mark.parametrize("line", ["from team.pace import N", "import team.pace\nN = team.pace.N"])
def test_a_file_imports_its_package_by_name(write, files, line):
    write(dict.fromkeys(files, "") | {"team/pace.py": "N = 7", files[0]: f"{HEAD}{line}\n{agent(share='N')}"})
    assert opening(files[0]) == 7


def test_a_folder_that_only_shares_a_name_with_an_import_is_not_its_package(write):
    write(
        {"negobus/top/top.py": "N = 7", "negobus/top/mine.py": f"{HEAD}from top import N\n{agent(share='N')}"}
    )
    assert opening("negobus/top/mine.py") == 7


@pytest.mark.parametrize("file", ["__init__.py", "README"])
def test_two_packages_of_one_name_stay_apart(write, file):
    for n in (1, 2):
        write({f"{n}/team/{file}": "", f"{n}/team/pace.py": f"N = {n}"})
        write({f"{n}/team/a.py": f"{HEAD}from .pace import N\n{agent(share='N')}"})
    assert [opening(f"{n}/team/a.py") for n in (1, 2)] == [1, 2]


def test_a_file_that_needs_nothing_of_its_package_does_not_run_it(write):
    write({"team/__init__.py": "raise SystemExit", "team/mine.py": HEAD + agent()})
    assert opening("team/mine.py") == 3


@pytest.mark.parametrize(
    "code",
    [
        agent() + "Alias = Mine",
        "class Helper: pass\nclass Base(Agent): pass\n" + agent(base="Base"),
        agent("_Base", "1") + agent(base="_Base"),
        "from negobus_agents.baselines.time_dependent import Boulware, Linear\n" + agent(base="Linear"),
        "from other import Other\n" + agent(base="Other"),
        "from other import Other",
    ],
)
def test_a_file_alone_plays_its_one_agent(write, code):
    write({"mine.py": HEAD + code, "other.py": HEAD + agent("Other")})
    assert opening("mine.py") == 3


def test_a_file_alone_plays_its_one_negmas_negotiator(write):
    needs_negmas()
    code = (
        "from negmas.sao import *\n"
        "class Base(SAONegotiator): pass\n"
        "class Mine(Base):\n"
        "    def __call__(self, state, dest=None):\n"
        "        return SAOResponse(ResponseType.REJECT_OFFER, (3,))\n"
    )
    write({"mine.py": code})
    assert opening("mine.py") == 3


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("two.py", "two.py:A or two.py:B"),
        ("two.py:C", "choose from A, B"),
        ("none.py", "holds no agent class"),
        ("idle.py", "has no respond method"),
        ("broken.py", r"SyntaxError: .*broken.py, line 2\)\. Mend"),
        ("subs/t10", "is a folder: .* as in subs/t10/bot.py"),
        ("subs/t10:Mine", "is a folder: .* as in subs/t10/bot.py"),
        ("subs/t10/bot:Mine", "suffix: subs/t10/bot.py"),
        ("subs/t11.zip", "is an archive"),
        ("subs/t11.zip:Mine", "is an archive"),
        ("t12.zip:Mine", "is an archive"),
        ("bot.js", "exec:COMMAND"),
        ("subs/t13:Mine", "there is no file"),
        ("~nobody-at-all/a.py", "there is no file"),
        pytest.param("x" * 300 + ".py", "there is no file", id="long"),
        ("exec:node", "not a Python class"),
        ("bolware", "Did you mean boulware"),
    ],
)
def test_what_cannot_be_loaded_gets_a_message_that_fits(write, spec, words):
    write({"two.py": HEAD + agent("A") + agent("B", base="A"), "none.py": HEAD, "broken.py": "\nclass ("})
    write({"idle.py": HEAD + "from two import A\nclass Idle(Agent): pass"})
    write(dict.fromkeys(["subs/t10/bot.py", "subs/t11.zip", "t12.zip", "bot.js"], ""))
    with pytest.raises(InputError, match=words):
        load_agent(spec)


@pytest.mark.parametrize(
    ("read", "name"),
    [("open('my params')", "my params"), ("__import__('numpy').loadtxt('data/w.txt')", "data/w.txt")],
)
def test_a_file_that_is_beside_the_agent_and_not_in_the_working_folder_is_explained(write, read, name):
    write({f"team/{name}": "1", "team/early.py": read, "team/late.py": HEAD + agent(share=read)})
    advice = f"Path(__file__).parent / {name!r}"
    with pytest.raises(InputError) as at_import:
        load_agent("team/early.py")
    with pytest.raises(OSError) as in_a_turn:
        opening("team/late.py")
    assert advice in str(at_import.value)
    assert advice in explain(in_a_turn.value)
    assert "__file__" not in explain(FileNotFoundError(2, "No such file", "elsewhere.json"))


def test_sparring_takes_a_built_in_name_with_a_label_and_parameters():
    game = Sparring('soft=boulware{"e": 1}', pie(), seat=0, steps=3, reservation=0)
    assert game.offer([0]) == Offer((5,))
    assert Sparring('boulware{"e": 1}', pie(), params={"e": 2}).agent.e == 2
    with pytest.raises(InputError, match="wrong parameters"):
        Sparring('boulware{"f": 1}', pie())
    with pytest.raises(InputError, match="not an object"):
        Sparring(game.agent, pie())


def test_logging_reaches_the_log_as_print_does_and_a_breakpoint_points_to_replay(write, tmp_path):
    code = (
        "import logging\n"
        "class Mine(Agent):\n"
        "    def respond(self, turn):\n"
        "        logging.getLogger(__name__).info('one')\n"
        "        logging.info('two')\n"
        "        logging.warning('three')\n"
        "        logging.debug('four')\n"
        "        breakpoint()\n"
        "        return Offer(self.utility.best)\n"
    )
    write({"mine.py": HEAD + code})
    done = negobus("play", "mine.py", "boulware", "--scenario", "job_offer", "--out", "run")
    assert re.search(
        "reached a breakpoint .* `negobus replay RUN ID --seat N`", " ".join(done.stdout.split())
    )
    lines = next(tmp_path.glob("run/logs/agent-*mine*.log")).read_text().splitlines()[1:]
    assert [line.partition(" ")[2] for line in lines[:3]] == ["one", "INFO:root:two", "WARNING:root:three"]
    assert all(line.startswith("negotiation=") for line in lines[:3])
    assert not any(line.endswith(":four") for line in lines)
