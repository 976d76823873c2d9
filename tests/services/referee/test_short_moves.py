"""A referee and two hosts in one process. With short moves, everything but the wire is as it is without them."""

import asyncio
from contextlib import closing, nullcontext
from itertools import count, product
from types import SimpleNamespace

import pytest
from msgspec import defstruct
from msgspec.json import encode
from msgspec.structs import replace

from negobus import Accept, Agent, Domain, Offer, load_scenario
from negobus.agent.host import Host, hello_for
from negobus.rules.short_moves import numbering_of, whole_trace
from negobus.transport.payloads import Reader
from negobus.transport.starts import FromReferee
from negobus_schemas.limits import MAX_PAYLOAD
from negobus_schemas.play import Terms
from negobus_schemas.presence import SHORT_MOVES, Hello
from negobus_schemas.requests import Assign, Follow, RefereeToRequester, Result, Seat
from negobus_schemas.scenario import DiscreteIssue, IntegerIssue, RealIssue
from negobus_schemas.seat import AgentToReferee, ShortOffer
from negobus_schemas.topics import Peer
from negobus_services.referee import short_moves
from negobus_services.referee.journal import Journal
from negobus_services.referee.negotiation import OpenNegotiation
from negobus_services.referee.referee import Referee
from negobus_services.runs.rows import Trace
from negobus_services.runs.store_format import Packed, unpack_trace
from negobus_services.runs.written_offers import trace_to_store

A, B, RUN, REFEREE = Peer("agent", "a"), Peer("agent", "b"), Peer("requester", "run"), Peer("referee", "r")
JOB = load_scenario("job_offer")
DOMAIN = Domain(JOB.issues)
READERS = {"agent": FromReferee, "referee": AgentToReferee | ShortOffer, "requester": RefereeToRequester}


@pytest.fixture(autouse=True)
def even_a_lone_negotiation_is_short(monkeypatch):
    monkeypatch.setattr(short_moves, "IN_FULL", 0)


def over_the_wire(message, to):
    return Reader(READERS[to.role], MAX_PAYLOAD).read(encode([message]))


class HostBus(nullcontext):
    def __init__(self, me, sent):
        super().__init__(self)
        self.me, self.sent, self.inbox = me, sent, asyncio.Queue()

    def send(self, to, message):
        self.sent.put_nowait((self.me, over_the_wire(message, to)))

    def send_many(self, to, messages):
        for message in messages:
            self.send(to, message)

    async def receive(self):
        return [await self.inbox.get()]

    async def flush(self):
        pass

    def holding(self):
        return self

    def present(self, role):
        return []


class Table:
    """One negotiation of six steps. `in_full` names the peer whose hello leaves out short moves."""

    def __init__(self, agent, journal, in_full=None, seconds=None):
        self.referee, self.journal, self.sent, self.clock = Referee(), journal, asyncio.Queue(), count()
        self.agent, self.buses, self.tasks, self.heard, self.to_run = agent, {}, [], [], []
        journal.rewrite([])
        for peer in A, B, RUN:
            hello = Hello(1, features=(SHORT_MOVES,)) if peer == RUN else hello_for(agent)
            self.tell(peer, [replace(hello, features=()) if peer == in_full else hello])
        for peer in A, B:
            self.start_host(peer)
        self.tell(
            RUN, [Assign("key", (Seat("a", seed=1), Seat("b", seed=2)), Terms("private", 6, seconds), JOB)]
        )
        (self.negotiation,) = self.referee.negotiations.values()

    def start_host(self, peer):
        self.buses[peer] = HostBus(peer, self.sent)
        self.tasks.append(asyncio.create_task(Host(self.agent, self.buses[peer]).run()))

    def tell(self, sender, messages):
        out = self.referee.handle(sender, messages, next(self.clock) / 64)
        self.journal.append(out.records)
        self.deliver(out)
        return out

    def deliver(self, out):
        for peer, message in out.sends:
            if peer == RUN:
                self.to_run += over_the_wire(message, RUN)
            else:
                self.heard.append(message)
                self.buses[peer].inbox.put_nowait((REFEREE, over_the_wire(message, peer)))

    async def play_until(self, condition):
        while not condition():
            self.tell(*await asyncio.wait_for(self.sent.get(), 30))

    async def play_to_turn(self, turn):
        await self.play_until(lambda: self.negotiation.game.turn == turn)

    async def finish(self):
        await self.play_until(lambda: isinstance(self.to_run[-1], Result))
        result = self.to_run[-1]
        events = whole_trace(result.events, result.short, DOMAIN)
        return SimpleNamespace(ending=result.ending, events=without(events, "think"), short=result.short)

    def short_turns(self):
        return [message[1] for message in self.heard if type(message) is tuple]


