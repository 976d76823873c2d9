"""Plays one seat of a stored negotiation again, with all that the run gave it."""

import contextlib
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from negobus.agent.match import Match
from negobus.agent.replay import Difference, Replay
from negobus.agent.session import IllegalMove
from negobus.errors import InputError
from negobus.preferences.domain import Domain
from negobus.rules.negotiation import positions
from negobus_schemas.play import Event, Fault, Moved, Noted
from negobus_schemas.scenario import Value
from negobus_services.analysis import in_process
from negobus_services.analysis.in_process import Loaded
from negobus_services.language.stored import StoredReplies
from negobus_services.runs.briefing import params_for
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.series import Series
from negobus_services.runs.store import Store
from negobus_services.runs.submitted import is_team


class Act(Struct, frozen=True):
    """What a seat did: a move's action, `fault` with its `reason`, or `start` for a start-up without a fault."""

    action: str
    outcome: dict[str, Value] | None = None
    reason: str | None = None
    notes: dict[str, Any] | None = None
    text: str | None = None


class FirstDifference(Struct, frozen=True):
    step: int
    stored: Act
    replayed: Act


class Replayed(Struct, frozen=True):
    """`repeated` counts the seat's moves before any difference. `traceback` is of the agent's exception."""

    id: int
    seat: int
    agent: str
    same: bool
    repeated: int
    difference: FirstDifference | None
    traceback: str | None


def replay(store: Store, id: int, seat: int, agent: Any = None, model: Path | None = None) -> Replayed:
    """`agent` plays in place of the stored one. `model` is the predictor's, if the run had its own."""
    trace, planned = store.trace(id), store.plan[id]
    seats, rules = list(planned.seats), planned.terms.rules
    if seat not in range(len(seats)):
        raise InputError(f"--seat must be from 0 to {len(seats) - 1}, not {seat}")
    store.plan.utilities(planned)  # a match needs every seat's, so this refuses one with a private seat
    stored = store.settings.entrants[planned.entrants[seat]]
    model = model and model.expanduser().absolute()
    with contextlib.ExitStack() as stack:
        if agent is None:
            loaded = _load_stored(stored, stack)
        else:
            loaded = _with_parameters_of(stored, in_process.load(agent), rules)
        in_process.check(loaded, rules, len(seats))
        memory = Series(store.plan).memory_before(store, id)[seat] if store.settings.carry_memory else None
        scenario, taken = store.scenarios[planned.scenario], positions(seats)
        params = params_for(loaded.entrant, scenario, taken[seat], taken)
        seats[seat] = msgspec.structs.replace(seats[seat], params=params, memory=memory)
        predictor = in_process.predictor_for(loaded.agent, model, store.meta("predictor"))
        players, replies = {seat: loaded.agent}, StoredReplies(trace.events, seat)
        match = Match(
            scenario,
            seats,
            planned.terms,
            players,
            predictor=predictor,
            ask_model=replies.ask,
            drop_text=store.settings.play.no_text,
            id=trace.wire_id,
        )
        moves = [event for event in trace.events if isinstance(event, Moved)]
        again = Replay(match, seat, moves, trace.ending, voiced=stored.voice is not None)
        found = again.play()
    if found is None and replies.mismatch:  # the stored turn was a fault too, but another
        found = Difference(match.game.step, trace.ending.fault, Fault(seat, replies.mismatch))
    difference = found and FirstDifference(
        found.step,
        _act(found.recorded, trace.events, match.game.domain),
        _act(found.replayed, match.trace, match.game.domain),
    )
    return Replayed(
        id,
        seat,
        loaded.entrant.typed,
        found is None,
        again.repeated,
        difference,
        None
        if again.error is None or isinstance(again.error, IllegalMove)
        else "".join(traceback.format_exception(again.error)),
    )


def _load_stored(entrant: Entrant, stack: contextlib.ExitStack) -> Loaded:
    """The run's own agent. The process stays in its folder until `stack` closes."""
    if is_team(entrant):
        raise InputError(
            f"{entrant.name} is a submission, and a replay has no sandbox. "
            "If you trust its code, name its file with --agent FILE.py"
        )
    if not entrant.kind.is_stored:
        raise InputError(
            f"the run was given the class {entrant.agent} in Python, and does not store it: "
            f"pass agent={entrant.agent}, or --agent FILE.py:{entrant.agent}. "
            "If another package added that name, install the package"
        )
    try:
        if entrant.directory is not None:
            stack.enter_context(contextlib.chdir(entrant.directory))
        return in_process.load(entrant)
    except (InputError, OSError) as error:
        raise InputError(
            f"{str(error).rstrip('.')}. To name the seat's agent yourself, add --agent A."
        ) from None


def _with_parameters_of(stored: Entrant, loaded: Loaded, rules: str) -> Loaded:
    """Add the stored parameters to those that were given, unless the class does not take them."""
    params = stored.params | loaded.entrant.params
    merged = loaded._replace(entrant=msgspec.structs.replace(loaded.entrant, params=params))
    try:
        if merged.entrant.kind.parameters_choose_class:
            merged = in_process.load(merged.entrant)
        in_process.check(merged, rules)
    except InputError:
        return loaded
    return merged


def _act(done: Moved | Fault | None, events: Sequence[Event], domain: Domain) -> Act:
    if isinstance(done, Moved):
        noted = (
            e.notes for e in events if isinstance(e, Noted) and (e.step, e.seat) == (done.step, done.seat)
        )
        outcome = None if done.outcome is None else domain.named(done.outcome)
        return Act(done.action, outcome, notes=next(noted, None), text=done.text)
    return Act("start") if done is None else Act("fault", reason=done.reason)
