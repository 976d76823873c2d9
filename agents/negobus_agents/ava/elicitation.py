"""The value of a question: how much better a deal its answer is expected to let one choose."""

import numpy as np

from negobus import Outcome
from negobus.preferences.domain import Floats
from negobus.preferences.estimation import Belief

USERS = 200
SHORTLIST = 24  # only this many of the most promising deals are considered as questions
COMPARED = 40  # an answer is simulated as a position among at most this many ranked outcomes


def best_question(
    belief: Belief, rows: Floats, chances: Floats, fallback: float, rng: np.random.Generator
) -> tuple[Outcome, float] | None:
    """The unranked outcome that is best to ask about, and the utility that asking is expected to gain.

    The agent must choose which of `rows` to hold out for, if any. Each is agreed with its chance, and a refusal
    pays `fallback`. Likely users are drawn from the belief, and each gives its answer to each question.
    """
    if not belief.fitted:
        return None
    domain, ranked = belief.knots.domain, belief.ranking.outcomes
    compared = domain.encode(ranked[:: 1 + len(ranked) // COMPARED])
    drawn = belief.draw(rng, np.vstack([rows, compared]), USERS)
    utilities, of_compared = drawn[: len(rows)], drawn[len(rows) :]
    gains = chances[:, None] * (utilities - fallback)
    shortlist = np.argsort(-(gains.mean(axis=1) + 1.5 * gains.std(axis=1)), kind="stable")[:SHORTLIST]
    outcomes = {index: domain.decode(rows[index]) for index in shortlist.tolist()}
    questions = [index for index, outcome in outcomes.items() if outcome not in ranked]
    if not questions:
        return None
    answers = (utilities[questions, None] > of_compared).sum(axis=1).astype(np.float64)
    answers -= answers.mean(axis=1, keepdims=True)
    answers /= np.maximum(answers.std(axis=1, keepdims=True), 1e-9)
    # An answer moves each deal's expected gain along its regression on that answer.
    expected = gains[shortlist].mean(axis=1)
    slopes = gains[shortlist] @ answers.T / USERS
    informed = (expected[:, None, None] + slopes[:, :, None] * answers).max(axis=0, initial=0).mean(axis=1)
    best = int(informed.argmax())
    return outcomes[questions[best]], float(informed[best] - expected.max(initial=0))
