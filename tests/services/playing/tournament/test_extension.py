import json
import shutil
import sqlite3
from contextlib import closing
from itertools import chain

import msgspec
import pytest

from negobus import InputError, run
from negobus.scenarios.generators import additive
from negobus_schemas.play import Ending
from negobus_services.analysis.formats.config import as_config
from negobus_services.analysis.standings import Standings
from negobus_services.playing.starting.request import prepare
from negobus_services.playing.tournament.extension import extend_run, refuse_other_run
from negobus_services.playing.tournament.replacement import replace_entrants
from negobus_services.playing.tournament.resume import VOID_SITTINGS, version_key
from negobus_services.runs.designs import Seating
from negobus_services.runs.plan import Plan
from negobus_services.runs.rows import Trace, make_row
from negobus_services.runs.series import Series
from negobus_services.runs.store import FILE_NAME, Store, Writer
from tests.harness import ROOT, negobus, running, wait_for
from tests.samples import pie

S, T, U = (msgspec.structs.replace(pie(size), name=f"pie{size}") for size in (4, 5, 6))
SMALL = {"agents": ["a", "b"], "scenarios": [S, T], "seed": 1, "steps": "2..999", "fresh_reservations": True}
THREE = {"agents": list("abcd"), "scenarios": list(additive(1, 1, issues=1, values=3, seats=3)), "seats": 3}
MEMORY = {"carry_memory": True}
GAMES = [Seating(1, (0, 1)), Seating(0, (1, 0), order=1, repeat=1)]


def asked(**changes):
    request = prepare(SMALL | changes)
    return request.settings, request.scenarios


def fill(store):
    """Store each missing negotiation, with a row and a trace that show its draws. Gives how many."""
    missing = sorted(set(range(store.plan.size)) - set(store.ids()))
    for id in missing:
        planned = store.plan[id]
        ending = Ending("deadline", None, planned.terms.steps, tuple(s.reservation for s in planned.seats), 0)
        store.add([(make_row(store.plan, planned, ending), Trace(str(planned.seats[0].seed), [], ending))])
    return len(missing)


def stored(folder, **changes):
    with Writer(folder, *asked(**changes)) as store:
        fill(store)
    return folder


def contents(folder):
    with Store(folder) as store:
        assert all(map(store.trace_is_intact, store.ids()))
        return store.settings, store.scenarios, [(row, store.trace(row.id)) for row in store.rows()]


