"""The AGENT `http`, as a shell script, an assistant and a careless program meet it."""

import asyncio
import json
import re
import shutil
import socket
import subprocess
from urllib.parse import urlsplit

import httpx2
import pytest

from negobus.agent.private import OwnProfile
from negobus.errors import InputError
from negobus.preferences.domain import Domain
from negobus.rules import views
from negobus.rules.negotiation import Negotiation
from negobus.scenarios import load_own_side
from negobus_schemas.play import OwnView, Terms
from negobus_schemas.seat import Done, End, Move, Ready, Start, Turn
from negobus_schemas.topics import Peer
from negobus_services.playing.starting.request import prepare
from negobus_services.playing.tournament.hooks import Observer
from negobus_services.runs.plan import Plan
from negobus_services.runs.store import Store
from negobus_services.web.seat import plain_routes
from negobus_services.web.seat.assistant import serve_assistant
from negobus_services.web.seat.caller import Caller
from negobus_services.web.seat.service import Seats
from negobus_services.web.site import Site
from tests.harness import COMMAND, ROOT, needs

REFEREE = Peer("referee", "referee.1")


class Table(Caller):
    """A caller whose referee is the test: it plays the other seats by hand, and keeps what the caller sends."""

    def __init__(self):
        super().__init__("http.1")
        self.sent, self.games = [], {}

    def open(self, id, seat=0, scenario="job_offer", seats=2, **settings):
        run = prepare({"agents": ["http"] * seats, "scenarios": scenario, "seed": 1} | settings, single=True)
        planned = Plan(run.settings, run.scenarios)[0]
        game = Negotiation(run.scenarios[0], planned.seats, planned.terms)
        self.games[id] = game, seat
        self._handle(REFEREE, views.start(id, game, planned.seats, seat))
        game.begin()
        self._tell(id)

    def other_plays(self, id, action, outcome=None, text=None):
        game, _ = self.games[id]
        game.move(game.to_move, game.turn, action, outcome, 0.0, text=text)
        self._tell(id)

    def _tell(self, id):
        game, seat = self.games[id]
        if game.ending is not None:
            self._handle(REFEREE, views.end_of(id, game, seat))
        elif game.to_move == seat and Ready(id) in self.sent:
            self._handle(REFEREE, views.turn(id, game, 0.0))

    def _send(self, referee, message):
        self.sent.append(message)
        if isinstance(message, Ready):
            asyncio.get_running_loop().call_soon(self._tell, message.id)
        elif isinstance(message, Move):
            self.other_plays(message.id, message.action, message.outcome, message.text)


@pytest.fixture
async def table():
    table = Table()
    seats = Seats(Site(None, 0), [table])
    serving = asyncio.create_task(seats.serve_endings(for_ever=True))
    async with httpx2.AsyncClient(trust_env=False, timeout=90) as client:
        table.url, table.client = seats.links[table.name], client
        yield table
    serving.cancel()
    await asyncio.gather(serving, return_exceptions=True)


async def get(table, **query):
    return (await table.client.get(table.url, params=query)).json()


async def post(table, status=200, path="", **fields):
    response = await table.client.post(table.url + path, json=fields)
    assert response.status_code == status, response.text
    return response.json().get("error") or response.json()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


