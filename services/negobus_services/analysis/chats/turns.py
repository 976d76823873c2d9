"""One seat's turns as chats: the prompt that a model was or would be given, and then the reply that made the move."""

import json
from collections.abc import Iterable, Iterator, Sequence

from negobus.agent.match import Match
from negobus.agent.session import IllegalMove
from negobus.errors import InputError
from negobus.rules.negotiation import positions
from negobus.rules.replaying import replay
from negobus_agents.llm.prompter import Prompter, Wording
from negobus_agents.llm.replies import tidy
from negobus_schemas.language import ChatMessage
from negobus_schemas.play import Event, Moved, Prompted
from negobus_schemas.scenario import Outcome, Scenario
from negobus_services.analysis.traces.moves import vote_of
from negobus_services.runs.briefing import briefing_for
from negobus_services.runs.plan import PlannedNegotiation

Chat = tuple[ChatMessage, ...]

_CORRECTION = 2
"""The messages that a retry adds to a prompt: the illegal reply, and what was wrong with it."""


def stored_chats(events: Iterable[Event], seat: int) -> Iterator[Chat]:
    """A language model's own prompts with its legal replies. Illegal replies are left out, as if never made."""
    asked: list[Prompted] = []
    for event in events:
        if isinstance(event, Prompted) and event.seat == seat:
            asked.append(event)
        elif isinstance(event, Moved) and event.seat == seat and asked and not event.forfeit:
            was_corrected = len(asked) > 1 and not asked[-2].reply.filtered
            messages = asked[-1].prompt.messages[: -_CORRECTION if was_corrected else None]
            yield *messages, ChatMessage("assistant", asked[-1].reply.text)
            asked = []


def worded_chats(
    scenario: Scenario, planned: PlannedNegotiation, events: Iterable[Event], seat: int, wording: Wording
) -> Iterator[Chat]:
    """Any agent's or person's moves, as if a model had made them. The prompts are made from the seat's own view."""
    match, taken = Match(scenario, planned.seats, planned.terms, {}), positions(planned.seats)
    prompter = Prompter(wording, briefing_for(scenario, taken[seat], taken), match.start_message(seat))
    match.start()
    game, latest = match.game, match.game.domain.at(0)
    for move in (event for event in events if isinstance(event, Moved)):
        if move.seat == seat and not move.forfeit:  # the referee makes those for a seat that has faulted
            try:
                prompt = prompter.begin(match.turn_message())
            except IllegalMove as error:
                raise InputError(str(error)) from None
            latest = move.outcome or game.offer or latest
            action = "reject" if vote_of(game.protocol, move) == "no" else move.action
            reply = _reply(action, game.domain.names, latest, move.text)
            prompter.answer(reply)
            yield *prompt.messages, ChatMessage("assistant", reply)
        match.at = move.at
        replay(game, move)


def _reply(action: str, issues: Sequence[str], outcome: Outcome, text: str | None) -> str:
    """The schema of a reply wants an outcome with every action, though only an offer uses it."""
    named = dict(zip(issues, map(tidy, outcome), strict=True))
    return json.dumps({"action": action, "outcome": named, "text": text or ""}, ensure_ascii=False)