def without(events, field):
    return [replace(event, **{field: 0.0}) if hasattr(event, field) else event for event in events]


@pytest.fixture
async def table(tmp_path):
    tables = []

    def make(*args, **kwargs):
        tables.append(Table(args[0], Journal(tmp_path / str(len(tables))), *args[1:], **kwargs))
        return tables[-1]

    yield make
    for made in tables:
        made.journal.close()
        for task in made.tasks:
            task.cancel()


def doing(deed=None, seen=None):
    """An agent that makes random offers, except that in turn 5 it does the deed."""

    class Player(Agent):
        def respond(self, turn):
            if seen is not None:
                seen.append((replace(turn, id=""), list(self.offers)))
            outcome = self.domain.at(int(self.rng.integers(self.domain.size)))
            return deed(self, outcome) if deed and turn.turn == 5 else Offer(outcome)

    return Player


DEEDS = {
    "nothing else": None,
    "accepts": lambda agent, outcome: Accept(),
    "adds text": lambda agent, outcome: Offer(outcome, text="fair?"),
    "takes a note": lambda agent, outcome: agent.note(mood=1) or Offer(outcome),
    "offers a list": lambda agent, outcome: Offer(list(outcome)),
    "offers an unknown value": lambda agent, outcome: Offer(("a pony", *outcome[1:])),
    "returns nothing": lambda agent, outcome: None,
    "raises": lambda agent, outcome: 1 / 0,
}


@pytest.mark.parametrize("deed", DEEDS)
async def test_the_agents_see_the_same_turns_and_the_run_gets_the_same_result(table, deed):
    seen_short, seen_full = [], []
    short, full = table(doing(DEEDS[deed], seen_short)), table(doing(DEEDS[deed], seen_full), in_full=RUN)
    got, expected = await short.finish(), await full.finish()
    assert short.short_turns()[:5] == [1, 2, 3, 4, 5] and got.short is not None
    assert full.short_turns() == [] and expected.short is None
    assert (got.ending, got.events, seen_short) == (expected.ending, expected.events, seen_full)


@pytest.mark.parametrize("deed", ["nothing else", "accepts", "adds text", "takes a note", "raises"])
async def test_short_offers_are_stored_as_the_moves_that_they_stand_for(table, deed):
    played = table(doing(DEEDS[deed]))
    await played.finish()
    result = played.to_run[-1]
    whole = Trace("id", whole_trace(result.events, result.short, DOMAIN), result.ending)
    written = replace(whole, events=trace_to_store(result.events, result.short, JOB))
    packed = Packed.of(defstruct("Row", ["id"])(0), written)
    assert unpack_trace(packed.trace) == whole
    assert packed.think == pytest.approx(whole.think) and min(whole.think) > 0


async def test_an_async_agent_takes_short_turns_too(table):
    class Waiting(doing()):
        async def respond(self, turn):
            await asyncio.sleep(0)
            return super().respond(turn)

    short = table(Waiting)
    assert (await short.finish()).events == (await table(doing(), in_full=RUN).finish()).events
    assert short.short_turns() == list(range(1, 12))


