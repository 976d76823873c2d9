"""Which changes to an agent's files stop a run, and which do not. No broker is needed to tell."""

import contextlib
import multiprocessing
import os
import shutil
import sqlite3
import sys
import textwrap
import zipfile
from pathlib import Path

import cloudpickle
import msgspec
import numpy as np
import pytest

from negobus import Agent
from negobus_agents.loading import load_agent
from negobus_agents.own_files.recorder import record_files
from negobus_services.playing.starting.request import prepare
from negobus_services.playing.tournament.agent_files import AgentFiles
from negobus_services.playing.tournament.resume import VOID_SITTINGS
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.known_files import files_key
from negobus_services.runs.store import Damaged, Writer
from tests.samples import pie

pytestmark = [
    pytest.mark.skipif(
        sys.platform != "linux", reason="an audit hook lasts, so each agent is loaded in a fork"
    ),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]

AGENT = """
import json, os, sqlite3, subprocess, sys, tempfile, traceback
from pathlib import Path
import numpy as np
from negobus import Agent
HERE = Path(__file__).parent
{loading}
class Mine(Agent):
    def __init__(self, **params):
{playing}
    def respond(self, turn): ...
"""
IN_C = "import ctypes; libc = ctypes.CDLL(None)"
"""Its `open` and `truncate` raise no audit event, like those of ONNX Runtime or torch."""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def write_agent(loading="", playing="pass", file="mine.py"):
    write({file: AGENT.format(loading=loading, playing=textwrap.indent(playing, " " * 8))})


def serve(entrant, pickled, run, name, orders):
    """An agent's process, in which making an instance stands for playing a negotiation."""
    record_files(run, name)
    agent = load_agent(entrant.agent, pickled)
    orders.send("hello")
    while orders.recv():
        agent(**entrant.params)
        orders.send("played")


class Command:
    """What one command on the run does with its first entrant. `changed` names what a refusal would."""

    def __init__(self, agent="mine.py", params=None, pickled=None, run="../run", **settings):
        request = prepare({"agents": ["linear", "boulware"], "scenarios": [pie(4)], "seed": 1, **settings})
        self._entrant, self._pickled = Entrant(agent, params=params or {}), pickled
        entrants = (self._entrant, request.settings.entrants[1])
        asked = msgspec.structs.replace(request.settings, entrants=entrants)
        self._to_close, self._orders, self._processes = contextlib.ExitStack(), [], []
        self.store = self._to_close.enter_context(Writer(Path(run).resolve(), asked, request.scenarios))

    def __enter__(self):
        with contextlib.ExitStack() as on_error:
            on_error.push(self._to_close)
            self.files = self._to_close.enter_context(AgentFiles(self.store))
            self._to_close.callback(self._end_processes)
            self.files.admit(0, self.start("mine.1"))
            on_error.pop_all()
        return self

    def __exit__(self, *_):
        self._to_close.close()

    def start(self, name):
        if self.files.folder_for(self._entrant):
            ours, theirs = multiprocessing.Pipe()
            arguments = self._entrant, self._pickled, self.store.folder, name, theirs
            process = multiprocessing.get_context("fork").Process(target=serve, args=arguments)
            process.start()
            self._processes.append(process)
            theirs.close()
            assert ours.recv() == "hello"
            self._orders.append(ours)
        return name

    def play(self, look=True):
        for orders in self._orders:
            orders.send(True)
            assert orders.recv() == "played"
        if look:
            self.files.look()
        return self.changed

    @property
    def changed(self):
        return self.files.changed.get(0, set())

    def _end_processes(self):
        for orders in self._orders:
            orders.send(False)
            orders.close()
        for process in self._processes:
            process.join()


def played(*args, **settings):
    with Command(*args, **settings) as command:
        return command.changed or command.play() or command.play()


def refused_at_once(*args, **settings):
    with Command(*args, **settings) as command:
        return command.changed


