"""A local copy of the referee's negotiation, as the NegMAS mechanism that one negotiator reads."""

import copy
from bdb import BdbQuit
from typing import Any

from negmas.sao import ResponseType, SAOMechanism, SAONegotiator

from negobus.agent.mistakes import hint
from negobus.log import get_logger
from negobus.rules.turns import step_and_seat
from negobus_schemas.scenario import Outcome
from negobus_schemas.seat import End

log = get_logger(__name__)

_LAST_RESPONSES = {"agreement": ResponseType.ACCEPT_OFFER, "walk_away": ResponseType.END_NEGOTIATION}


class Opponent(SAONegotiator):  # type: ignore[misc]
    """Holds the other seat, so that the negotiator finds two participants. It is never asked to move."""


class Mirror(SAOMechanism):  # type: ignore[misc]
    """The negotiator sees the states, and gets the callbacks, that NegMAS's own mechanism would give it."""

    elapsed = 0.0

    @property
    def time(self) -> float:
        return self.elapsed

    @property
    def remaining_time(self) -> float | None:
        return None if self.time_limit == float("inf") else max(0.0, self.time_limit - self.elapsed)

    def start(self, negotiator: Any, ufun: Any, seat: int, opponent_name: str | None) -> None:
        self.player, self.opponent = negotiator, Opponent(name=opponent_name or "opponent", id="opponent")
        self._round_is_open = False
        self.offers_seen = 0
        for member in (negotiator, self.opponent) if seat == 0 else (self.opponent, negotiator):
            # Hiding the function's outcome space skips NegMAS's slow check that it contains the mechanism's.
            space, ufun.outcome_space = ufun.outcome_space, None
            joined = self.add(member, ufun=ufun if member is negotiator else None)
            ufun.outcome_space = space
            if not joined:
                raise RuntimeError("the negotiator refused to join an alternating-offers negotiation")
        self.state.running = self.state.started = True
        self.state.relative_time = self.relative_time
        self._tell("_on_negotiation_start")

    def catch_up(self, offers: list[Outcome]) -> None:
        """Record those of both seats' offers that are new since the last call."""
        for outcome in offers[self.offers_seen :]:
            self._record(outcome)

    def _record(self, outcome: Outcome) -> None:
        self._open_round()
        state, proposer = self.state, self._to_move()
        if proposer is self.opponent:
            self._opponent_responded(ResponseType.REJECT_OFFER)
            state.n_acceptances = 1
            self._tell("on_partner_proposal", partner_id=proposer.id, offer=outcome)
        state.current_offer, state.current_proposer, state.n_acceptances = outcome, proposer.id, 1
        state.last_negotiator = proposer.name
        state.new_offers.append((proposer.id, outcome))
        state.new_data.append((proposer.id, None))
        state.new_offerer_agents = [None] * len(state.new_offers)
        self.offers_seen += 1
        if proposer is self.negotiators[-1]:
            self._close_round()

    def ask(self) -> Any:
        """The negotiator's response in its turn."""
        self._open_round()
        try:
            return self.player(state=self.state_for(self.player), dest=self.opponent.id)
        except BdbQuit:  # the user left the debugger
            raise
        except Exception:  # older negotiators take no `dest`, and NegMAS too finds out by trying
            return self.player(state=self.state_for(self.player))

    def ended(self, end: End) -> None:
        state = self.state
        if end.ending in _LAST_RESPONSES:
            self._open_round()
            if self._to_move() is self.opponent:
                self._opponent_responded(_LAST_RESPONSES[end.ending])
        state.running, state.agreement = False, end.agreement
        state.timedout = end.ending == "deadline"
        state.broken = end.ending not in ("agreement", "deadline")
        if end.agreement is not None:
            state.n_acceptances = 2
        if self._round_is_open:
            self._close_round()
        self._tell("_on_negotiation_end")

    def _to_move(self) -> Any:
        _, seat = step_and_seat(self.offers_seen)
        return self.negotiators[seat]

    def _opponent_responded(self, response: Any) -> None:
        if (offer := self.state.current_offer) is not None:
            self._tell("on_partner_response", partner_id=self.opponent.id, outcome=offer, response=response)

    def _open_round(self) -> None:
        if not self._round_is_open:
            self._round_is_open = True
            self._tell("on_round_start")
            self.state.new_offers, self.state.new_data = [], []

    def _close_round(self) -> None:
        state = self.state
        self._round_is_open = False
        self._tell("on_round_end")
        self._history.append(copy.copy(state))  # its lists are replaced when a round opens, not emptied
        state.step += 1
        state.time, state.relative_time = self.elapsed, self.relative_time

    def _tell(self, callback: str, **arguments: object) -> None:
        try:
            getattr(self.player, callback)(state=self.state_for(self.player), **arguments)
        except Exception as error:  # NegMAS plays on too, and published negotiators rely on that
            log.exception(f"a callback failed{hint(error)}", callback=callback)
