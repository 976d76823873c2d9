from contextlib import closing

from negobus import load_scenario
from negobus_schemas.play import Dismissed, Terms
from negobus_schemas.requests import Assign, Seat
from negobus_schemas.topics import Peer
from negobus_services.referee.journal import Journal
from negobus_services.referee.negotiation import Table, restore


def test_a_restored_table_keeps_its_count_of_rejections_and_its_clock(tmp_path):
    assign = Assign("key", (Seat("a"), Seat("b")), Terms("private", 10))
    table = Table("id", Peer("requester", "r"), assign, load_scenario("job_offer"), 0.0)
    table.game.begin()
    opening = table.game.move(0, 0, "offer", table.game.parties[0].utility.best, 1.0)
    table.trace += [Dismissed(0, 1, "early", 0.5), opening, Dismissed(0, 0, "twice", 2.0)]
    with closing(Journal(tmp_path / "journal")) as journal:
        journal.rewrite(table.records(journal) for _ in range(1))
        again = restore(journal)["id"]
    assert (again.rejections, again.game.turn, again.at(0.0)) == (2, 1, 2.0)
