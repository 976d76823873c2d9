"""Settings are grouped inside, and flat wherever users or the store name them."""

import json
import sqlite3
from contextlib import closing

import pytest
import typer

from negobus import InputError
from negobus_services.analysis.formats.config import as_config
from negobus_services.cli.app import build_app
from negobus_services.playing.starting.declared import FLAGS
from negobus_services.playing.starting.request import prepare
from negobus_services.playing.starting.setup import Setup
from negobus_services.playing.tournament.replacement import replace_entrants
from negobus_services.runs.designs import AgainstOpponents, Listed, OneNegotiation, RoundRobin
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.flags import flag
from negobus_services.runs.play_settings import PlaySettings
from negobus_services.runs.settings import Settings
from negobus_services.runs.store import FILE_NAME, Store, Writer
from tests.stored_runs import JOB

ENTRANTS = tuple(map(Entrant, "abc"))
LISTED = [{"scenario": 0, "entrants": [2, 0]}]
STORED_KEYS = {
    *("entrants", "single", "focus", "repeats", "self_play", "fixed_profiles", "opponents", "games"),
    *("stop_early", "seats", "lineups", "kept_lineups", "forget", "carry_memory", "seed"),
    *("rules", "steps", "seconds", "turn_seconds", "start_seconds", "ranking", "elicitation_cost"),
    *("fresh_reservations", "reveal_names", "no_text"),
}


@pytest.mark.parametrize(
    ("values", "design"),
    [
        ({"single": True, "seats": 3}, OneNegotiation),
        ({"focus": ["a"], "repeats": 2}, RoundRobin),
        ({"opponents": ["c"], "fixed_profiles": True}, AgainstOpponents),
        ({"games": LISTED, "opponents": ["c"]}, Listed),
    ],
)
def test_each_design_is_stored_flat_and_read_back(values, design, tmp_path):
    settings = Settings.checked(entrants=ENTRANTS, seed=2**127 + 1, steps=(3, 9), **values)
    assert type(settings.design) is design
    Writer(tmp_path, settings, [JOB]).close()
    with Store(tmp_path) as store, closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        assert store.settings == settings
        assert json.loads(store.meta("settings")).keys() >= STORED_KEYS
        assert db.execute("PRAGMA user_version").fetchone() == (3,)


@pytest.mark.parametrize(
    ("values", "unwanted"),
    [
        ({"opponents": ["c"], "focus": ["a"]}, "--focus"),
        ({"games": LISTED, "opponents": ["c"], "self_play": True}, "--self-play"),
        ({"games": LISTED, "repeats": 2}, "--repeats"),
        ({"games": [], "stop_early": True}, "--stop-early"),
    ],
)
def test_a_setting_of_another_design_is_refused_by_name(values, unwanted):
    with pytest.raises(InputError, match=f"leave {unwanted} out"):
        Settings.checked(entrants=ENTRANTS, **values)


@pytest.mark.parametrize("command", ["play", "tournament"])
def test_each_setting_of_play_is_an_option(command):
    parameters = typer.main.get_command(build_app(command)).commands[command].params
    assert {flag(name) for name in PlaySettings.__struct_fields__} <= {p.opts[0] for p in parameters}


def test_a_setting_of_play_reaches_the_terms_and_the_file_that_reproduces_the_run():
    settings = prepare({"agents": ["a", "b"], "scenarios": [JOB], "turn_seconds": 7}, single=True).settings
    assert settings.play.terms(steps=5).turn_seconds == 7
    assert as_config(settings) == {"agents": ["a", "b"], "turn_seconds": 7}


def test_a_setting_keeps_its_flat_name_where_its_field_has_another():
    setup = Setup.from_flat(memory=64, model="mine.onnx")
    assert (setup.teams.memory_mb, setup.services.predictor_model) == (64, "mine.onnx")
    assert {"memory", "model"} <= FLAGS.keys()


def test_a_replacement_cannot_change_the_design(tmp_path):
    """Agents in focus meet each other, and agents against opponents do not, so the stored ids would be misread."""
    stored = Settings.checked(entrants=ENTRANTS, focus=["a", "b"], seed=1)
    asked = Settings.checked(entrants=ENTRANTS, opponents=["c"], seed=1)
    with Writer(tmp_path, stored, [JOB]) as store, pytest.raises(InputError, match="holds another run"):
        replace_entrants(store, asked, [JOB], ["a"])
