"""`llm:PROMPT_FILE`: an agent whose every move is a language model's reply."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, ClassVar

import msgspec

from negobus.agent.base import Agent, Move, Offer, action_of
from negobus.agent.briefing import Briefing
from negobus.agent.session import IllegalMove
from negobus.errors import InputError
from negobus_agents.llm import replies
from negobus_agents.llm.settings import PromptSettings, model_settings
from negobus_agents.llm.shortlist import SHOWN
from negobus_agents.llm.template import PromptTemplate, read_template
from negobus_agents.llm.variables import Transcript, Variables
from negobus_schemas.language import Prompt
from negobus_schemas.play import Moved
from negobus_schemas.scenario import Value
from negobus_schemas.seat import Turn

_NO_BRIEFING = Briefing("", "", "", "")


class TextAgent(Agent):
    """Puts each turn into words, and plays the reply. Whoever seats it supplies the replies: a run, or a learner."""

    capacity = 128
    multilateral = True

    def __init__(
        self, instructions: str, template: PromptTemplate, settings: PromptSettings, briefing: Briefing
    ) -> None:
        self._instructions, self._template = instructions, template
        self._settings, self._briefing = settings, briefing

    def on_start(self) -> None:
        self._told = Transcript(self, self._briefing, self._settings.tell_worth)
        self._variables = Variables(self, self._instructions, self._briefing, self._settings, self._told)

    async def respond(self, turn: Turn) -> Move:
        told, retries, ask = self._told, self._settings.retries, self._seat_services.ask_model
        told.turn = turn
        told.add(*self._seat_services.protocol.moves_in(turn))
        read = partial(replies.read_move, domain=self.domain, actions=self._variables.actions)
        try:
            move = await replies.ask_until_legal(ask, self._prompt(), read, retries, self._without_text)
        except replies.IllegalReply as error:
            raise IllegalMove(f"illegal reply from the model after {retries} retries: {error}") from None
        action = action_of(move)
        assert action is not None
        accepted = turn.offer if action == "accept" else None
        outcome = self.domain.outcome(move.outcome) if isinstance(move, Offer) else accepted
        told.add(Moved(turn.step, self.seat, action, outcome, 0.0, 0.0, move.text))
        return move

    def _prompt(self) -> Prompt:
        variables = self._variables
        try:
            chat = self._template.messages({name: getattr(variables, name) for name in self._template.names})
        except InputError as error:
            raise IllegalMove(str(error)) from None
        return Prompt(
            chat, replies.move_schema(self.domain, self._choices(), variables.actions, self._settings)
        )

    def _without_text(self) -> Prompt:
        """What was said so far stays out of later prompts too, or each would be filtered in its turn."""
        self._told.forget_text()
        return self._prompt()

    def _choices(self) -> list[Sequence[Value]]:
        """For each issue the values that the model is shown, and for a large one also those of the latest offers."""
        offers = [move.outcome for move in self._told.moves[-SHOWN:] if move.outcome is not None]
        return [
            axis
            if len(shown) == len(axis)
            else list(dict.fromkeys([*shown, *(offer[issue] for offer in offers)]))
            for issue, (axis, shown) in enumerate(
                zip(self.domain.axes, self._variables.points.shown, strict=True)
            )
        ]


class PromptAgent(TextAgent):
    """A run's entrant, which takes its settings as parameters. Each prompt file gets a subclass that holds its text."""

    instructions: ClassVar[str]

    def __init__(self, briefing: dict[str, Any] | None = None, **params: Any) -> None:
        settings = model_settings(params)
        told = _NO_BRIEFING if briefing is None else msgspec.convert(briefing, Briefing)
        super().__init__(self.instructions, self._template_named(settings.template), settings, told)

    @classmethod
    @cache
    def _template_named(cls, name: str | None) -> PromptTemplate:
        """The template of this name.

        It is read once, as the prompt file is, so an edit does not reach a run that is under way.
        """
        return read_template(name)