def format_of(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize(
    ("before", "after", "added"),
    [
        ({}, {"agents": ["c", "b", "a"]}, 16),
        ({}, {"scenarios": [U, T, S]}, 4),
        ({}, {"scenarios": [msgspec.structs.replace(S, name="old/pie4"), T, U]}, 4),
        ({"repeats": 2}, {"repeats": 3}, 8),
        ({}, {"self_play": True}, 8),
        ({"fixed_profiles": True}, {"fixed_profiles": False}, 4),
        ({"focus": ["a"]}, {"agents": ["c", "a", "b"], "focus": ["a", "c"]}, 16),
        ({"opponents": ["x"]}, {"agents": ["a", "x", "b"], "opponents": ["y", "x"], "repeats": 2}, 80),
        (THREE | {"agents": list("abc")}, {"agents": list("dcba")}, 54),
        (THREE | {"lineups": 2}, {"lineups": 6}, 45),
        (MEMORY, {"agents": ["c", "b", "a"], "scenarios": [S, T, U]}, 28),
        (MEMORY | {"scenarios": [S]}, {"repeats": 3}, 8),
        ({"games": []}, {"games": GAMES}, 2),
        ({"games": GAMES}, {"agents": ["a", "b", "c"], "games": [*GAMES, Seating(1, (2, 0), repeat=2)]}, 1),
    ],
)
def test_an_extended_run_equals_the_run_planned_whole(tmp_path, monkeypatch, before, after, added):
    monkeypatch.setattr("negobus_services.runs.store.PAGE", 3)
    grown, whole = stored(tmp_path / "grown", **before), stored(tmp_path / "whole", **before | after)
    with Writer(grown, *asked(**before)) as store:
        with pytest.raises(InputError, match=r"^[^\n]*smaller run[^\n]*Add --extend[^\n]*$"):
            refuse_other_run(store, *asked(**before | after))
        extend_run(store, *asked(**before | after | {"seed": None}))
        assert fill(store) == added
    assert contents(grown) == contents(whole)


@pytest.mark.parametrize("role", ["agents", "opponents"])
def test_a_sample_of_lineups_keeps_its_rows_and_grows_for_a_newcomer(role, tmp_path):
    before = THREE | {"lineups": 3, role: list("uvwxyz")}
    after = before | {role: list("nuvwxyz")}

    def played(store):
        return {(row.agents, row.profiles, store.trace(row.id).wire_id) for row in store.rows()}

    with Writer(stored(tmp_path, **before), *asked(**before)) as store:
        old = played(store)
        extend_run(store, *asked(**after))
        assert played(store) == old and fill(store) > 0
        assert all("n" in agents for agents, *_ in played(store) - old)
    with Writer(tmp_path, *asked(**after)) as store:
        refuse_other_run(store, *asked(**after))
        again = prepare(as_config(store.settings) | {"scenarios": store.scenarios})
        assert fill(store) == 0 and Plan(again.settings, again.scenarios).pairings == store.plan.pairings


def test_a_replacement_plays_whole_series_in_the_same_lineups(tmp_path):
    before = THREE | MEMORY | {"lineups": 2, "repeats": 2}
    with Writer(stored(tmp_path, **before), *asked(**before)) as store:
        pairings = store.plan.pairings
        replace_entrants(store, *asked(**before | {"agents": list("abcn")}), ["d"])
        kept = [ids for ids in Series(store.plan) if 3 not in store.plan.entrants_of(ids[0])]
        assert store.plan.pairings == pairings and list(store.ids()) == sorted(chain(*kept)) != []


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({}, {"agents": ["a", "c"]}, "its agent b is left out"),
        ({}, {"agents": ["a"], "opponents": ["b"]}, "its agent b is left out"),
        ({}, {"agents": ["a", "b=c", "d"]}, "its b is b, not b=c"),
        ({}, {"scenarios": [S, U]}, "the scenario pie5 is left out"),
        ({}, {"scenarios": [S, msgspec.structs.replace(U, name="pie5")]}, "pie5 has changed since"),
        (MEMORY, {"scenarios": [U, S, T]}, "New scenarios must come last"),
        (MEMORY, {"repeats": 2}, "more --repeats need a run on one scenario"),
        (THREE | {"lineups": 3}, {"lineups": 2}, "--lineups 3, not 2"),
        ({"repeats": 2}, {"repeats": 1}, "--repeats 2, not 1"),
        ({}, {"repeats": 2, "seed": 2}, "--seed 1, not 2"),
        ({}, {"focus": ["a"]}, "--focus .* would get other random draws"),
        (
            {},
            {"fixed_profiles": True},
            "--fixed-profiles false, not true, so games of a against b would be left",
        ),
        ({"fixed_profiles": True}, {"agents": ["b", "a"]}, "would be left out"),
        ({"games": GAMES}, {"games": GAMES[:1]}, "games of b against a would be left out"),
    ],
)
def test_what_would_change_a_stored_negotiation_is_refused(tmp_path, before, after, words):
    with Writer(stored(tmp_path, **before), *asked(**before)) as store:
        with pytest.raises(InputError, match=words):
            extend_run(store, *asked(**before | after))
        with pytest.raises(InputError, match="holds another run"):
            refuse_other_run(store, *asked(**before | after))
        assert not store.tentative


