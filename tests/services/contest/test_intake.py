import os
import subprocess
import sys
from pathlib import Path

import pytest

from negobus.errors import InputError
from negobus_services.contest import unpacking
from negobus_services.contest.intake import admit, list_teams
from negobus_services.relay.teams import Team
from tests.services.contest.handing_in import BOT, NEGMAS, hand_in


@pytest.mark.parametrize("name", ["team.zip", "team"])
@pytest.mark.parametrize(
    ("files", "home", "spec"),
    [
        (
            {"My Bot/a b.py": BOT, "__MACOSX/My Bot/._a b.py": BOT, "My Bot/.DS_Store": ""},
            "My Bot",
            "a b.py:Bot",
        ),
        (
            {"src/x.py": BOT, "src/helper.py": "class Table(dict): ...", "README.md": ""},
            "team",
            "src/x.py:Bot",
        ),
        ({"x.py": NEGMAS, "run.py": "import x"}, "team", "x.py:Mine"),
        ({"base.py": BOT, "final.py": "from base import Bot\nclass Best(Bot): ..."}, "team", "final.py:Best"),
        ({"x.py": BOT, "test_x.py": NEGMAS, "opponents/y.py": NEGMAS}, "team", "x.py:Bot"),
        ({"x.py": BOT, "env/pyvenv.cfg": "", "env/lib/y.py": NEGMAS}, "team", "x.py:Bot"),
        ({"agent.py": BOT, "old.py": NEGMAS}, "team", "agent.py:Bot"),
        ({"x.py": BOT, "Y.PY": BOT, "Negobus.TOML": "agent = 'Y.py'"}, "team", "Y.py"),
        ({"x.py": "class Broken(Agent"}, "team", "x.py"),
        ({"x.py": BOT, "sparring/c/negobus.toml": "command = './rival'"}, "team", "x.py:Bot"),
        (
            {"baseline/negobus.toml": "command = './rival'", "c/negobus.toml": "command = './ours'"},
            "c",
            "./ours",
        ),
        ({"report.pdf": "", "example/negobus.toml": "command = './ours'"}, "example", "./ours"),
        ({"a/x.py": BOT, "a/y.py": BOT, "a/negobus.toml": "\ufeffagent = 'y:Bot'\r\n"}, "a", "y.py:Bot"),
    ],
)
def test_the_agent_is_found_as_students_hand_it_in(admitted, name, files, home, spec):
    entrant, team = admitted(files, name)
    assert (entrant.title, team.problem) == ("team", None)
    assert Path(team.directory).name == home
    assert spec in team.command


def test_a_folder_that_holds_only_a_windows_zip_is_that_zip(tmp_path):
    hand_in(tmp_path / "Zoë_12_file", "final (2).ZIP", {"final\\bot.py": BOT})
    [(entrant, team)] = admit(tmp_path, tmp_path / ".work", Team())
    assert (entrant.title, Path(team.directory).name, team.command[3]) == (
        "Zoë_12_file",
        "final",
        "bot.py:Bot",
    )


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"report.pdf": ""}, "holds no .py file"),
        ({"a.py": "", "b.py": ""}, "none of its .py files holds an agent class"),
        (
            {"a.py": BOT, "b.py": NEGMAS},
            '(a.py:Bot, b.py:Mine): say which is the team\'s own in a negobus.toml, with agent = "FILE.py:Class"',
        ),
        (
            {"party.py": "from geniusweb.party import X\nclass Ours(DefaultParty): ..."},
            "is a GeniusWeb party",
        ),
        ({"report.pdf": "", "code.rar": ""}, "code.rar is not opened"),
        ({"report.pdf": "", "code.zip": "PK"}, "its zip cannot be read"),
        ({"prompt.md": ""}, "the organiser chooses and pays for that model"),
        ({"negobus.toml": "agnet = 'a.py'"}, "unknown field `agnet`"),
        ({"negobus.toml": "agent = a.py"}, "not TOML"),
        ({"negobus.toml": ""}, "must have either"),
        (
            dict.fromkeys(["v1/negobus.toml", "v2/negobus.toml"], "command = './run'"),
            "a negobus.toml (v1, v2)",
        ),
        ({"negobus.toml": 'command = "a\\u0000"'}, "negobus.toml is wrong"),
        ({"negobus.toml": "agent = '../../team-0/team/a.py'", "a.py": BOT}, "no such Python file"),
        ({"../outside.py": BOT}, "leads outside its folder"),
        ({"a\\..\\..\\outside.py": BOT}, "leads outside its folder"),
        ({"a": "", "a/b.py": BOT}, "cannot be read or copied"),
        ({"a/" * 60 + "b.py": BOT}, "nested deeper"),
        ({"a.py": BOT, "data": "0" * 2**20}, "more than the limit of 1 MB"),
        ({f"{n}.txt": "" for n in range(21)}, "more than the limit of 20 files"),
    ],
)
def test_a_team_that_cannot_be_run_is_admitted_with_its_problem(
    admitted, files, problem, tmp_path, monkeypatch
):
    monkeypatch.setattr(unpacking, "MAX_MB", 1)
    monkeypatch.setattr(unpacking, "MAX_FILES", 20)
    assert problem in admitted(files)[1].problem
    assert not list(tmp_path.rglob("outside.py"))


def test_a_zip_cannot_write_to_an_absolute_path(admitted, tmp_path):
    assert "leads outside" in admitted({str(tmp_path / "outside.py"): BOT})[1].problem
    assert not (tmp_path / "outside.py").exists()


