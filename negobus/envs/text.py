"""The text environment: a learner reads the prompts of an `llm:` entrant, and writes its replies."""

from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import Any

import gymnasium
from msgspec.structs import replace

from negobus.agent.match import Match
from negobus.agent.session import IllegalMove
from negobus.envs.draws import Draws, Field
from negobus.envs.episodes import reward, summary, warn_of_fault
from negobus.envs.opponents import Opponent
from negobus.errors import InputError
from negobus.rules.negotiation import positions
from negobus_agents.llm.prompter import Prompter, Wording
from negobus_agents.llm.voices import Occasion
from negobus_schemas.language import ChatMessage, Prompt
from negobus_schemas.play import Moved
from negobus_schemas.scenario import Scenario
from negobus_schemas.seat import Move
from negobus_services.runs.briefing import briefing_for

ENDED = Prompt((ChatMessage("user", "The negotiation has ended."),), {})


class AnyText(gymnasium.spaces.Text):
    """Gymnasium's own space holds only the characters that it lists. Samples are still of those, and are short."""

    def __init__(self) -> None:
        super().__init__(max_length=80)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


class TextEnv(gymnasium.Env[str, str]):
    """`negobus.envs.text_env` makes one. A step is one reply, and then the opponents' answers if it was legal.

    An observation is the prompt's messages as one text. `info` has them apart, as `messages`, and the reply's `schema`.
    """

    def __init__(
        self, draws: Draws, opponents: Any, seat: int | None, profile: int | None, wording: Wording
    ) -> None:
        self._draws, self._wording = draws, wording
        self._field = Field(draws, opponents, seat, profile, hears_text=True)
        self.observation_space, self.action_space = AnyText(), AnyText()
        self._match: Match | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[str, dict[str, Any]]:
        super().reset(seed=seed)
        self._match = None
        self._seat, drawn = self._field.draw(self.np_random)
        self._scenario, self._others = self._draws.scenarios[drawn.scenario], drawn.others
        match, taken = self._draws.match(drawn, partial(_VoicedMatch, drawn.others)), positions(drawn.seats)
        briefing = briefing_for(self._scenario, taken[self._seat], taken)
        self._prompter = Prompter(self._wording, briefing, match.start_message(self._seat))
        observed = _observed(self._next_prompt(match))
        self._match = match
        return observed

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if (match := self._match) is None:
            raise gymnasium.error.ResetNeeded("no negotiation is under way: call reset()")
        if not isinstance(action, str):
            raise InputError(f"an action is the text of a reply, not {action!r:.80}")
        # An opponent may have ended it in the opening turn, which `reset` cannot say.
        prompt = ENDED if match.game.ending else self._play(match, action.encode(errors="replace").decode())
        text, info = _observed(prompt)
        if (ending := match.game.ending) is None:
            return text, 0.0, False, False, info
        self._match, fault = None, ending.fault
        if fault is not None and fault.seat != self._seat:
            warn_of_fault(self._others[fault.seat].name, fault)
        info |= summary(match.game, self._seat, self._scenario.name)
        info["opponent"] = ", ".join(other.name for other in self._others.values())
        info["fault"] = fault.reason if fault is not None and fault.seat == self._seat else None
        return text, reward(match.game, self._seat), True, False, info

    def _play(self, match: Match, reply: str) -> Prompt:
        try:
            answer = self._prompter.answer(reply)
        except IllegalMove as error:
            match.fail(self._seat, str(error))
        else:
            if isinstance(answer, Prompt):
                return answer
            match.apply(self._seat, answer)
        if match.game.ending is not None:
            match.end_as(match.game.ending)  # which tells the opponents
        return self._next_prompt(match)

    def _next_prompt(self, match: Match) -> Prompt:
        if match.play() is not None:
            return ENDED
        try:
            return self._prompter.begin(match.turn_message())
        except IllegalMove as error:  # its template failed, which is nothing that a learner can mend
            self._match = None
            raise InputError(str(error)) from None


class _VoicedMatch(Match):
    """Has an opponent's voice word each of its moves, as a run does."""

    def __init__(
        self, others: Mapping[int, Opponent], scenario: Scenario, *args: Any, **keywords: Any
    ) -> None:
        super().__init__(scenario, *args, **keywords)
        self._others, self._scenario = others, scenario

    def apply(self, seat: int, move: Move) -> None:
        voice, game = self._others[seat].voice if seat in self._others else None, self.game
        if voice is not None and move.action != "say" and not game.protocol.why_illegal(move.action):
            moved = Moved(
                game.step, seat, move.action, game.outcome_of(move.action, move.outcome), self.at, 0.0
            )
            moves = [*(event for event in self.trace if isinstance(event, Moved)), moved]
            taken = positions(self.seats)
            briefing = briefing_for(self._scenario, taken[seat], taken)
            occasion = Occasion(briefing, game.domain, game.seats, moves, game.protocol.is_vote)
            move = replace(move, text=voice.word(occasion))
        super().apply(seat, move)


def _observed(prompt: Prompt) -> tuple[str, dict[str, Any]]:
    messages = [{"role": message.role, "content": message.content} for message in prompt.messages]
    text = "\n\n".join([message.content for message in prompt.messages])
    is_reused = prompt.retry is not None or prompt is ENDED  # and the caller may keep it and change it
    return text, {"messages": messages, "schema": deepcopy(prompt.schema) if is_reused else prompt.schema}
