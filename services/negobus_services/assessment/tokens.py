"""The tokens that an assessment is likely to take, from a rehearsal in which simple agents stand in for the model."""

from collections.abc import Collection, Iterator
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from negobus.agent.base import Agent
from negobus.agent.match import Match
from negobus_agents.baselines.simple import Hardliner
from negobus_agents.baselines.time_dependent import Linear
from negobus_agents.llm.prompter import Wording
from negobus_agents.llm.replies import REASONING_LENGTH
from negobus_agents.llm.settings import read_instructions
from negobus_agents.llm.voices import ModelVoice
from negobus_agents.loading import load_agent
from negobus_schemas.play import Moved
from negobus_services.analysis.chats.turns import worded_chats
from negobus_services.assessment.panel import Cast
from negobus_services.language import entrants
from negobus_services.playing.starting.runner import RunRequest
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.plan import Plan, PlannedNegotiation
from negobus_services.runs.store import FILE_NAME, Store
from negobus_services.runs.usage import Usage

CHARACTERS_IN_A_TOKEN = 3
"""Fewer than in prose, since these prompts are full of figures and JSON."""
REHEARSED = 60
"""An entrant's first games, which have every kind of case, opponent, seat and role."""


class Forecast(NamedTuple):
    """`longest` is for a model that never agrees and says all that it may. Neither counts retries."""

    likely: Usage
    longest: Usage


def forecasts(cast: Cast, request: RunRequest) -> Iterator[tuple[Entrant, Forecast]]:
    """For each player that asks a language model. Games that the run has stored already are left out."""
    plan, done = Plan(request.settings, request.scenarios), set[int]()
    if request.out and (request.out / FILE_NAME).is_file() and not request.setup.changes.replace:
        with Store(request.out) as store:
            if len(store.settings.entrants) == len(plan.settings.entrants):  # or else the ids will change
                done = set(store.ids())
    for position, entrant in enumerate(cast.players):
        if tokens := forecast(plan, position, done):
            yield entrant, tokens


def forecast(plan: Plan, entrant: int, done: Collection[int]) -> Forecast | None:
    """For the entrant's games that are not `done`, if it asks a language model. A voice is taken for a player."""
    entered = plan.settings.entrants[entrant]
    entrants.check(entered)
    voice = entrants.voice_of(entered)
    ids = [id for id in range(plan.size) if entrant in plan.entrants_of(id) and id not in done]
    if (model := entrants.model_of(entered, voice)) is None or not ids:
        return None
    told = (
        voice.instructions
        if isinstance(voice, ModelVoice)
        else read_instructions(entered.agent, entered.folder)
    )
    wording = Wording.of(told, model, entered.folder)

    def total(stand_in: type[Agent], wordiness: float) -> Usage:
        used = [_rehearse(plan, plan[id], entrant, wording, stand_in, wordiness) for id in ids[:REHEARSED]]
        prompt, reply = (
            round(len(ids) * fmean(sizes) / CHARACTERS_IN_A_TOKEN) for sizes in zip(*used, strict=True)
        )
        return Usage(prompt_tokens=prompt, reply_tokens=reply)

    return Forecast(total(Linear, 0.5), total(Hardliner, 1.0))


def _rehearse(
    plan: Plan,
    planned: PlannedNegotiation,
    entrant: int,
    wording: Wording,
    stand_in: type[Agent],
    wordiness: float,
) -> tuple[float, float]:
    """The characters of a game's prompts, and of its replies. `wordiness` is the share of its limit that a text has."""
    scenario, seat = plan.scenarios[planned.scenario], planned.entrants.index(entrant)
    opponent = load_agent(plan.settings.entrants[planned.entrants[1 - seat]].agent)
    seats = [replace(each, params={}) for each in planned.seats]
    match = Match(scenario, seats, planned.terms, {seat: stand_in, 1 - seat: opponent})
    match.play()
    words = "x" * round(wordiness * wording.settings.text_length)
    moves = [replace(m, text=words) if m.seat == seat else m for m in match.trace if isinstance(m, Moved)]
    chats = list(worded_chats(scenario, planned, moves, seat, wording))
    thoughts = wordiness * REASONING_LENGTH * wording.settings.reasoning
    return (
        sum(len(message.content) for chat in chats for message in chat[:-1]),
        sum(len(chat[-1].content) + thoughts for chat in chats),
    )