def test_a_damaged_zip_is_that_teams_problem_wherever_the_damage_is(tmp_path):
    hand_in(tmp_path, "whole.zip", {"a/bot.py": BOT})
    whole = (tmp_path / "whole.zip").read_bytes()
    for at in range(len(whole)):
        (tmp_path / f"damaged {at}.zip").write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
    problems = [team.problem for _, team in admit(tmp_path, tmp_path / ".work", Team())]
    assert len(problems) == len(whole) + 1
    assert sum(problem is not None for problem in problems) > len(whole) / 2


def test_links_are_not_followed_and_no_code_is_run(admitted, tmp_path):
    hand_in(tmp_path, "rival", {"secret.txt": "theirs"})
    (tmp_path / "in/team").mkdir(parents=True)
    (tmp_path / "in/team/stolen.txt").symlink_to(tmp_path / "rival/secret.txt")
    (tmp_path / "in/team/stolen").symlink_to(tmp_path / "rival")
    _, team = admitted({"bot.py": f"open({str(tmp_path / 'ran')!r}, 'w')\n{BOT}"}, "team")
    assert [path.name for path in Path(team.directory).iterdir()] == ["bot.py"]
    assert not (tmp_path / "ran").exists()


def test_a_team_is_another_entrant_only_if_its_files_differ(admitted):
    first, _ = admitted({"bot.py": BOT, "data": "1"})
    assert admitted({"data": "1", "bot.py": BOT, "__pycache__/bot.pyc": "x"})[0] == first
    assert admitted({"bot.py": BOT, "data": "2"})[0] != first


def test_teams_are_named_without_their_suffix_and_one_that_came_twice_is_told_so(tmp_path):
    for name in ("a.b.py", "twice.py", "twice.zip", "notes.txt", ".hidden.py"):
        (tmp_path / name).write_text(BOT)
    teams, others = list_teams(tmp_path)
    assert (list(teams), others) == (["a.b", "twice"], ["notes.txt"])
    assert "as twice.py and as twice.zip" in list(admit(tmp_path, tmp_path / ".work", Team()))[1][1].problem
    with pytest.raises(InputError, match="unpack it first"):
        list_teams(tmp_path / "twice.zip")


@pytest.mark.parametrize("name", ["team.zip", "team"])
def test_a_script_that_was_saved_on_windows_runs_and_other_files_stay_as_they_are(admitted, name):
    scripts = {"agent.sh": b"echo one\necho two\n", "run": b"#!/bin/sh\nsh agent.sh\n"}
    saved = {path: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") for path, text in scripts.items()}
    others = {"data.csv": b"a\r\nb\r\n", "bot.jar": b"#!/bin/sh\r\nPK\0\r\n"}
    _, team = admitted(saved | others | {"negobus.toml": 'command = "./run"'}, name)
    assert subprocess.check_output(team.command, cwd=team.directory) == b"one\ntwo\n"
    assert {path: Path(team.directory, path).read_bytes() for path in others} == others


def agent(name, base="negobus.Agent"):
    return f"import negobus\n\nclass {name}({base}):\n    def respond(self, turn): ...\n"


@pytest.mark.parametrize(
    ("files", "spec"),
    [
        ({"otter.py": agent("Otter"), "lab/duel.py": agent("Foe")}, "otter.py:Otter"),
        ({"src/best.py": agent("Best"), "benchmark.py": agent("Fixed")}, "src/best.py:Best"),
        ({"x.py": agent("Best") + agent("GreedyOpponent")}, "x.py:Best"),
        ({"a.py": agent("A"), "b.py": agent("B"), "main.py": "from b import B"}, "b.py:B"),
        ({"a.py": agent("A"), "drafts/a2.py": "from a import A\n" + agent("Next", "A")}, "a.py:A"),
    ],
)
def test_the_teams_own_agent_is_picked_from_its_sparring_partners_and_the_organiser_is_told(
    admitted, files, spec, capsys
):
    _, team = admitted(files, "otter-main")
    assert spec in team.command
    assert f"{spec} plays" in capsys.readouterr().err


def test_a_zip_beside_a_report_is_opened_unless_the_agent_lies_outside_it(admitted, tmp_path):
    hand_in(tmp_path, "inner.zip", {"packed.py": BOT})
    files = {"report.pdf": "", "final/code.zip": (tmp_path / "inner.zip").read_bytes()}
    assert "packed.py:Bot" in admitted(files, "team")[1].command
    assert "loose.py:Bot" in admitted({"loose.py": BOT}, "team")[1].command


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_utf8_becomes_text(tmp_path):
    (tmp_path / os.fsdecode(b"S\xf8ren.py")).write_text(BOT)
    [(entrant, team)] = admit(tmp_path, tmp_path / ".work", Team())
    assert (entrant.title, team.command[3]) == ("Søren", "Søren.py:Bot")


def test_a_build_runs_at_intake_and_its_first_error_is_the_teams_problem(admitted):
    manifest = 'build = "sh build.sh"\ncommand = "./made"'
    _, team = admitted({"negobus.toml": manifest, "build.sh": "echo 'echo built' > made"})
    assert subprocess.check_output(["sh", *team.command], cwd=team.directory) == b"built\n"
    _, team = admitted({"negobus.toml": manifest, "build.sh": "echo a.c:3: error: no; echo stop; exit 2"})
    assert team.problem.endswith("its build exited with code 2: a.c:3: error: no")
