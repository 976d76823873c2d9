"""What a prompt's template may say. All of it comes from what the seat was sent, so none can leak a secret.

Each public property of `Variables` is a variable of that name. docs/prompts.md lists them.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from negobus.agent.base import Agent
from negobus.agent.briefing import Briefing
from negobus.preferences.utility import Utility
from negobus.rules.protocol import Protocol
from negobus.wording import joined
from negobus_agents.llm import replies, wording
from negobus_agents.llm.settings import PromptSettings
from negobus_agents.llm.shortlist import shortlists
from negobus_agents.llm.wording import Scale, percent
from negobus_agents.parts.deadline import has_last_word, own_steps
from negobus_schemas.play import Moved
from negobus_schemas.scenario import DiscreteIssue, Outcome, UtilitySpec, Value
from negobus_schemas.seat import Turn


class Points(NamedTuple):
    """The values of each issue that are shown, and the lines that say what they earn each side."""

    shown: list[Sequence[Value]]
    own: str
    opponents: str


_worded: WeakKeyDictionary[Utility, dict[tuple[UtilitySpec | None, str], Points]] = WeakKeyDictionary()
"""A profile is put into words once for as long as its utility lives, however many negotiations have it."""


def points_of(utility: Utility, opponent: Utility | None, unit: str) -> Points:
    known, key = _worded.setdefault(utility, {}), (None if opponent is None else opponent.spec, unit)
    if key not in known:
        shown = shortlists(utility, opponent)
        own, others = (
            "" if side is None else "\n".join(wording.preferences(Scale(side, unit), shown))
            for side in (utility, opponent)
        )
        known[key] = Points(shown, own, others)
    return known[key]


class Transcript:
    """The moves that a seat has been told of or has made, and each in words."""

    def __init__(self, agent: Agent, briefing: Briefing, tell_worth: bool) -> None:
        self.moves: list[Moved] = []
        self.lines: list[str] = []
        self.turn: Turn
        self.names = wording.seat_names(briefing if briefing.role else None, agent.seat, agent.seats)
        self._domain, self._is_vote = agent.domain, agent._seat_services.protocol.is_vote
        self._scale = Scale(agent.utility, briefing.unit) if tell_worth else None

    def add(self, *moves: Moved) -> None:
        for move in moves:
            self.moves.append(move)
            who, is_vote = self.names[move.seat], self._is_vote(move)
            self.lines.append(wording.move_line(move, who, self._domain, is_vote, self._scale))

    def forget_text(self) -> None:
        moves, self.moves, self.lines = self.moves, [], []
        self.add(*wording.without_text(moves))


class Variables:
    """Worths are text, as `Scale` writes them. The cached ones are the same in every turn."""

    def __init__(
        self, agent: Agent, instructions: str, briefing: Briefing, settings: PromptSettings, told: Transcript
    ) -> None:
        self._agent, self._briefing, self._settings, self._told = agent, briefing, settings, told
        self._instructions, self._scale = instructions, Scale(agent.utility, briefing.unit)
        self._protocol: Protocol = agent._seat_services.protocol
        opponent = agent.opponent_utility if agent.rule_set.shows_opponent else None
        self.points = points_of(agent.utility, opponent, briefing.unit)

    @property
    def instructions(self) -> str:
        return self._instructions

    @property
    def role(self) -> str:
        return self._briefing.role

    @cached_property
    def other_role(self) -> str:
        return wording.other_roles(self._briefing)

    @property
    def story(self) -> str:
        return self._briefing.story.strip()

    @property
    def role_story(self) -> str:
        return self._briefing.role_story.strip()

    @cached_property
    def rules(self) -> str:
        return wording.rules(self._protocol, self._told.names)

    @cached_property
    def steps(self) -> int | None:
        return own_steps(self._agent)

    @property
    def talk(self) -> bool:
        return self._protocol.terms.talk

    @property
    def unit(self) -> str:
        return self._briefing.unit

    @cached_property
    def issues(self) -> list[dict[str, Any]]:
        return [
            {"name": issue.name, "options": list(map(replies.tidy, shown)), "low": None, "high": None}
            if isinstance(issue, DiscreteIssue)
            else {
                "name": issue.name,
                "options": [],
                "low": replies.tidy(issue.low),
                "high": replies.tidy(issue.high),
            }
            for issue, shown in zip(self._agent.domain.issues, self.points.shown, strict=True)
        ]

    @property
    def preferences(self) -> str:
        return self.points.own

    @property
    def opponent_preferences(self) -> str:
        return self.points.opponents

    @property
    def is_estimated(self) -> bool:
        return self._agent.ranking is not None

    @cached_property
    def best(self) -> str:
        return self._scale.number(self._agent.utility.maximum)

    @cached_property
    def reservation(self) -> str:
        return self._scale.number(self._agent.reservation)

    @cached_property
    def limit(self) -> Value | None:
        """Over one issue, the worst value that is no loss: a buyer's budget, or a seller's cost."""
        utility, reservation = self._agent.utility, self._agent.reservation
        if len(utility.domain.issues) > 1 or utility.maximum < reservation:
            return None
        return replies.tidy(utility.at_least(reservation)[0])

    @property
    def discount(self) -> float:
        return self._agent.discount

    @property
    def offer_discount(self) -> float:
        return self._agent.offer_discount

    @cached_property
    def reply_format(self) -> str:
        lines = ["Reply with one JSON object:"]
        if self._settings.reasoning:
            lines.append('"reasoning": your thoughts, which nobody else sees')
        has_votes = self._protocol.terms.quorum is not None
        actions = joined((f'"{action}"' for action in replies.actions_for(not has_votes, self.talk)), "or")
        lines += [
            f'"action": {actions}' + '. In a vote, "accept" or "reject"' * has_votes,
            '"outcome": an object with a value for each issue. It counts only in an offer',
            f'"text": what you say with your move, in at most {self._settings.text_length} characters',
        ]
        return "\n".join(lines)

    @property
    def step(self) -> int:
        return self._told.turn.step + 1

    @property
    def actions(self) -> Sequence[str]:
        turn = self._told.turn
        if self._protocol.may_propose(turn.turn):
            return replies.actions_for(turn.offer is not None, self.talk)
        return replies.VOTES

    @property
    def offer(self) -> dict[str, Value] | None:
        return self._named(self._told.turn.offer)

    @property
    def offer_worth(self) -> str | None:
        return self._worth(self._told.turn.offer)

    @property
    def moves(self) -> list[dict[str, Any]]:
        """The same moves as `history` has. Their text is escaped as it is there."""
        told = self._told
        first = wording.first_that_fits(told.lines, self._settings.history_length)
        return [
            {
                "step": move.step + 1,
                "who": told.names[move.seat],
                "is_own": move.seat == self._agent.seat,
                "action": "reject"
                if move.action == "walk_away" and self._protocol.is_vote(move)
                else move.action,
                "outcome": self._named(move.outcome),
                "worth": self._worth(move.outcome),
                "text": wording.quoted(move.text or "")[1:-1],
            }
            for move in told.moves[first:]
        ]

    @property
    def history(self) -> str:
        return wording.history(self._told.lines, self._settings.history_length)

    @property
    def question(self) -> str:
        agent, protocol, turn, steps = self._agent, self._protocol, self._told.turn, self.steps
        parts = [f"It is your turn, in step {turn.step + 1}{f' of {steps}' if steps else ''}."]
        if protocol.terms.turns:
            parts.append(f"That is turn {turn.turn + 1} of {protocol.last_turn + 1}.")
        if agent.seconds:
            parts.append(f"About {round(turn.elapsed / agent.seconds, 1):.0%} of the time has passed.")
        parts.append(self._standing(turn))
        may_offer = protocol.may_propose(turn.turn)
        if agent.offer_discount < 1 and may_offer:
            kept = percent(agent.offer_discount ** len(agent.offers))
            parts.append(f"A deal on a new offer would keep {kept} of its worth.")
        if turn.step + 1 == steps:
            in_vain = may_offer and has_last_word(agent)
            parts.append(
                "This is your last turn." + " It is too late for a new offer to become a deal." * in_vain
            )
        return " ".join(parts)

    def _standing(self, turn: Turn) -> str:
        agent, has_votes = self._agent, self._protocol.terms.quorum is not None
        if turn.offer is None and has_votes:
            return "You are the proposer."
        if turn.offer is None and agent.offers:
            return "Your own offer stands, and you cannot accept it."
        if turn.offer is None:
            return "There is no offer to accept yet."
        if not self._settings.tell_worth:
            return "Vote on the proposal." if has_votes else "You may accept the standing offer."
        worth, kept = agent.utility(turn.offer), agent.offer_discount ** (len(agent.offers) - 1)
        earned = self._scale.amount(worth)
        if kept < 1:
            earned += f", which the offers so far have cut to {self._scale.amount(worth * kept)}"
        return f"{'Vote on the proposal. It' if has_votes else 'The standing offer'} earns you {earned}."

    def _named(self, outcome: Outcome | None) -> dict[str, Value] | None:
        return None if outcome is None else self._agent.domain.named(tuple(map(replies.tidy, outcome)))

    def _worth(self, outcome: Outcome | None) -> str | None:
        return None if outcome is None else self._scale.number(self._agent.utility(outcome))


NAMES = tuple(name for name in vars(Variables) if not name.startswith("_"))
