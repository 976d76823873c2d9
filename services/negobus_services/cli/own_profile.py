"""`serve agent --profile`: the preferences that an agent brings to private seats."""

import logging
from collections.abc import Coroutine
from functools import partial

from negobus.agent.private import OwnProfile, Predictor
from negobus.errors import InputError, place
from negobus.scenarios import load_own_side
from negobus.transport.connection import Connection
from negobus_services.runs.entrants import Entrant


def own_profile(given: str, entrant: Entrant) -> OwnProfile:
    if entrant.kind.command(entrant.agent, entrant.folder) and not entrant.kind.speaks_lines:
        raise InputError(
            "an exec: agent holds its own connection, so it reads its own preferences: leave out --profile, "
            "and see 'Private seats' in docs/protocol.md. A stdio: agent can be given them"
        )
    logging.getLogger(OwnProfile.__module__).setLevel(logging.getLogger("negobus_services").level)
    with place("--profile"):
        return OwnProfile(load_own_side(given), _own_predictor)


def relaying(
    entrant: Entrant, connection: Connection, name: str, own: OwnProfile
) -> Coroutine[None, None, None]:
    """The relay of a stdio: agent runs in this process, which has the profile."""
    from negobus_services.relay.service import Relay

    return Relay(entrant.kind.command(entrant.agent, entrant.folder), own).run(connection, name)


def _own_predictor() -> Predictor:
    from negobus_services.predictor.model import Model
    from negobus_services.predictor.service import answer

    return partial(answer, Model(None))
