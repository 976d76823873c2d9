import contextlib
import json
import shutil
import sqlite3
import zlib

import pytest

from negobus import Agent, Offer, WalkAway, run
from tests.harness import negobus


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    class Moody(Agent):
        def respond(self, turn):
            if turn.step == 3:
                return WalkAway() if self.seat else Offer(("nonsense",))
            return Offer(self.utility.best)

    out = tmp_path_factory.mktemp("run")
    run.tournament(
        ["linear", "conceder", Moody], "job_offer", steps=8, fresh_reservations=True, seed=1, out=out
    )
    return run.open_run(out)


@pytest.fixture
def copy(original, tmp_path):
    return run.open_run(shutil.copytree(original.folder, tmp_path / "run"))


def sql(stored, query, *values):
    with contextlib.closing(sqlite3.connect(stored.folder / "run.sqlite")) as db, db:
        return db.execute(query, values).fetchone()


def first(stored, ending):
    return next(row["id"] for row in stored.rows() if row["ending"] == ending)


def alter_trace(stored, id, change, mend_checksum=True):
    trace = json.loads(zlib.decompress(sql(stored, "SELECT trace FROM traces WHERE id = ?", id)[0]))
    change(trace)
    packed = zlib.compress(json.dumps(trace).encode())
    sql(stored, "UPDATE traces SET trace = ? WHERE id = ?", packed, id)
    if mend_checksum:
        sql(stored, "UPDATE traces SET checksum = ? WHERE id = ?", zlib.crc32(packed), id)


def test_a_sound_run_passes_whatever_its_endings(original):
    assert {row["ending"] for row in original.rows()} >= {"agreement", "walk_away", "fault"}
    assert "Verified 12 of 12" in negobus("verify", original.folder).stdout


def test_a_run_that_ended_on_the_clock_passes(tmp_path):
    row = run.play("hardliner", "hardliner", "job_offer", seconds=0.2, out=tmp_path)
    assert row["ending"] == "deadline"
    assert run.open_run(tmp_path).verify() == []


def test_one_legal_offer_in_place_of_another_is_caught(copy):
    id = first(copy, "agreement")
    alter_trace(copy, id, lambda t: t["events"][0].update(outcome=t["events"][1]["outcome"]), False)
    (found,) = copy.verify()
    assert found["id"] == id and "altered" in found["problem"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t["events"][-2].update(outcome=t["events"][-3]["outcome"]), "has outcome"),
        (lambda t: t["events"][0]["outcome"].__setitem__(0, "1k"), "has no value '1k'"),
        (lambda t: t["events"][1].update(action="walk_away", outcome=None), "the negotiation has ended"),
        (lambda t: t["events"].pop(1), "breaks the rules"),
        (lambda t: t["events"].pop(), "before any ending"),
        (lambda t: t["ending"].update(payoffs=[1, 1]), "the ending has payoffs"),
    ],
)
def test_the_rules_alone_catch_a_move_that_changes_the_play(copy, change, words):
    id = first(copy, "agreement")
    alter_trace(copy, id, change)
    (found,) = copy.verify()
    assert found["id"] == id and words in found["problem"]


@pytest.mark.parametrize("path", ["advantages[1]", "utilities[0]", "distance_to_pareto", "reservation[0]"])
def test_an_altered_score_is_caught(copy, path):
    sql(
        copy,
        "UPDATE results SET row = json_set(row, ?1, json_extract(row, ?1) + 1e-6) WHERE id = 2",
        f"$.{path}",
    )
    (found,) = copy.verify()
    assert found["id"] == 2 and f"the row has {path.partition('[')[0]}" in found["problem"]


def test_missing_extra_and_unreadable_rows_are_all_reported(copy):
    sql(copy, "DELETE FROM results WHERE id IN (0, 4, 5)")
    sql(copy, "UPDATE results SET id = 99 WHERE id = 11")
    sql(copy, "DELETE FROM traces WHERE id = 7")
    sql(copy, "UPDATE traces SET trace = x'00' WHERE id = 8")
    sql(copy, "UPDATE results SET row = '{' WHERE id = 9")
    found = [(problem["id"], problem["count"], problem["problem"].split(":")[0]) for problem in copy.verify()]
    assert found == [
        (0, 1, "planned, but not stored"),
        (4, 2, "planned, but not stored"),
        (7, 1, "its trace is missing"),
        (8, 1, "it cannot be read"),
        (9, 1, "it cannot be read"),
        (11, 1, "planned, but not stored"),
        (99, 1, "stored, but not planned"),
    ]
    done = negobus("verify", copy.folder, code=1)
    assert "negotiations 4 to 5: planned, but not stored" in done.stdout
    assert "Traceback" not in done.stderr
