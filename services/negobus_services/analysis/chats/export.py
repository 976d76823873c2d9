"""Chooses seats of a run by agent and by score, and writes their turns in the format that fine-tuning tools read."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import msgspec

from negobus.errors import InputError
from negobus.files import drafting
from negobus_agents.llm.prompter import Wording
from negobus_services.analysis.chats.turns import Chat, stored_chats, worded_chats
from negobus_services.analysis.measures import measure_named
from negobus_services.analysis.reading import Reading
from negobus_services.runs.store import Store
from negobus_services.runs.sweeps import titles_named


class Choice(NamedTuple):
    """The options of `negobus export` that say which seats are wanted."""

    agents: Sequence[str] = ()
    measure: str | None = None
    min_score: float | None = None
    top: float | None = None


class Chosen(NamedTuple):
    id: int
    seat: int
    score: float | None


def chosen_seats(store: Store, choice: Choice) -> list[Chosen]:
    """The seats to export, in the run's order. No private seat is one: the run does not know what it was told."""
    measure, entrants = measure_named(choice.measure), _entrants(store, choice.agents)
    if choice.top is not None and not 0 < choice.top <= 1:
        raise InputError(f"--top is a share above 0 and at most 1, such as 0.25, not {choice.top:g}")
    if measure.lower_is_better:
        raise InputError(
            f"--measure must be one of which more is better, such as advantage, not {measure.name}"
        )
    seats = [
        Chosen(row.id, seat, measure.of(row)[seat])
        for row, _ in Reading(store).rows()
        for seat, entrant in enumerate(store.plan.entrants_of(row.id))
        if entrant in entrants and row.utilities[seat] is not None
    ]
    if not seats and store.plan.has_private_seats:
        raise InputError("there is nothing to export: the run does not know what a private seat was told")
    if choice.min_score is None and choice.top is None:
        return seats
    scores = {seat: seat.score for seat in seats if seat.score is not None}
    share = Fraction(str(choice.top or 1))  # as it was typed: in floats, 0.07 of 100 is more than 7
    best = sorted(scores, key=scores.__getitem__, reverse=True)[: math.ceil(len(scores) * share)]
    kept = [seat for seat in best if choice.min_score is None or scores[seat] >= choice.min_score]
    if scores and not kept:
        raise InputError(
            f"no negotiation reaches --min-score {choice.min_score:g}: "
            f"the highest {measure.name} is {max(scores.values()):.3f}"
        )
    return sorted(kept)


def chats(store: Store, seats: Sequence[Chosen], wording: Wording, reword: bool) -> Iterator[Chat]:
    """A language model keeps its own prompts and replies, unless they are to be `reword`ed."""
    for id, seat, _ in seats:
        planned, events = store.plan[id], store.trace(id).events
        if planned.seats[seat].asks_model and not reword:
            yield from stored_chats(events, seat)
        else:
            yield from worded_chats(store.scenarios[planned.scenario], planned, events, seat, wording)


def write_chats(path: Path, chats: Iterator[Chat]) -> int:
    """Write a line for each chat, and give their number. A failure leaves an earlier file as it was."""
    count = 0
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with drafting(path) as draft, draft.open("wb") as file:
            for chat in chats:
                file.write(msgspec.json.encode({"messages": chat}) + b"\n")
                count += 1
            if not count:
                raise InputError("there is nothing to export: the chosen seats made no move")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return count


def _entrants(store: Store, names: Sequence[str]) -> set[int]:
    """By default the language models or, in a run without any, the entrants that it compares."""
    entrants = store.settings.entrants
    if not names:
        wanted = [each for each in entrants if each.kind.asks_language_model] or store.settings.compared()
        return {position for position, entrant in enumerate(entrants) if entrant in wanted}
    titles = set[str]()
    for name in names:
        if not (found := titles_named(name, entrants)):
            known = ", ".join(entrant.title for entrant in entrants)
            raise InputError(f"--agent {name!r} is not an entrant; they are {known}")
        titles.update(found)
    return {position for position, entrant in enumerate(entrants) if entrant.title in titles}
