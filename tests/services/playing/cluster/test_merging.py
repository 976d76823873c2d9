import json
import sqlite3
from contextlib import closing

import pytest

from negobus import InputError, RunError
from negobus_agents.own_files.readings import Seen
from negobus_schemas.play import Fault
from negobus_services.playing.cluster import merging
from negobus_services.playing.tournament.resume import version_key
from negobus_services.playing.tournament.work import SHARDS, Shard
from negobus_services.runs.known_files import KnownFiles, files_key
from negobus_services.runs.series import Series
from negobus_services.runs.store import FILE_NAME, Store, Writer
from tests.stored_runs import plan_for, printed, refused, row, store_rows

PLAN = plan_for("abc", 2)


def shard(folder, number, total=3, plan=PLAN, meta=None, **fields):
    path = store_rows(
        folder / str(number), plan, [row(id, **fields) for id in Shard(number, total).ids(plan)]
    )
    with Writer(path, plan.settings, plan.scenarios) as store:
        for key, value in {SHARDS: str(total), **(meta or {})}.items():
            store.set_meta(key, value) if isinstance(value, str) else value.save(store, key)
    return path


def reading(name, digest, output=False):
    seen = {name: Seen(name, digest, f"/{name}", f"./{name}")}
    return {files_key(0): KnownFiles({}, {f"/{name}": f"./{name}"}) if output else KnownFiles(seen)}


@pytest.mark.parametrize("settings", [{}, {"seats": 3}, {"carry_memory": True, "repeats": 2}])
@pytest.mark.parametrize("total", [1, 2, 5, 100])
def test_shards_cover_the_plan_once_and_keep_each_series_whole(settings, total):
    plan = plan_for("abcd", 3, **settings)
    shards = [list(Shard(number + 1, total).ids(plan)) for number in range(total)]
    assert sorted(id for ids in shards for id in ids) == list(range(plan.size))
    piece = len(Series(plan).ids(0)) if plan.settings.carry_memory else 1
    assert max(map(len, shards)) - min(map(len, shards)) <= piece
    if plan.settings.carry_memory:
        assert all(set(Series(plan).ids(id)) <= set(ids) for ids in shards for id in ids)


def test_merging_names_what_is_missing_takes_overlaps_once_and_can_be_repeated(tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "OPEN_AT_ONCE", 2)
    monkeypatch.setattr(merging, "IDS_AT_ONCE", 5)
    one, two, three = (shard(tmp_path, number, meta={"tokens spent": "10"}) for number in (1, 2, 3))
    (one / "logs").mkdir()
    (one / "logs/agent-a.1.log").write_text("once\n")
    out, overlap = tmp_path / "out", shard(tmp_path / "halves", 1, total=2)
    with pytest.raises(RunError, match=r"16 of 24 negotiations are missing .* shards 2-3 of 3"):
        printed("merge", one, "--out", out)
    first, again = (
        json.loads(printed("merge", one, two, out, three, overlap, "--out", out, "--json").stdout)
        for _ in "12"
    )
    assert (first["added"], first["repeated"], first["unequal"], first["missing"]) == (16, 20, 0, 0)
    assert (again["added"], again["repeated"]) == (0, 36)
    with Store(out) as store:
        assert list(store.ids()) == list(range(24))
        assert all(map(store.trace_is_intact, range(24)))
        assert store.meta("tokens spent") == "30"
    assert (out / "logs/agent-a.1.log").read_text() == "once\n"


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {"plan": plan_for("abc", 2, steps=7)}, "--steps"),
        ({}, {"plan": plan_for("abd", 2)}, "its agents are"),
        ({}, {"plan": plan_for("abc", 3)}, "scenarios differ in s2"),
        ({"meta": {version_key(1): "x"}}, {"meta": {version_key(1): "y"}}, "the agent b differs"),
        ({"meta": reading("w.json", "1")}, {"meta": reading("w.json", "2")}, "the agent a differs (w.json)"),
        ({"meta": {"predictor": "x"}}, {"meta": {"predictor": "y"}}, "the predictor's model differs"),
    ],
)
def test_parts_of_other_plans_or_agents_are_refused_before_anything_is_written(
    tmp_path, first, second, cause
):
    parts = shard(tmp_path, 1, **first), shard(tmp_path, 2, **second)
    assert cause in refused("merge", *parts, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert cause in refused("merge", parts[1], "--out", parts[0])


def test_a_file_that_an_agent_writes_may_differ_between_parts(tmp_path):
    metas = reading("cache", "1"), reading("cache", "", output=True), reading("cache", "2")
    parts = [shard(tmp_path, number + 1, meta=meta) for number, meta in enumerate(metas)]
    assert merging.merge(parts, tmp_path / "out").missing == 0


def test_a_team_that_one_machine_let_down_does_not_forfeit_the_whole_contest(tmp_path):
    plan = plan_for("ab", 1, teams="ab")
    played = shard(tmp_path, 1, 2, plan, {version_key(0): "", version_key(1): ""})
    fault = Fault(0, "forfeit: it cannot load: no java")
    let_down = shard(tmp_path, 2, 2, plan, ending="fault", fault=fault)
    assert "played in other parts" in refused("merge", played, let_down, "--out", tmp_path / "out")


def test_overlaps_that_differ_are_reported_and_never_mixed_into_a_series(tmp_path):
    parts = shard(tmp_path / "a", 1, 1), shard(tmp_path / "b", 1, 2, steps=1)
    assert "12 had different results" in printed("merge", *parts, "--out", tmp_path / "out").stderr
    plan = plan_for("ab", 2, carry_memory=True)
    parts = shard(tmp_path / "c", 1, 1, plan), shard(tmp_path / "d", 1, 2, plan, steps=1)
    assert "mix two memories" in refused("merge", *parts, "--out", tmp_path / "series")


def test_a_damaged_part_is_named(tmp_path):
    with closing(sqlite3.connect((part := shard(tmp_path, 1)) / FILE_NAME)) as db, db:
        db.execute("UPDATE traces SET checksum = 0")
    assert f"{part / FILE_NAME} is damaged" in refused("merge", part, "--out", tmp_path / "out")
    with pytest.raises(InputError, match="is not a run"):
        merging.merge([tmp_path / "absent"], tmp_path / "out")
