"""Stored negotiations as examples: the request that a seat could have sent, and the answer that was true."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from negobus.agent.prediction import OfferHistory, Query
from negobus.errors import InputError
from negobus.preferences.domain import Floats
from negobus.preferences.utility import Utility
from negobus.rules.negotiation import positions
from negobus.rules.protocol import protocol_for, terms_under
from negobus.rules.turns import SEATS, opponent
from negobus_schemas.play import Moved
from negobus_schemas.prediction import ReservationRequest
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.scenario import Outcome
from negobus_services.predictor.features import Singles
from negobus_services.predictor.hidden import features_for
from negobus_services.runs.rows import Row, known
from negobus_services.runs.store import Store

TRAINING, VALIDATION, TEST = range(3)
MOST_ANSWERS = 16
"""Offers in one example whose answer is known, for each of "now" and "last"."""

FEW = 50
"""An opponent with fewer examples than this counts for less."""

_STAGES = np.array([[0.0, 0.6], [0.6, 0.92], [0.92, 0.98], [0.98, 1.02]])


class Example(NamedTuple):
    """`truth` is the reservation value of `opponent`. It stands beside the request, and never in it.

    The request's `offers` are those whose answer is known. `now` says which of the first were accepted in this
    turn, and `last` which of the rest at the last turn in which the opponent could accept.
    """

    request: ReservationRequest
    truth: float
    at: float
    asker: str
    opponent: str
    scenario: int
    now: tuple[bool, ...] = ()
    last: tuple[bool, ...] = ()


class Dataset(NamedTuple):
    """A row for each example. `truth` is a share of the opponent's scale, and `part` TRAINING or another.

    `offers` holds the offers of `now` and of `last`, as shares too. `accepted` holds 1, 0, or NaN for no offer.
    `importance` is how much the example's opponent counts beside the others.
    """

    history: Singles
    statistics: Singles
    prior: Singles
    offers: Singles
    accepted: Singles
    truth: Floats
    importance: Floats
    part: NDArray[np.int64]
    asker: NDArray[np.str_]
    opponent: NDArray[np.str_]
    negotiation: NDArray[np.int64]
    scenario: NDArray[np.str_]

    @classmethod
    def of(cls, rows: Sequence[tuple[object, ...]]) -> "Dataset":
        return cls._make(np.array([row[column] for row in rows]) for column in range(len(cls._fields)))

    def where(self, chosen: NDArray[np.bool_] | NDArray[np.int64]) -> "Dataset":
        return Dataset._make(column[chosen] for column in self)

    def weights(self) -> Floats:
        """Each example's weight.

        They sum to 1. An opponent counts by its importance, however many examples it has, unless they are few.
        """
        _, which, counts = np.unique(self.opponent, return_inverse=True, return_counts=True)
        weights: Floats = self.importance / np.maximum(counts[which], FEW)
        weights /= weights.sum()
        return weights


def check_run(store: Store) -> None:
    if store.is_recording:
        raise InputError(f"{store.folder} is a recording, and this takes a run that was played from a plan")
    if RULE_SETS[rules := store.settings.play.rules].has_user:
        raise InputError(
            f"{store.folder} was played under {rules} rules, where a seat is not sent its own utility: "
            "give a run under other rules"
        )
    if (seats := store.settings.seats) != 2:
        raise InputError(f"{store.folder} has {seats} seats, and the predictor is for negotiations with two")


def examples(store: Store, row: Row, moments: Iterable[float]) -> Iterator[Example]:
    """Both seats' examples, from the first step to reach each of the moments, if the negotiation lasted.

    A request holds only what its seat was sent.
    """
    plan = store.plan
    planned = plan[row.id]
    moves = [event for event in store.trace(row.id).events if type(event) is Moved]
    terms = terms_under(plan.scenarios[planned.scenario], positions(planned.seats), planned.terms)
    protocol = protocol_for(terms, SEATS)
    turn_of, steps = protocol.turn_of, terms.steps
    began = [0.0, *(move.at for move in moves)]
    utilities, shown = plan.utilities(planned), RULE_SETS[terms.rules].shows_opponent
    reservations = known(row.reservation)

    def used(step: int, seat: int = 0) -> float:
        return protocol.progress(turn_of(step, seat), began[min(turn_of(step, 0), len(moves))])

    def answer(step: int, seat: int) -> dict[Outcome, bool]:
        match moves[turn_of(step, seat) : turn_of(step + 1, seat)]:
            case [Moved(action="offer", outcome=tuple(outcome)), reply] if reply.action != "say":
                return {outcome: reply.action == "accept"}
        return {}

    reached = {bisect_left(range(row.steps), moment - 1e-9, key=used): moment for moment in moments}
    reached.pop(row.steps, None)
    for seat in (0, 1) if reached else ():
        other = opponent(seat)
        history = OfferHistory.under(protocol, seat, utilities[other] if shown else None)
        truth = reservations[other] if shown else on_unit_scale(reservations[other], utilities[other])
        told = 0
        # Under a clock nobody knows which turn is the last.
        last = {} if steps is None else answer(max(0, steps - 1 - protocol.late_turns(seat)), seat)
        for step, moment in sorted(reached.items()):
            heard = bisect_left(moves, turn_of(step, seat), key=lambda move: turn_of(move.step, move.seat))
            for move in moves[told:heard]:
                if move.action != "offer" or move.outcome is None or protocol.is_vote(move):
                    continue
                if move.seat == seat:
                    history.sent(move.outcome, move.think, move.step)
                else:
                    history.received(move.outcome, move.at, move.step)
            told = heard
            now = answer(step, seat)
            then = last if now else {}
            # Where play ended before the seat's turn, the opponent did not keep to its last offer until then.
            reached_step, query = step if heard < len(moves) else 0, Query((*now, *then))
            request = history.request(
                "", utilities[seat], reservations[seat], used(step, seat), reached_step, query
            )
            if request is not None and step < protocol.steps_of(seat):
                names = (row.agents[seat], row.agents[other])
                answers = (tuple(now.values()), tuple(then.values()))
                yield Example(request, truth, moment, *names, planned.scenario, *answers)


def on_unit_scale(reservation: float, utility: Utility) -> float:
    """A reservation value on the scale of an estimated utility: from 0, its worst outcome, to 1, its best."""
    return min(1.0, max(0.0, (reservation - utility.minimum) / (utility.maximum - utility.minimum or 1.0)))


def build(stores: Sequence[Store], advance: Callable[[], None] = lambda: None) -> Dataset:
    """Up to four moments of each negotiation, most of them late, and its last two steps.

    They are drawn with no regard to when it ended. Otherwise the moment would hint at a deal to come.
    """
    parts: dict[str, int] = {}
    rows = []
    count = 0
    for store in stores:
        digests = store.plan.digests
        parts = split(digests) | parts
        for row in store.rows():
            count += 1
            moments = np.random.default_rng(row.id).uniform(*_STAGES.T).clip(max=1).tolist()
            if steps := store.plan[row.id].terms.steps:
                moments += [(steps - 2) / max(1, steps - 1), 1.0]
            for example in examples(store, row, moments):
                digest = digests[example.scenario]
                rows.append(dataset_row(example, parts[digest], count, digest))
            advance()
    return Dataset.of(rows)


def dataset_row(example: Example, part: int, negotiation: int, scenario: str) -> tuple[object, ...]:
    features = features_for(example.request)
    offers, accepted = np.zeros((2, MOST_ANSWERS), np.float32), np.full((2, MOST_ANSWERS), np.nan, np.float32)
    asked = np.split(features.offers, [len(example.now)])
    for when, answers in enumerate((example.now, example.last)):
        offers[when, : len(answers)], accepted[when, : len(answers)] = asked[when], answers
    truth = (example.truth - features.floor) / features.span
    return (
        *features.inputs,
        offers,
        accepted,
        truth,
        1.0,
        part,
        example.asker,
        example.opponent,
        negotiation,
        scenario,
    )


def split(digests: Iterable[str]) -> dict[str, int]:
    """70% of the scenarios for training, 15% for validation and 15% for the test, whatever their order."""
    ordered = sorted(set(digests))
    held = max(1, round(0.15 * len(ordered))) if len(ordered) >= 3 else 0
    return {
        digest: TEST if rank < held else VALIDATION if rank < 2 * held else TRAINING
        for rank, digest in enumerate(ordered)
    }
