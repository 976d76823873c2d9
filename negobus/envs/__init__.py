"""Gymnasium and PettingZoo environments for learning to negotiate, and the agent that plays what was learned.

The environments need the extra `rl`. `PolicyAgent` needs nothing more than any other agent.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from negobus.agent.terms import STEPS_UNLESS_TURNS, checked_terms
from negobus.envs.policy import PolicyAgent
from negobus_services.system import extras

if TYPE_CHECKING:
    from negobus.envs.draws import Scenarios
    from negobus.envs.many_learners import NegotiationAECEnv
    from negobus.envs.one_learner import NegotiationEnv
    from negobus.envs.text import TextEnv

__all__ = ["PolicyAgent", "gym_env", "pettingzoo_env", "text_env"]

TEXT_STEPS = 8
"""The default for a language model, to which each step costs a prompt."""


def gym_env(
    scenario: "Scenarios",
    opponent: Any,
    steps: int = STEPS_UNLESS_TURNS,
    *,
    seat: int | None = None,
    profile: int | None = None,
    rules: str = "private",
    fresh_reservations: bool = False,
    learner: type[PolicyAgent] = PolicyAgent,
    render_mode: str | None = None,
    seats: int | None = None,
    talk: bool = False,
    turns: int | None = None,
    end_chance: float = 0.0,
) -> "NegotiationEnv":
    """A Gymnasium environment in which an episode is one negotiation, and the reward is the final advantage.

    `scenario` and `opponent` are what `negobus.run.tournament` takes, or lists of those, from which each episode
    draws. It also draws the learner's `seat` and `profile`, unless they are given. `learner` is the class that
    makes the observations and turns actions into moves. There is a seat for each of the scenario's profiles,
    unless `seats` says otherwise. An opponent is drawn for each of the other seats. `talk`, `turns` and
    `end_chance` are as on the command line. The default of `steps` gives way to `turns`.
    """
    extras.require("rl", "an environment")
    from negobus.envs.draws import Draws
    from negobus.envs.episodes import Episodes
    from negobus.envs.one_learner import NegotiationEnv

    terms = checked_terms(rules, steps, talk, turns, end_chance)
    episodes = Episodes(Draws(scenario, terms, fresh_reservations, seats), learner)
    return NegotiationEnv(episodes, opponent, seat, profile, render_mode)


def pettingzoo_env(
    scenario: "Scenarios",
    steps: int = STEPS_UNLESS_TURNS,
    *,
    profile: int | None = None,
    rules: str = "private",
    fresh_reservations: bool = False,
    learner: type[PolicyAgent] = PolicyAgent,
    render_mode: str | None = None,
    seats: int | None = None,
    talk: bool = False,
    turns: int | None = None,
    end_chance: float = 0.0,
) -> "NegotiationAECEnv":
    """A PettingZoo environment in which `seat_0`, `seat_1` and any further seats all learn, taking turns.

    `profile` is that of `seat_0`. The other arguments are as for `gym_env`.
    """
    extras.require("rl", "an environment")
    from negobus.envs.draws import Draws
    from negobus.envs.episodes import Episodes
    from negobus.envs.many_learners import NegotiationAECEnv

    terms = checked_terms(rules, steps, talk, turns, end_chance)
    episodes = Episodes(Draws(scenario, terms, fresh_reservations, seats), learner)
    return NegotiationAECEnv(episodes, profile, render_mode)


def text_env(
    scenario: "Scenarios",
    opponent: Any,
    steps: int | None = None,
    *,
    prompt: str | Path | None = None,
    seat: int | None = None,
    profile: int | None = None,
    rules: str = "private",
    fresh_reservations: bool = False,
    seats: int | None = None,
    talk: bool = False,
    turns: int | None = None,
    end_chance: float = 0.0,
    **params: Any,
) -> "TextEnv":
    """A Gymnasium environment in which an observation is an `llm:` entrant's prompt, and an action is its reply.

    `prompt` is the prompt file, by default the starter's. `params` are that entrant's `template`, `tell_worth`,
    `retries`, `text_length`, `history_length` and `reasoning`. There are 8 `steps` unless they or `turns` are given.
    The other arguments are as for `gym_env`, and an opponent may have a `+template` voice.
    """
    extras.require("rl", "an environment")
    from negobus.envs.draws import Draws
    from negobus.envs.text import TextEnv
    from negobus_services.language.wordings import wording_from

    if steps is None:
        steps = TEXT_STEPS if turns is None else STEPS_UNLESS_TURNS
    draws = Draws(scenario, checked_terms(rules, steps, talk, turns, end_chance), fresh_reservations, seats)
    return TextEnv(draws, opponent, seat, profile, wording_from(prompt, params))
