"""A local copy of the referee's negotiation, as the NegMAS mechanism that one negotiator reads."""

from bdb import BdbQuit
from math import inf
from operator import attrgetter
from typing import Any

from negmas.mechanisms import Mechanism
from negmas.sao import ResponseType, SAOMechanism, SAONegotiator, SAOResponse, SAOState

from negobus.agent.mistakes import hint
from negobus.log import get_logger
from negobus.rules.turns import others
from negobus_agents.parts.told_moves import Followed
from negobus_schemas.seat import End

log = get_logger(__name__)

Data = dict[str, Any]

_RESPONSES = {
    "offer": ResponseType.REJECT_OFFER,
    "say": ResponseType.REJECT_OFFER,
    "accept": ResponseType.ACCEPT_OFFER,
    "walk_away": ResponseType.END_NEGOTIATION,
}

_IDLE_CALLBACKS = {
    SAONegotiator.on_round_start,
    SAONegotiator.on_round_end,
    SAONegotiator.on_partner_proposal,
    SAONegotiator.on_partner_response,
}
"""NegMAS's own do nothing, and copying the state for them would take a third of a turn's time."""

_fields_of = attrgetter(*(field.name for field in SAOState.__attrs_attrs__))


def _copy(state: Any) -> Any:
    """As `copy.copy`, which NegMAS uses, but several times as fast."""
    return SAOState(*_fields_of(state))


class Opponent(SAONegotiator):  # type: ignore[misc]
    """Holds another seat, so that the negotiator finds all the participants. It is never asked to move."""


class Mirror(SAOMechanism):  # type: ignore[misc]
    """The negotiator sees the states, and gets the callbacks, that NegMAS's own mechanism would give it."""

    elapsed = 0.0

    @property
    def time(self) -> float:
        return self.elapsed

    @property
    def remaining_time(self) -> float | None:
        return None if self.time_limit == inf else max(0.0, self.time_limit - self.elapsed)

    def _state_for_nmi(self, nmi: Any) -> Any:
        state = _copy(self._current_state)
        state.relative_time = self._relative_time_for(nmi)
        return state

    def _relative_time_for(self, nmi: Any) -> Any:
        """Several times as fast as NegMAS's where only the steps are limited. Each turn needs it twice or more."""
        if nmi.n_steps is None or nmi.time_limit != inf:
            return super()._relative_time_for(nmi)
        step, steps = self._current_state.step, nmi.n_steps
        return (step + 1) / (steps + 1) if step < steps else 1.0

    def start(self, negotiator: Any, ufun: Any, seat: int, seats: int, opponent_name: str | None) -> None:
        self.player, self._round_is_open = negotiator, False
        next_seat = others(seat, seats)[0]
        self._next = Opponent(name=opponent_name or "opponent", id="opponent")
        for place in range(seats):
            name = f"opponent in seat {place}"
            member = {seat: negotiator, next_seat: self._next}.get(place) or Opponent(name=name, id=name)
            # Hiding the function's outcome space skips NegMAS's slow check that it contains the mechanism's.
            space, ufun.outcome_space = ufun.outcome_space, None
            # SAOMechanism's own `add` only imports NegMAS's link to Genius, and with it plotly, to give a warning.
            joined = Mechanism.add(self, member, ufun=ufun if member is negotiator else None)
            ufun.outcome_space = space
            if not joined:
                raise RuntimeError("the negotiator refused to join an alternating-offers negotiation")
        self.state.running = self.state.started = True
        self.state.relative_time = self.relative_time
        self._tell("_on_negotiation_start")

    def record(self, followed: Followed, data: Data | None) -> None:
        """The next move, whoever made it. As in NegMAS, only a rejection keeps its data.

        Words alone are a rejection that offers None. NegMAS has no votes, so a vote against is told as a rejection
        and leaves the proposal where it is.
        """
        move = followed.move
        self._begin_turn(move.step)
        state, mover = self._current_state, self._negotiators[move.seat]
        id, action, outcome = mover.id, move.action, move.outcome
        if mover is not self.player and (offer := state.current_offer) is not None:
            response = (
                ResponseType.REJECT_OFFER if followed.is_vote and action != "accept" else _RESPONSES[action]
            )
            self._tell("on_partner_response", partner_id=id, outcome=offer, response=response)
        if action == "accept":
            state.n_acceptances += 1
        if not followed.offer_stands:
            state.current_offer, state.n_acceptances = None, 0
        if followed.is_vote or action not in ("offer", "say"):
            return
        state.n_acceptances = int(outcome is not None)
        if mover is not self.player and outcome is not None:
            self._tell("on_partner_proposal", partner_id=id, offer=outcome)
        state.current_offer, state.current_data, state.current_proposer = outcome, data, id
        state.last_negotiator = mover.name
        state.new_offers.append((id, outcome))
        state.new_data.append((id, data))
        state.new_offerer_agents = [None] * len(state.new_offers)

    def ask(self, step: int) -> Any:
        """The negotiator's response in its turn."""
        self._begin_turn(step)
        try:
            return self.player(state=self.state_for(self.player), dest=self._next.id)
        except BdbQuit:  # the user left the debugger
            raise
        except Exception:  # older negotiators take no `dest`, and NegMAS too finds out by trying
            return self.player(state=self.state_for(self.player))

    def ask_for_offer(self) -> Any:
        """Its response if it may not accept. One that decides both in one call is shown no standing offer."""
        state = self.state_for(self.player)
        if type(self.player).__call__ is SAONegotiator.__call__:
            return SAOResponse.from_extended(ResponseType.REJECT_OFFER, self.player.propose_(state=state))
        state.current_offer = None
        return self.player(state=state)

    def ended(self, end: End) -> None:
        state = self.state
        if end.ending == "deadline":  # NegMAS finds that out after the last round
            self._close_round()
        state.running, state.agreement = False, end.agreement
        state.timedout = end.ending == "deadline"
        state.broken = end.ending not in ("agreement", "deadline")
        self._close_round()
        self._tell("_on_negotiation_end")

    def _begin_turn(self, step: int) -> None:
        state = self._current_state
        if step > state.step:
            self._close_round()
        if not self._round_is_open:
            self._round_is_open = True
            self._tell("on_round_start")
            state.new_offers, state.new_data = [], []

    def _close_round(self) -> None:
        if not self._round_is_open:
            return
        state = self._current_state
        self._round_is_open = False
        self._tell("on_round_end")
        self._history.append(_copy(state))  # its lists are replaced when a round opens, not emptied
        state.step += 1
        state.time, state.relative_time = self.elapsed, self.relative_time

    def _tell(self, callback: str, **arguments: object) -> None:
        try:
            method = getattr(self.player, callback)
            if getattr(method, "__func__", None) not in _IDLE_CALLBACKS:
                method(state=self.state_for(self.player), **arguments)
        except Exception as error:  # NegMAS plays on too, and published negotiators rely on that
            log.exception(f"a callback failed{hint(error)}", callback=callback)
