"""A study is bundled, its sources are deleted, and it is played again in another folder."""

import json
import os
import shutil
import zipfile
from types import SimpleNamespace

import pytest

from negobus.errors import InputError
from negobus_services.bundles import archive, reproducing
from negobus_services.bundles.archive import Bundle
from negobus_services.bundles.making import make_bundle
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.store import Store, Writer
from negobus_services.system.portable import POSIX
from tests.harness import ROOT, negobus, refusal

IN_DOTENV, IN_CODE, IN_PARAMS, IN_ENVIRONMENT = SECRETS = (
    "correct horse battery",
    "sk-proj-0123456789abcdefghij",
    "tok-4f9a1c77e2",
    "b6d1f0a39c5e77",
)

MINE = f'''
import json, os, tempfile
from pathlib import Path

from dotenv import dotenv_values
from lib.curve import demand
from shared_code import ONE

from negobus import Accept, Agent, Offer

API_KEY = "{IN_CODE}"
BOLDNESS = float(dotenv_values(Path(__file__).with_name(".env"))["BOLDNESS"])
os.unlink(tempfile.mkstemp()[1])


class Mine(Agent):
    def __init__(self, token, log):
        self.log = log

    def respond(self, turn):
        with open(self.log, "a") as log:
            log.write("a turn")
        if self.seat == 1 and turn.step == 0:
            raise ValueError(f"{{os.environ.get('LAB_TOKEN')}} in {{__file__}}")
        floor = json.loads(Path("FAR/floor.json").read_text())["floor"]
        target = demand(turn.progress, floor) * ONE - self.rng.random() / BOLDNESS
        return Accept() if turn.offer and self.utility(turn.offer) >= target else Offer(self.utility.at_least(target))
'''
RULE = """
from negobus_agents.parts.acceptance import Acceptance


class Late(Acceptance):
    def accepts(self, agent, turn, bid):
        return turn.progress > 0.7
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Random agents, so that every draw matters. Their absolute paths give other draws in each temporary folder."""
    top = tmp_path_factory.mktemp("laboratory") / "my studies"
    project, far = top / "project", top / "a/b/c/d/far"
    files = {
        project / "mine.py": MINE.replace("FAR", far.as_posix()),
        project / "lib/curve.py": "def demand(progress, floor):\n    return 1 - (1 - floor) * progress\n",
        project / "rules/late.py": RULE,
        project / "words.txt": "accept = 'I ask no more.'\n",
        project / ".env": f"BOLDNESS=4\nDATABASE='{IN_DOTENV}'\n",
        project / "notes.txt": "No agent reads this.",
        project / "logs/old.txt": "",
        top / "common/shared_code.py": "ONE = 1\n",
        far / "floor.json": '{"floor": 0.5}',
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    mine = f"{project}/mine.py" + json.dumps({"token": IN_PARAMS, "log": f"{project}/logs/turns.txt"})
    boa = "boa" + json.dumps({"bidding": "random", "acceptance": f"{project}/rules/late.py:Late"})
    agents = [f"--agent={agent}" for agent in (mine, boa, "random+template:words.txt")]
    env = os.environ | {"LAB_TOKEN": IN_ENVIRONMENT, "PYTHONPATH": str(top / "common")}
    settings = "--scenario=job_offer", "--steps=4..40", "--seed=3", "--out=../run"
    negobus("tournament", *agents, *settings, cwd=project, env=env)
    run, file = top / "run", top.parent / "study.zip"
    made = make_bundle(run, file)
    return SimpleNamespace(top=top, project=project, run=run, file=file, made=made)


def parts_of(file):
    with zipfile.ZipFile(file) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def zipped(path, parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as bundle:
        for name, content in parts.items():
            bundle.writestr(name, content)
    return path


def with_manifest(parts, change):
    manifest = json.loads(parts["bundle.json"])
    change(manifest)
    return parts | {"bundle.json": json.dumps(manifest)}


def test_a_bundle_holds_no_secret_no_path_and_no_file_that_was_not_read(study):
    parts = parts_of(study.file)
    everything = b"\n".join([*map(str.encode, parts), *parts.values()]).decode()
    private = [*SECRETS, study.top.parent.name, "studies", str(ROOT), "No agent reads", "a turna turn"]
    assert [text for text in private if text in everything] == []
    names = {name.rpartition("/")[2] for name in study.made.files}
    assert names == {"mine.py", "curve.py", "late.py", "words.txt", ".env", "shared_code.py", "floor.json"}
    assert b'"reason":"raised ValueError"' in parts["results.jsonl"]
    assert b"\npython-dotenv==" in parts["requirements.txt"] and b"# negobus==" in parts["requirements.txt"]
    assert sum("secret was taken out" in note for note in study.made.notes) == 3
    assert [note.rpartition(": ")[2] for note in study.made.notes if "wrote is left out" in note] == [
        "turns.txt."
    ]


def test_it_gives_the_same_rows_without_its_sources_and_then_names_what_differs(study, tmp_path):
    hidden = study.top.rename(study.top.with_name("hidden"))
    try:
        done = negobus("reproduce", shutil.copy(study.file, tmp_path), "--out=again", cwd=tmp_path)
    finally:
        hidden.rename(study.top)
    assert done.stderr.startswith("This will run the code in")
    assert done.stdout == "No version differs.\nAll 12 rows are the same as the bundle's.\n"
    with Store(study.run) as first, Store(tmp_path / "again") as again:
        played = [[(row.utilities, row.step_limit, row.steps) for row in s.rows()] for s in (first, again)]
        assert played[0] == played[1]
        assert len({row.step_limit for row in again.rows()}) > 2

    def from_the_past(manifest):
        manifest["packages"] |= {"numpy": "1.0", "left-pad": "2.0"}
        manifest["versions"]["version of entrant 2"] = "random 0"

    parts = with_manifest(parts_of(study.file), from_the_past)
    rows = list(map(json.loads, parts["results.jsonl"].splitlines()))
    rows[5]["utilities"][0] += 1e-6
    rows[6]["utilities"][0] += 1e-13
    other = zipped(tmp_path / "other.zip", parts | {"results.jsonl": "\n".join(map(json.dumps, rows[:-1]))})
    assert "choose a new or empty --out" in refusal("reproduce", other, "--out", tmp_path / "again")
    with Bundle(other) as bundle, Writer(tmp_path / "again", bundle.settings, []) as store:
        store.set_meta(reproducing.DIGEST_KEY, bundle.digest)  # which spares playing it again
    report = json.loads(negobus("reproduce", other, "--out", tmp_path / "again", "--json", code=1).stdout)
    differing = [(row["id"], row["was"] and list(row["was"])) for row in report["differing_rows"]]
    assert differing == [(5, ["utilities"]), (11, None)]
    versions = [(version["name"], version["was"]) for version in report["differing_versions"]]
    assert versions == [("numpy", "1.0"), ("left-pad", "2.0"), ("random+template:words.txt", "random 0")]


@pytest.mark.parametrize(
    "name", ["mine.py", "lib/curve.py", "rules/late.py", "words.txt", "../common/shared_code.py"]
)
def test_an_agent_whose_file_has_changed_since_the_run_is_refused(study, tmp_path, name):
    file = study.project / name
    text = file.read_text()
    file.write_text(text.replace("ask", "want") if name == "words.txt" else f"{text}# An edit\n")
    try:
        with pytest.raises(InputError, match=f"has changed since the run .*{file.name}"):
            make_bundle(study.run, tmp_path / "study.zip")
    finally:
        file.write_text(text)
    assert list(tmp_path.iterdir()) == []


def test_the_same_run_gives_the_same_bytes_and_only_a_bundle_is_overwritten(study, tmp_path):
    make_bundle(study.run, zipped(tmp_path / "study.zip", parts_of(study.file)))
    assert (tmp_path / "study.zip").read_bytes() == study.file.read_bytes()
    with pytest.raises(InputError, match="exists and is not a bundle"):
        make_bundle(study.run, zipped(tmp_path / "photos.zip", {"cat.png": "meow"}))


def test_a_file_that_is_to_be_kept_is_bundled_as_it_is(study, tmp_path):
    make_bundle(study.run, tmp_path / "study.zip", keep=[study.project / ".env"])
    assert sum(IN_DOTENV.encode() in content for content in parts_of(tmp_path / "study.zip").values()) == 1
    with pytest.raises(InputError, match="names no file of the bundle"):
        make_bundle(study.run, tmp_path / "study.zip", keep=[study.project / "notes.txt"])


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("human", "from outside"),
        ("remote:bob", "from outside"),
        ("Mine", "a class in"),
        ("linear", "holds 0 of its 4"),
    ],
)
def test_a_run_that_cannot_be_played_again_is_refused(study, tmp_path, agent, cause):
    with Store(study.run) as store:
        settings = store.settings.changed(entrants=(Entrant(agent), Entrant("random")))
        Writer(tmp_path / "run", settings, store.scenarios).close()
    with pytest.raises(InputError, match=cause):
        make_bundle(tmp_path / "run", tmp_path / "study.zip")


