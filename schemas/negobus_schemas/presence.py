"""The first message of every agent and service."""

from typing import Annotated

from msgspec import Meta, Struct

from negobus_schemas.rule_sets import RULE_SETS

MULTILATERAL = "multilateral"
"""The feature of an agent that can play with more than two seats."""
OPPONENT_MODEL = "opponent_model"
"""The feature of an agent whose `done` may hold a model of its opponent."""
UTILITY_PREDICTOR = "utility_predictor"
"""The feature of an agent that sends `predict_utility`. A predictor that answers it adds its model's name."""
PREDICT_RESERVATION = "reservation_predictor"
"""The feature of an agent that sends `predict_reservation`, and of a predictor whose model can answer that."""
SHORT_START = "short_start"
"""The feature of an agent that takes a `short_start` in place of a `start`."""
SHORT_MOVES = "short_moves"
"""The feature of an agent that takes short turns, and of a requester that takes a result's `short` offers."""
TALK = "talk"
"""The feature of an agent that can read a `say` in `moves` and `history`. For any other, those are left out."""
OWN_PROCESSES = "own_processes"
"""The feature of an agent that plays each negotiation in a process of its own, so that none can stall another."""
GROUPS = "groups"
"""The feature of an agent that can read the ending `withdrawn`, and of a referee that keeps a group's limit."""
OWN_PREFERENCES = "own_preferences"
"""The feature of an agent that brings its own preferences, and so can take a private seat."""


class Hello(Struct, frozen=True, tag="hello"):
    """Says that a peer is connected and what it can do. It is retained, and cleared by the peer's will.

    `capacity` is the number of negotiations that an agent takes at once. `version` is any text that changes
    when the agent does: a run refuses to resume with another. An agent is seated only under the `rules` and
    `utilities` ("additive", "nonlinear") that it lists. `predictor` says that it asks one.
    `features` may list "multilateral", "opponent_model", "utility_predictor", "reservation_predictor",
    "short_start", "short_moves", "talk", "groups" and "own_preferences". "own_processes" says that each
    negotiation has a process of its own, so that a silence is that negotiation's fault at once.
    """

    protocol: int
    rules: tuple[str, ...] = ("private",)
    utilities: tuple[str, ...] = ("additive",)
    predictor: bool = False
    capacity: Annotated[int, Meta(ge=1)] = 1
    version: str = ""
    features: tuple[str, ...] = ()


def asks_reservation(hello: Hello, rules: str) -> bool:
    """Whether an agent may ask for its opponent's reservation value under these rules."""
    return hello.predictor and (RULE_SETS[rules].shows_opponent or PREDICT_RESERVATION in hello.features)


def asks_predictor(hello: Hello, rules: str) -> bool:
    """Whether an agent needs a predictor under these rules."""
    return asks_reservation(hello, rules) or (hello.predictor and UTILITY_PREDICTOR in hello.features)