READS = {
    "a module": ("helper.py", "import helper", "pass"),
    "a module of a package": ("parts/deep/floor.py", "import parts.deep.floor", "pass"),
    "a module imported in play": ("helper.py", "", "import helper"),
    "a module in another folder": ("../lib/helper.py", "sys.path.append('../lib'); import helper", "pass"),
    "data read while loading": ("floor.json", "json.loads((HERE / 'floor.json').read_text())", "pass"),
    "data read in play": ("data/7", "", "open(f'data/{3 + 4}').close()"),
    "data read by a library": ("floor.csv", "", "np.loadtxt('floor.csv')"),
    "data outside the project": ("../floor.json", "", "open('../floor.json').close()"),
    "a name that is not UTF-8": ("caf\udce9", "", "open(b'caf\\xe9').close()"),
    "a model opened in C": (
        "models/policy.onnx",
        IN_C,
        "libc.open(bytes(HERE / 'models' / 'policy.onnx'), 0)",
    ),
    "a model with a number": ("policy_3.onnx", IN_C, "libc.open(f'policy_{3}.onnx'.encode(), 0)"),
    "a script that it starts": ("think.sh", "", "subprocess.run(['sh', 'think.sh'], capture_output=True)"),
}


@pytest.mark.parametrize(("file", "loading", "playing"), READS.values(), ids=READS)
def test_a_change_to_a_file_that_the_agent_used_is_named_until_it_is_undone(file, loading, playing):
    write_agent(loading, playing)
    write({file: "1"})
    assert played() == set()
    write({file: "22"})
    (name,) = refused_at_once()
    assert file.endswith(name)
    write({file: "1"})
    assert played() == set()


def test_a_file_that_is_gone_is_named():
    write_agent(playing="open('floor.json').close()")
    write({"floor.json": "1"})
    played()
    Path("floor.json").unlink()
    assert refused_at_once() == {"floor.json"}


@pytest.mark.parametrize(
    "code",
    [
        {"loading": "for file in HERE.glob('*.json'): file.read_text()"},
        {"playing": "if os.path.exists('weights.json'): open('weights.json').close()"},
        {"playing": "try: open('weights' + '.json').close()\nexcept OSError: pass"},
    ],
)
def test_a_file_that_was_not_there_at_first_is_named_once_it_is_read(code):
    write_agent(**code)
    assert played() == set()
    write({"weights.json": "1"})
    assert played() == {"weights.json"}


def test_a_model_that_a_parameter_names_is_followed_and_another_is_not():
    write_agent()
    write({"a.onnx": "1", "b.onnx": "1"})
    played(params={"model": "a.onnx"})
    write({"a.onnx": "22", "b.onnx": "22"})
    assert played(params={"model": "a.onnx"}) == {"a.onnx"}


def set_floor(floor):
    with contextlib.closing(sqlite3.connect("book.db")) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS book (floor)")
        db.execute("INSERT INTO book VALUES (?)", (floor,))


def test_a_database_that_is_only_read_is_followed():
    write_agent(playing="sqlite3.connect('file:book.db?mode=ro', uri=True).execute('SELECT * FROM book')")
    set_floor(1)
    assert played() == played() == set()
    set_floor(2)
    assert played() == {"book.db"}


WRITES = {
    "a log": "open('mine.log', 'a').write('x')",
    "a cache": "Path('cache.json').write_text(open('cache.json').read() + '1')",
    "a cache that is replaced": "Path('t').write_text(open('cache.json').read() + '1'); os.replace('t', 'cache.json')",
    "a cache that is made": "Path('new.json').write_text(os.urandom(4).hex()); open('new.json').close()",
    "a database": "with sqlite3.connect('book.db') as db: db.execute('INSERT INTO book VALUES (1)')",
    "a database with a write-ahead log": (
        "Mine.db = sqlite3.connect('book.db', isolation_level=None)\n"
        "Mine.db.executescript('PRAGMA journal_mode = WAL; INSERT INTO book VALUES (1)')"
    ),
    "a model saved in C": (
        f"{IN_C}\ndef save(path): libc.truncate(path, len(open(path).read()) + 1)\nsave(b'learned.pt')"
    ),
    "a program's output": "os.system('echo $$ > answer.txt'); open('answer.txt').close()",
    "temporary files": (
        "with tempfile.TemporaryDirectory() as d: os.system(f'cd {d}; echo > a'); open(d + '/a').close()"
    ),
}


@pytest.mark.parametrize("playing", WRITES.values(), ids=WRITES)
def test_what_the_agent_writes_is_no_part_of_it(playing):
    write_agent("open('cache.json').close()", playing)
    write({"cache.json": "1", "learned.pt": "1"})
    set_floor(1)
    with Command() as command:
        command.play()
        command.files.admit(0, command.start("mine.2"))
        assert command.play() == set()
    assert played(run="../another") == played() == set()


