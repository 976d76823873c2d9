"""Homework and groups through their routes, with a real broker, referee and agent."""

import csv
import io

from tests.harness import json_lines, negobus
from tests.people import move, post, view_of
from tests.services.classroom.desk import write_roster
from tests.services.classroom.support import classroom, pages_open
from tests.services.web.support import request

PLAN = ["add a wing", "11 pm", "20 spaces", "low", "the donor's"]


def test_homework_goes_on_after_a_kill_a_new_link_and_another_students_erasure(tmp_path):
    roster = write_roster(tmp_path / "roster.csv", {"007": "Ada", "8": "Bartholomew", "9": "Cy"})
    run, options = tmp_path / "run", (f"--roster={roster}", "--homework", "--ask-before=Target? [number]")
    with classroom(run, *options) as room:
        ada, bart, _ = (student["link"] for student in room.roster().values())
        for link in (ada, ada, bart):
            post(f"{link}api/begin", case=0, number=0)
        game = view_of(ada, lambda view: view["playing"], "class")["playing"]["game"]
        view_of(ada, lambda view: view["turn"])
        post(f"{bart}api/answers", 404, game=game, moment="before", answers={})
        post(f"{ada}api/answers", game=game, moment="before", answers={"Target?": 0.8})
        move(ada, "offer")
        move(bart, "offer", text="my own secret")
        before, _ = (view_of(link, lambda view: view["turn"] and view["offers"]) for link in (ada, bart))
        post(f"{bart}api/answers", 409, game=1 - game, moment="before", answers={"Target?": 1})
    negobus("erase", run, "--student=8")
    files = b"".join(path.read_bytes() for path in run.rglob("*") if path.is_file())
    assert b"Barth" not in files and b"my own secret" not in files
    with classroom(run, *options) as room:
        room.command("new-link", student=room.roster()["007"]["student"])
        assert request(ada).status == request(bart).status == 401
        ada = room.roster()["007"]["link"]
        post(f"{ada}api/begin", case=0, number=1)
        assert move(ada, "accept")["offers"] == before["offers"]
        room.overview(lambda overview: overview["stored"] == 2)
        post(f"{ada}api/begin", 409, case=0, number=1)
        assert room.debrief()["games"][game]["answers"][0] == {"before": {"Target?": 0.8}}
        offered = request(f"{room.root}grades.csv", **room.login).read()
    said = negobus("grades", run, "--out", tmp_path / "grades.csv").stdout
    assert "Did not play at all:\n  Cy (9)\n" in said
    assert (tmp_path / "grades.csv").read_bytes() == offered
    lines = list(csv.DictReader(io.StringIO(offered.decode("utf-8-sig"))))
    assert [(line["name"], line["attempts"]) for line in lines] == [("Ada", "1"), ("Cy", "0")]
    assert float(lines[0]["run homework (job_offer) points"]) == round(before["offers"][-1]["worth"], 9)
    negobus("verify", run)


def test_agents_fill_the_empty_seats_of_a_vote(tmp_path):
    with classroom(tmp_path / "run", "--seats=5", "--opponent=conceder", scenario="village_hall") as room:
        links = [room.join(name) for name in ("Ada", "Bob", "Cy")]
        with pages_open(*links):
            room.command("start", round=1)
            council, donor, neighbours = sorted(links, key=lambda link: view_of(link)["seat"])
            move(council, "offer", PLAN)
            room.overview(lambda overview: overview["games"][0]["awaited"] == 1)
            move(donor, "walk_away")
            move(neighbours, "accept")
            move(donor, "walk_away")  # now as the proposer, which ends play
            room.overview(lambda overview: overview["stored"])
        assert room.debrief()["games"][0]["is_agent"] == [False, False, False, True, True]
    (row,) = json_lines("results", tmp_path / "run")
    assert (row["ending"], row["utilities"]) == ("walk_away", [55, 55, 55, 50, 45])
    negobus("verify", tmp_path / "run")
    negobus("report", tmp_path / "run", "--out", tmp_path / "report.html")