def test_a_run_that_stopped_early_can_be_played_out(tmp_path):
    many = {"scenarios": [msgspec.structs.replace(pie(size), name=f"pie{size}") for size in range(4, 14)]}
    with Writer(stored(tmp_path / "grown", **many, stop_early=True), *asked()) as store:
        store.stop_after(8)
        assert store.stopped and store.count() == store.plan.size == 32
        extend_run(store, *asked(**many))
        assert fill(store) == 8 and not store.stopped
    assert contents(tmp_path / "grown") == contents(stored(tmp_path / "whole", **many))


def test_an_extension_that_is_not_confirmed_leaves_the_run_as_it_was(tmp_path):
    before = contents(stored(tmp_path))
    with Writer(tmp_path, *asked()) as store:
        extend_run(store, *asked(agents=["c", "a", "b"]))
    assert contents(tmp_path) == before


def test_versions_follow_their_entrants_and_earlier_results_are_void_only_if_ids_moved(tmp_path):
    with Writer(stored(tmp_path, games=GAMES), *asked()) as store:
        store.set_meta("sittings", "3")
        store.set_meta(version_key(0), "of a")
        extend_run(store, *asked(games=[*GAMES, Seating(0, (0, 1))]))
        assert store.meta(VOID_SITTINGS) is None
        extend_run(store, *asked(agents=["b", "a"], games=[Seating(0, (0, 1), 1, 1), Seating(1, (1, 0))]))
        assert store.meta(VOID_SITTINGS) == "3"
        assert [store.meta(version_key(index)) for index in (0, 1)] == [None, "of a"]


def test_listed_games_are_played_verified_and_ranked_by_scenario(tmp_path):
    games = [Seating(1, (0, 1)), Seating(0, (1, 2), order=1, repeat=1), Seating(1, (2, 0), repeat=2)]
    played = run.tournament(["boulware", "linear", "micro"], [S, T], games=games, steps=4, progress=False)
    assert [(row["scenario"], row["agents"], row["repeat"]) for row in played.rows()] == [
        ("pie5", ["boulware", "linear"], 0),
        ("pie4", ["linear", "micro"], 1),
        ("pie5", ["micro", "boulware"], 2),
    ]
    assert played.verify() == []
    with Store(played.folder) as store:
        counts = {
            (line.scenario, line.agent): line.negotiations for line in Standings.of(store).by_scenario()
        }
    assert counts["pie5", "boulware"] == 2 and sum(counts.values()) == 6


def test_a_killed_run_of_the_first_release_extends_through_another_kill(tmp_path):
    released = ROOT / "tests/released/0.1.0/resumable"
    shutil.copytree(released / "uncertain/killed", tmp_path / "grown")
    shutil.copy(released / "own.py", tmp_path)
    # Without its receipts, the referee still holds results under ids that the extension gives to others.
    journal = tmp_path / "grown/journals/referee.1"
    header, *batches = journal.read_text().splitlines()
    kept = ([record for record in json.loads(batch) if record[0] != "closed"] for batch in batches)
    journal.write_text("\n".join([header, *map(json.dumps, filter(None, kept)), ""]))
    arguments = json.loads((released / "uncertain/arguments.json").read_text())
    command = ["tournament", "--agent", "first=hardliner", *arguments, "--replicas", 1]

    def count():
        with Store(tmp_path / "grown") as store:
            return store.count()

    before = count()
    with running(*command, "--extend", "--out", "grown", "--pace", 0.01, cwd=tmp_path):
        wait_for(lambda: count() > before)
    negobus(*command, "--extend", "--out", "grown", cwd=tmp_path)
    grown = run.open_run(tmp_path / "grown")
    then = json.loads((released / "uncertain/contents.json").read_text())["rows"]
    now = [row for row in grown.rows() if "first" not in row["agents"]]
    assert [{key: row[key] for key in then[0]} | {"id": 0} for row in now] == [r | {"id": 0} for r in then]
    assert grown.verify() == [] and format_of(grown.folder) == 3