def test_a_cache_that_is_written_after_the_last_result_is_no_part_of_the_agent():
    write_agent("count = open('cache.json').read()", "Path('cache.json').write_text(count + '1')")
    write({"cache.json": "1"})
    with Command() as command:
        command.play(look=False)
    shutil.rmtree("../run/journals")
    assert played() == set()


def test_files_that_the_agent_does_not_use_may_change():
    write_agent("if __name__ == '__main__': open('results.csv')\n# 'older.onnx'")
    write({"notes.md": "1", "analysis.py": "1", "older.onnx": "1"})
    played()
    write({"notes.md": "22", "analysis.py": "22", "results.csv": "22", "older.onnx": "22"})
    assert played() == set()


@pytest.mark.parametrize("copy", [shutil.move, shutil.copytree])
def test_a_project_goes_on_in_another_folder_and_is_checked_there(copy, monkeypatch):
    write_agent("import helper", "open(HERE / 'floor.json').close(); open('mine.log', 'a')", "src/mine.py")
    write({"src/helper.py": "1", "src/floor.json": "1"})
    played("src/mine.py")
    monkeypatch.chdir(copy(Path.cwd(), Path.cwd().with_name("moved")))
    assert played("src/mine.py") == set()
    write({"src/floor.json": "22"})
    assert refused_at_once("src/mine.py") == {"floor.json"}


def test_an_edit_during_play_counts_only_if_the_agent_meets_it():
    write_agent(
        "import helper", "open('floor.json').close()\ntry: helper.fail()\nexcept: traceback.format_exc()"
    )
    write({"helper.py": "def fail(): 1 / 0", "floor.json": "1"})
    with Command() as command:
        command.play()
        write({"helper.py": "def fail(): 22 / 0"})
        assert command.play() == set()
        assert not command.files.agrees(0, command.start("mine.2"))
        write({"floor.json": "22"})
        assert command.play() == {"floor.json"}


@pytest.mark.parametrize("use", ["np.load('w.npy', mmap_mode='r')", "'w.onnx'"])
def test_an_edit_during_play_counts_at_once_if_the_agent_may_read_the_file_unseen(use):
    write_agent(f"weights = {use}\ndef train(): torch.save(weights, 'checkpoint.pt')")
    np.save("w.npy", np.zeros(1))
    write({"w.onnx": "1"})
    with Command() as command:
        np.save("w.npy", np.ones(2))
        write({"w.onnx": "22"})
        (name,) = command.play()
    assert name in use


def test_where_each_negotiation_loads_the_agent_an_edit_counts_though_it_breaks_the_import():
    write_agent("import helper")
    write({"helper.py": "1"})
    with Command(forget=True) as command:
        write({"helper.py": "not Python ("})
        assert command.play() == {"helper.py"}


@pytest.mark.parametrize("edited", [False, True])
def test_results_held_since_a_kill_are_given_up_if_a_file_that_was_read_has_changed(edited):
    write_agent(playing="open('floor.json').close()")
    write({"floor.json": "1"})
    with Command() as command:
        command.store.set_meta("sittings", "1")
        command.play(look=False)
    if edited:
        write({"floor.json": "22"})
    with Command() as command:
        assert command.store.meta(VOID_SITTINGS) == ("1" if edited else None)


def install(site, name, version, files, origin=None):
    info = f"{site}/{name}-{version}.dist-info"
    for earlier in Path(site).glob(f"{name}-*"):
        shutil.rmtree(earlier)
    write({f"{site}/{file}": text for file, text in files.items()})
    write({f"{info}/RECORD": "".join(f"{file},,\n" for file in files), f"{info}/INSTALLER": "pip"})
    if origin:
        write({f"{info}/direct_url.json": origin})