def directory(name):
    return lambda manifest: manifest["settings"]["entrants"][0].update(directory=name)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"files/../../outside.txt": "x"}, "leads outside"),
        ({"files/..\\outside.txt": "x"}, "leads outside"),
        ({"files/TMP/outside.txt": "x"}, "leads outside"),
        ({"../outside.txt": "x"}, "leads outside"),
        ({"files/1": "a file where a folder must be"}, "in its way"),
        ({"results.jsonl": ""}, "damaged"),
        ({"scenarios.jsonl": "{}"}, "damaged"),
        ({"bundle.json": '{"format": 2}'}, "upgrade negobus"),
        (directory("../.."), "leads outside"),
        (lambda manifest: manifest.update(folders=["../../outside"]), "leads outside"),
        (lambda manifest: manifest.update(import_path=[".."]), "leads outside"),
        (lambda manifest: manifest.update(predictor_model="../../model.onnx"), "leads outside"),
        (lambda manifest: manifest["settings"].update(seed=None), "damaged"),
    ],
)
def test_a_bad_bundle_is_refused_and_leaves_nothing_behind(study, tmp_path, change, cause):
    parts = parts_of(study.file)
    if callable(change):
        parts = with_manifest(parts, change)
    else:
        parts |= {name.replace("TMP", str(tmp_path)): content for name, content in change.items()}
    file = zipped(tmp_path / "bad.zip", parts)
    with pytest.raises(InputError, match=cause), Bundle(file) as bundle:
        reproducing.unpacked(bundle, tmp_path / "again")
    assert list(tmp_path.iterdir()) == [file]