async def test_a_wrong_late_or_repeated_request_is_told_why_and_changes_nothing(table):
    assert await get(table, wait=0) == {
        "status": "waiting",
        "turn": None,
        "offer": None,
        "ending": None,
        "more": True,
    }
    table.open("a")
    assert "not been put to you" in await post(table, 409, turn=0, action="walk_away")
    assert table.sent == []  # not even `ready`, so no clock runs
    before = await get(table)
    best, issue = before["best"], next(iter(before["best"]))
    for fields, cause in [
        ({"action": "accept"}, "no offer to accept"),
        ({"action": "say", "text": "Hello"}, "only words"),
        ({"action": "haggle"}, "haggle"),
        ({"action": "offer"}, "needs an outcome"),
        ({"action": "offer", "outcome": best | {issue: "pink"}}, "pink"),
        ({"action": "offer", "outcome": best | {"colour": "pink"}}, "no issue 'colour'"),
        ({"action": "offer", "outcome": best, "text": "x" * 2001}, "2,000 characters"),
        ({"action": "offer", "outcome": best, "txet": "Hello"}, "txet"),
        ({"action": "offer", "outcome": best, "id": "b"}, "belongs to the negotiation a"),
        ({"action": "walk_away", "outcome": best}, "takes no outcome"),
    ]:
        assert cause in await post(table, 400, turn=0, **fields)
    assert "waits for you is 0" in await post(table, 409, turn=2, action="walk_away")
    assert "either an outcome" in await post(table, 400, "/appraise")
    assert "wait must be" in (await get(table, wait="nan"))["error"]
    walk = json.dumps({"turn": 0, "action": "walk_away"})
    for url, body, headers, status in [
        (table.url, "turn=0", {}, 400),
        (table.url, " " * 2**20 + walk, {}, 413),
        (table.url[:-1], walk, {}, 401),
        (table.url, walk, {"origin": "http://other.example"}, 403),
        (table.url.replace("/agent/", "/seat/") + "/api/move", walk, {}, 401),
    ]:
        assert (await table.client.post(url, content=body, headers=headers)).status_code == status
    assert await get(table) | {"seconds_left": 0} == before | {"seconds_left": 0}
    assert table.sent == [Ready("a")]

    assert (await post(table, turn=0, action="offer", outcome=best))["status"] == "waiting"
    assert "Turn 0 is over" in await post(table, 409, turn=0, action="offer", outcome=best)
    counter = (await post(table, path="/appraise", target=0.5))["outcome"]
    table.other_plays("a", "offer", counter)
    assert "not the offer" in await post(table, 400, turn=2, action="accept", outcome=best)
    await post(table, turn=2, action="accept", outcome=counter)
    assert "has ended" in await post(table, 409, turn=2, action="accept")
    ended = await get(table)
    assert (ended["status"], ended["ending"], ended["agreement"]) == ("ended", "agreement", counter)
    assert [type(message) for message in table.sent] == [Ready, Move, Move, Done]


async def test_a_repeated_move_is_not_played_in_the_next_negotiation(table):
    table.open("a")
    await post(table, turn=(await get(table))["turn"], action="walk_away")
    table.open("b")
    assert [(await get(table))[key] for key in ("ending", "turn")] == ["walk_away", 1]
    assert "waits for you is 1" in await post(table, 409, turn=0, action="walk_away")
    assert (await get(table, id="a"))["ending"] == "walk_away"
    assert table.games["b"][0].ending is None


async def test_negotiations_that_are_open_at_once_are_all_played(table):
    for id in "abc":
        table.open(id)
    assert (await get(table))["id"] == "a"
    table._handle(REFEREE, End("b", "aborted", None, 0, None))
    seen = []
    while len(seen) < 5:
        state = await get(table)
        seen.append((state["id"], state["ending"]))
        if state["status"] == "your_turn":
            await post(table, turn=state["turn"], action="walk_away")
    assert seen == [("b", "aborted"), ("a", None), ("a", "walk_away"), ("c", None), ("c", "walk_away")]