def test_an_installed_agent_has_its_packages_version_and_files_in_any_environment(monkeypatch):
    site = "../old/site-packages"
    agent = AGENT.format(loading="import library, team.floor", playing="        pass")
    files = {"team/__init__.py": agent, "team/floor.py": "1"}
    install(site, "team_agents", "1.0", files)
    install(site, "library", "1.0", {"library.py": "1"})
    monkeypatch.syspath_prepend(Path(site).resolve())
    played("team:Mine")
    site = Path(shutil.move("../old", "../new"), "site-packages").resolve()
    monkeypatch.syspath_prepend(site)
    install(site, "library", "2.0", {"library.py": "22"})
    assert played("team:Mine") == set()
    install(site, "team_agents", "1.1", files)
    assert played("team:Mine") == {"the package team-agents is 1.1, not 1.0"}
    install(site, "team_agents", "1.0", files | {"team/floor.py": "22"})
    assert played("team:Mine") == {"team/floor.py"}


def test_a_helper_that_was_installed_from_a_folder_is_the_agents_own(monkeypatch):
    site, origin = Path("../site-packages").resolve(), '{"url": "file:///tools", "dir_info": {}}'
    install(site, "tools", "0.1", {"tools.py": "1"}, origin)
    monkeypatch.syspath_prepend(site)
    write_agent("import tools")
    played()
    install(site, "tools", "0.1", {"tools.py": "22"}, origin)
    assert played() == {"tools.py"}


class Settings:
    def __init__(self, floor):
        self.floor = floor


def test_a_notebooks_class_is_followed_with_its_objects_and_files():
    def cell(floor):
        settings = Settings(floor)

        class Mine(Agent):
            def respond(self, turn):
                return settings.floor, "policy.onnx"

        return cloudpickle.dumps(Mine)

    write({"policy.onnx": "1"})
    assert played("Mine", pickled=cell(1)) == played("Mine", pickled=cell(1)) == set()
    assert played("Mine", pickled=cell(2)) == {"its code or the values that it uses"}
    write({"policy.onnx": "22"})
    assert played("Mine", pickled=cell(1)) == {"policy.onnx"}


PROGRAMS = {
    "exec:node agent.js": (
        "lib/floor.js",
        {"agent.js": "require('./plan')", "plan.js": "require('./lib/floor')"},
    ),
    "exec:node main.mjs": ("weights.json", {"main.mjs": "readFileSync('weights.json')"}),
    "exec:python -m bot": ("bot/floor.py", {"bot/__main__.py": "from . import floor"}),
    "exec:java -cp lib/*:. Main": ("lib/tactics.jar", {}),
    "exec:./agent --weights=w.bin": ("w.bin", {}),
    "stdio:sh agent.sh": ("tactics.sh", {"agent.sh": '. "$HERE/tactics.sh"'}),
}


@pytest.mark.parametrize("agent", PROGRAMS)
def test_a_program_has_the_files_that_its_command_and_scripts_name(agent):
    file, others = PROGRAMS[agent]
    write({file: "1", "notes.md": "1", **others})
    played(agent)
    write({"notes.md": "22"})
    assert played(agent) == set()
    write({file: "22"})
    assert refused_at_once(agent) == {file}


@pytest.mark.parametrize("before", [{}, {"moves.log": "of another run"}])
def test_a_programs_log_is_no_part_of_it(before):
    write({"agent.sh": "tee -a moves.log", **before})
    with Command("stdio:sh agent.sh"):
        write({"moves.log": "1"})
    write({"moves.log": "22"})
    assert played("stdio:sh agent.sh") == set()


def test_a_genius_party_has_the_classes_that_it_reaches(monkeypatch):
    def build(**classes):
        with zipfile.ZipFile("all.jar", "w") as jar:
            jar.writestr("genius/core/parties/NegotiationParty.class", "")
            jar.writestr("team/Party.class", b"\0\x0dLtools/Floor;")
            for name, code in classes.items():
                jar.writestr(f"{name}/Floor.class", code)

    monkeypatch.setenv("GENIUS_JAR", "all.jar")
    monkeypatch.setattr("negobus_agents.genius_bridge.class_path._javac", lambda: os.devnull)
    build(tools="1", rival="1")
    played("genius:team.Party")
    build(tools="1", rival="22")
    assert played("genius:team.Party") == set()
    build(tools="22", rival="22")
    assert played("genius:team.Party") == {"the Java classes in tools"}


def test_a_damaged_record_is_called_damaged():
    write_agent()
    with Command() as command:
        command.store.set_meta(files_key(0), '{"seen": 3}')
    with pytest.raises(Damaged):
        played()