def test_limits_hold_for_reading_and_for_making(study, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="another method"):
        Bundle(zipped(tmp_path / "bzip.zip", parts_of(study.file), zipfile.ZIP_BZIP2))
    monkeypatch.setitem(archive.MAX_BYTES, "files", 100)
    with pytest.raises(InputError, match="files may take"):
        Bundle(study.file)
    with pytest.raises(InputError, match="files may take"):
        make_bundle(study.run, tmp_path / "study.zip")
    monkeypatch.setattr(archive, "MAX_ENTRIES", 5)
    with pytest.raises(InputError, match="may hold 5 files"):
        Bundle(study.file)
    assert [path.name for path in tmp_path.iterdir()] == ["bzip.zip"]


def test_a_bundle_that_was_zipped_again_reads_alike_and_one_that_was_cut_short_is_refused(study, tmp_path):
    parts = {f"study/{name}": content for name, content in parts_of(study.file).items()}
    again = zipped(tmp_path / "again.zip", parts | {"study/files/": "", "__MACOSX/study/._bundle.json": "x"})
    with Bundle(again) as bundle, Bundle(study.file) as original:
        assert (bundle.digest, bundle.pack()) == (original.digest, original.pack())
    again.write_bytes(study.file.read_bytes()[:-100])
    with pytest.raises(InputError, match="is damaged or is not a bundle"):
        Bundle(again)


@pytest.mark.skipif(not POSIX, reason="a contest needs POSIX")
def test_a_contests_bundle_holds_only_what_the_teams_handed_in(tmp_path):
    teams, private = tmp_path / "teams", tmp_path / "exam.txt"
    (teams / "ann").mkdir(parents=True)
    (teams / "empty").mkdir()
    shutil.copy(ROOT / "agents/python/agent.py", teams / "ann")
    private.write_text("the answers")
    (teams / "ann/data.txt").symlink_to(private)
    (teams / "roster.csv").write_text("id,name")
    settings = "--no-sandbox", "--opponent=linear", "--scenario=job_offer", "--steps=2", "--fixed-profiles"
    negobus("tournament", "--submissions", teams, *settings, "--out", tmp_path / "run")

    made = make_bundle(tmp_path / "run", tmp_path / "contest.zip")
    assert [name.split("/")[-2:] for name in made.files] == [["ann", "agent.py"]]
    with Bundle(tmp_path / "contest.zip") as bundle:
        assert sorted(folder.rpartition("/")[2] for folder in bundle.manifest.folders) == ["ann", "empty"]
