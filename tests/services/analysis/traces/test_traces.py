import sqlite3
from contextlib import closing

from negobus import Accept, Agent, Offer, run
from negobus_services.runs.store import FILE_NAME
from tests.stored_runs import printed


class Talker(Agent):
    def on_start(self):
        print("ready")

    def respond(self, turn):
        if turn.step == 2:
            raise KeyError("price")
        if turn.step == 1:
            print("step 0")
            self.note(target=0.5)
        return Offer(self.utility.best) if turn.step < 9 else Accept()


def test_notes_and_log_lines_stand_beside_the_moves_that_they_led_to(tmp_path):
    played = run.tournament([Talker, "hardliner"], "job_offer", steps=5, out=tmp_path, progress=False)
    assert [move["notes"] for move in played.trace(0)] == [None, None, {"target": 0.5}, None]
    lines = [(line["step"], line["seat"], line.get("text")) for line in played.trace(2, logs=True)]
    assert lines[:7] == [
        *[(0, 0, None), (0, 1, "ready"), (0, 1, None)],
        *[(1, 0, None), (1, 1, "step 0"), (1, 1, None)],
        (2, 0, None),
    ]
    assert lines[-1] == (2, 1, "KeyError: 'price'")
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:  # release 0.1.0 cannot read notes
        assert db.execute("PRAGMA user_version").fetchone() == (3,)
    shown = " ".join(printed("trace", tmp_path, 0, "--logs").stdout.split())
    assert "1 Talker logs step 0 1 Talker notes target=0.5 1 1.00" in shown
