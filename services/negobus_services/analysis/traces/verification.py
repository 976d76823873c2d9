"""Checks a stored run: replays each trace through the pure rules, and scores it again."""

import math
from collections.abc import Iterator
from itertools import chain

import msgspec
from msgspec import Struct

from negobus.errors import InputError
from negobus.rules.negotiation import Negotiation, NotAllowed
from negobus.rules.replaying import replay, replay_ending
from negobus_schemas.play import Asked, Ending, Moved
from negobus_services.analysis.sequential import decide, looks
from negobus_services.runs.classes import is_class
from negobus_services.runs.plan import Plan, PlannedNegotiation
from negobus_services.runs.recordings import ONLY_RECORDED, RecordedPlan
from negobus_services.runs.rows import Trace, make_row
from negobus_services.runs.store import Damaged, Store

TOLERANCE = 1e-9
"""Scores this close count as equal, since another machine's arithmetic may differ in the last bits."""


class Problem(Struct, frozen=True):
    """What is wrong with negotiation `id`, or with `count` negotiations from that one on."""

    id: int
    problem: str
    count: int = 1


class _Mismatch(Exception):
    pass


def problems(store: Store) -> Iterator[Problem]:
    """Every difference between what the run holds and what its plan and its moves call for."""
    yield from _wrong_rows(store)
    if store.stopped and list(store.ids()) == list(range(store.plan.size)) and not _stop_is_justified(store):
        yield Problem(store.plan.size, "not played, though the stored rows do not call for stopping here")


def _stop_is_justified(store: Store) -> bool:
    try:
        decision = decide(store.plan, store.timed_rows())
    except Damaged:  # each row at fault has been named
        return True
    played = len(store.plan.scenarios)
    return decision is not None and decision.scenarios == played and played in looks(len(store.scenarios))


def _wrong_rows(store: Store) -> Iterator[Problem]:
    size, expected = store.plan.size, 0
    for id in chain(store.ids(), [None]):
        reached = size if id is None else min(id, size)
        if reached > expected:
            yield Problem(expected, "planned, but not stored", reached - expected)
        expected = max(expected, reached + 1)
        if id is None:
            return
        try:
            _check(store, id)
        except _Mismatch as mismatch:
            yield Problem(id, str(mismatch))


def _check(store: Store, id: int) -> None:
    plan = store.plan
    if not 0 <= id < plan.size:
        raise _Mismatch("stored, but not planned")
    try:
        row, trace = store.row(id), store.trace(id)
    except Damaged as error:
        raise _Mismatch(f"it cannot be read: {error.cause}") from None
    except InputError:
        raise _Mismatch("its trace is missing") from None
    planned = plan[id]
    ending = _replayed(plan, planned, trace)
    _compare("the ending", trace.ending, ending)
    replayed = make_row(plan, planned, ending, trace.reports, trace.events, trace.held_up)
    if row.llm_usage is None and is_class(plan.settings):  # some stored classes have it only in their traces
        replayed = msgspec.structs.replace(replayed, llm_usage=None)
    if isinstance(plan, RecordedPlan):
        replayed = plan.entry(id).completed(replayed)
    _compare("the row", row, replayed)
    # One legal offer in place of another breaks no rule and changes no score.
    if not store.trace_is_intact(id):
        raise _Mismatch("its trace has been altered: the checksum differs")


def _replayed(plan: Plan, planned: PlannedNegotiation, trace: Trace) -> Ending:
    game, stored = Negotiation(plan.scenarios[planned.scenario], planned.seats, planned.terms), trace.ending
    for event in trace.events:
        if isinstance(event, Moved | Asked):
            what = f"seat {event.seat}'s {'move' if isinstance(event, Moved) else 'question'} in step {event.step}"
            try:
                again = replay(game, event)
            except (NotAllowed, IndexError) as error:
                raise _Mismatch(f"{what} breaks the rules: {error}") from None
            if again is None:
                fault = game.ending and game.ending.fault
                raise _Mismatch(f"{what} breaks the rules: {fault.reason if fault else 'the time was up'}")
            if again != event:
                _compare(what, event, again)
    replay_ending(game, stored)
    if game.ending is None or (game.ending.kind in ONLY_RECORDED and not plan.settings.recorded):
        raise _Mismatch(f"its moves stop in step {game.step}, before any ending")
    return game.ending


def _compare(what: str, stored: Struct, replayed: Struct) -> None:
    for name in stored.__struct_fields__:
        was, now = getattr(stored, name), getattr(replayed, name)
        if not _same(was, now):
            shown = [msgspec.json.encode(value).decode() for value in (was, now)]
            raise _Mismatch(f"{what} has {name} {shown[0]}, but the replay gives {shown[1]}")


def _same(was: object, now: object) -> bool:
    if isinstance(was, tuple) and isinstance(now, tuple):
        return len(was) == len(now) and all(map(_same, was, now))
    if isinstance(was, float) and isinstance(now, float):
        return math.isclose(was, now, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return was == now