@pytest.mark.parametrize("options", [{"in_full": A}, {"in_full": B}, {"seconds": 60.0}])
async def test_there_are_none_unless_both_agents_take_them_and_there_is_no_clock(table, options):
    played = table(doing(), **options)
    assert ((await played.finish()).ending.kind, played.short_turns()) == ("deadline", [])


async def test_a_small_run_has_none(table, monkeypatch):
    monkeypatch.setattr(short_moves, "IN_FULL", 1)
    played = table(doing())
    assert ((await played.finish()).ending.kind, played.short_turns()) == ("deadline", [])


@pytest.mark.parametrize(
    ("sender", "turn", "cause"),
    [(A, 3, "out of turn"), (B, 1, "duplicate"), (B, 5, "turn"), (Peer("agent", "eve"), 3, "no seat")],
)
async def test_a_short_offer_that_is_not_due_is_rejected(table, sender, turn, cause):
    played = table(doing())
    await played.play_to_turn(3)
    out = played.referee.handle(sender, [(played.negotiation.id, turn, 0, 0)], 1.0)
    ((receiver, rejected),) = out.sends
    assert (receiver, played.negotiation.game.turn) == (sender, 3) and cause in rejected.reason


async def test_a_number_past_the_last_outcome_is_a_fault(table):
    played = table(doing())
    await played.play_to_turn(3)
    played.tell(B, [(played.negotiation.id, 3, DOMAIN.size, 0)])
    assert played.negotiation.game.ending.fault.seat == 1


@pytest.mark.parametrize("rewritten", [False, True])
async def test_a_referee_resumes_from_short_offers_in_its_journal(table, rewritten, tmp_path):
    played = table(doing(DEEDS["takes a note"]))
    await played.play_to_turn(9)
    if rewritten:
        played.journal.rewrite([played.negotiation.records()])
    (tmp_path / "copy").write_bytes((tmp_path / "0").read_bytes())
    with closing(Journal(tmp_path / "copy")) as journal:
        again = OpenNegotiation.restored(*journal.read_open()[0])
    assert (again.game.turn, again.game.offer) == (9, played.negotiation.game.offer)
    assert again.trace.events() == played.negotiation.trace.events() and len(again.trace) == 10


async def test_a_host_that_lost_its_seat_is_rebuilt_from_short_offers(table):
    played = table(doing())
    await played.play_to_turn(5)
    played.start_host(A)
    got, expected = await played.finish(), await table(doing(), in_full=RUN).finish()
    assert without(got.events, "at") == without(expected.events, "at")


async def test_a_repeated_turn_gets_the_same_offer_and_the_agent_is_not_asked_again(table):
    seen = []
    played = table(doing(seen=seen))
    await played.play_to_turn(3)
    first = await played.sent.get()
    played.deliver(played.referee.tick(2.0))
    assert (await played.sent.get(), len(seen)) == (first, 4) and type(first[1][0]) is tuple


async def test_whoever_begins_to_follow_gets_the_earlier_offers_in_full(table):
    played = table(doing())
    await played.play_to_turn(5)
    played.tell(RUN, [Follow("key")])
    played.deliver(played.referee.stream(1.0))
    early = played.to_run[-1].events
    assert without(early, "think") == (await played.finish()).events[:5] and len(early) == 5
    assert played.short_turns() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("listed_at_once", [0, 12])
def test_outcomes_are_numbered_with_the_last_issue_changing_fastest(monkeypatch, listed_at_once):
    monkeypatch.setattr("negobus.rules.short_moves.LISTED_AT_ONCE", listed_at_once)
    numbering = numbering_of(Domain((DiscreteIssue("x", ("c", "a", "b")), IntegerIssue("y", 7, 10))))
    for number, outcome in enumerate(product("cab", range(7, 11))):
        assert (numbering.numbers[outcome], numbering.outcomes[number]) == (number, outcome)


def test_a_continuous_outcome_has_no_number():
    with pytest.raises(ValueError, match="has a number"):
        numbering_of(Domain((RealIssue("x", 0.0, 1.0),))).numbers[(0.5,)]
