"""The value of a question: how much better a deal its answer is expected to let one choose."""

import numpy as np

from negobus import Outcome
from negobus.preferences.domain import Floats
from negobus.preferences.estimation import Belief

USERS = 200
CONTENDERS = 24
LANDMARKS = 40


def best_question(
    belief: Belief, rows: Floats, chances: Floats, fallback: float, rng: np.random.Generator
) -> tuple[Outcome, float] | None:
    """The unranked outcome that is best to ask about, and the utility that asking is expected to gain.

    The choice at stake is which of `rows` to hold out for, if any. Each is agreed with its chance, and otherwise one
    gets `fallback`. Likely users are drawn from the belief, and each gives its answer to each question.
    """
    if not belief.fitted:
        return None
    domain, ranked = belief.knots.domain, belief.ranking.outcomes
    landmarks = domain.encode(ranked[:: 1 + len(ranked) // LANDMARKS])
    drawn = belief.draw(rng, np.vstack([rows, landmarks]), USERS)
    utilities, marks = drawn[: len(rows)], drawn[len(rows) :]
    gains = chances[:, None] * (utilities - fallback)
    contenders = np.argsort(-(gains.mean(axis=1) + 1.5 * gains.std(axis=1)), kind="stable")[:CONTENDERS]
    outcomes = {index: domain.decode(rows[index]) for index in contenders.tolist()}
    questions = [index for index, outcome in outcomes.items() if outcome not in ranked]
    if not questions:
        return None
    answers = (utilities[questions, None] > marks).sum(axis=1).astype(np.float64)
    answers -= answers.mean(axis=1, keepdims=True)
    answers /= np.maximum(answers.std(axis=1, keepdims=True), 1e-9)
    # An answer moves each contender's expected gain along its regression on that answer.
    expected = gains[contenders].mean(axis=1)
    slopes = gains[contenders] @ answers.T / USERS
    informed = (expected[:, None, None] + slopes[:, :, None] * answers).max(axis=0, initial=0).mean(axis=1)
    best = int(informed.argmax())
    return outcomes[questions[best]], float(informed[best] - expected.max(initial=0))