async def test_a_client_that_hangs_up_loses_no_ending_and_leaves_no_request_waiting(table, monkeypatch):
    monkeypatch.setattr(plain_routes, "MOST_WAITING", 1)
    table.open("a", seat=1)
    address = urlsplit(table.url)
    with socket.create_connection((address.hostname, address.port)) as impatient:
        impatient.sendall(f"GET {address.path}?wait=300 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        await until(lambda: table.waiting_requests)
        assert "waiting at this seat" in (await get(table))["error"]
    await until(lambda: not table.waiting_requests)
    table.other_plays("a", "walk_away")
    table.open("b")
    await table.client.head(table.url)
    assert (await get(table))["ending"] == "walk_away"


async def test_words_and_votes_among_five_seats(table):
    table.open("a", scenario="village_hall", seats=5, talk=True)
    state = await get(table)
    assert (state["voting"], state["actions"]) == (False, ["offer", "walk_away", "say"])
    await post(table, turn=0, action="say", text="You first.")
    table.other_plays("a", "offer", state["best"], "Take it")
    for action in ("accept", "walk_away", "accept"):
        table.other_plays("a", action)
    state = await get(table)
    assert (state["voting"], state["offer"], state["offer_worth"]) == (
        True,
        state["best"],
        state["best_worth"],
    )
    assert [(move["seat"], move["action"], move["text"]) for move in state["moves"]] == [
        (0, "say", "You first."),
        (1, "offer", "Take it"),
        (2, "vote_yes", None),
        (3, "vote_no", None),
        (4, "vote_yes", None),
    ]
    await post(table, turn=state["turn"], action="accept")
    assert table.sent[2].action == "accept"


@pytest.mark.parametrize("has_profile", [True, False])
async def test_a_private_seat_plays_with_a_profile_or_with_preferences_that_only_the_caller_knows(
    table, has_profile
):
    side = load_own_side("nurse_salary:nurse")
    start = Start("a", 0, 1, Terms(steps=2), side.issues, OwnView("order", "seller"))
    table.own = OwnProfile(side) if has_profile else None
    table._send = table._seating._send = lambda _, message: table.sent.append(message)
    table._handle(REFEREE, table.own.put_into(start) if has_profile else start)
    await get(table, wait=0)
    table._handle(REFEREE, Turn("a", 0, 0, 0.0, 0.0, None))
    state = await get(table)
    if has_profile:
        assert state["reservation"] == side.profiles[0].reservation
        assert state["setting"]["briefing"]["role"] == "nurse"
    else:
        assert (state["reservation"], state["best"], state["setting"]["profile"]) == (None, None, "seller")
        assert "only you know" in await post(table, 400, "/appraise", target=1)
    outcome = Domain(side.issues).at(0)
    await post(table, turn=0, action="offer", outcome=outcome)
    table._handle(REFEREE, End("a", "agreement", outcome, 1, None))
    ended = await get(table)
    assert (ended["payoff"], ended["agreement_worth"] is not None) == (None, has_profile)


@needs(shutil.which("curl") and shutil.which("jq"), "curl and jq")
async def test_the_manuals_shell_loop_closes_each_deal_of_a_tournament(tmp_path):
    script = re.search(r"```sh\n(# seat.sh.*?)```", (ROOT / "docs/http.md").read_text(), re.DOTALL)[1]
    assert len(script.splitlines()) < 15
    run = prepare({"agents": "http", "opponents": "linear", "scenarios": "job_offer", "steps": 3, "port": 0})
    observer, shells = Observer(), []
    observer.seated = lambda _, url: shells.append(
        subprocess.Popen(["sh", "-c", script, "seat.sh", url], stdout=subprocess.PIPE)
    )
    seats = await run.play(tmp_path / "run", observer)
    serving = asyncio.create_task(seats.serve_endings(for_ever=True))
    printed, _ = await asyncio.to_thread(shells[0].communicate)
    serving.cancel()
    await asyncio.gather(serving, return_exceptions=True)
    assert shells[0].returncode == 0
    with Store(tmp_path / "run") as store:
        stored = [(row.ending, row.utilities[row.agents.index("http")]) for row in store.rows()]
    told = {(line["ending"], line["payoff"]) for line in map(json.loads, printed.splitlines())}
    assert told == set(stored)
    assert [ending for ending, _ in stored] == ["agreement"] * 4


async def test_the_official_mcp_client_closes_a_deal(table, tmp_path):
    from mcp import ClientSession, StdioServerParameters, stdio_client  # slow, so not in every worker

    table.open("a")
    server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", table.url])
    with (tmp_path / "log").open("w") as log:
        async with stdio_client(server, log) as streams, ClientSession(*streams) as session:

            async def call(tool, fails=False, **arguments):
                result = (await session.call_tool(tool, arguments)).model_dump(by_alias=True)
                assert result["isError"] == fails, result
                return result["content"][0]["text"] if fails else result["structuredContent"]

            await session.initialize()
            assert table.sent == []
            assert (await call("wait_for_turn"))["setting"]["briefing"]["role"] == "candidate"
            offer = await call("appraise", target=0.7)
            assert "no offer to accept" in await call("move", fails=True, turn=0, action="accept")
            moving = asyncio.create_task(
                call("move", turn=0, action="offer", outcome=offer["outcome"], text="[1]")
            )
            await until(lambda: len(table.sent) == 2 or moving.done())
            table.other_plays("a", "accept")
            ended = await moving
            assert (ended["agreement"], ended["payoff"]) == (offer["outcome"], offer["worth"])
            assert table.sent[1].text == "[1]"
            assert "Turn 0 is over" in await call("move", fails=True, turn=0, action="walk_away")
    assert table.url.rpartition("/")[2] not in (tmp_path / "log").read_text()


async def test_an_assistant_is_refused_a_url_that_opens_no_seat(table):
    with pytest.raises(InputError, match="not the URL of a seat"):
        await serve_assistant(table.url[:-1])
    with pytest.raises(InputError, match="URL must be"):
        await serve_assistant(table.url.removeprefix("http://"))
    with socket.socket() as closed, pytest.raises(InputError, match="no seat answers"):
        closed.bind(("127.0.0.1", 0))
        await serve_assistant(f"http://127.0.0.1:{closed.getsockname()[1]}/agent/key")
