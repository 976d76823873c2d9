"""Who is let into a monitor, and the links that a command prints for them."""

import socket
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from negobus_services.system.ports import http_address
from negobus_services.web import SPECTATOR_PATH, owner
from negobus_services.web.access import TOKEN_VARIABLES, Access, Audience, is_loopback, token_for


class Entrance(NamedTuple):
    """`links` holds pairs of a caption and an address. The first is for the user who gave the command."""

    access: Access
    links: list[tuple[str, str]]


def for_monitor(server: socket.socket, host: str, other_names: Sequence[str], spectator: bool) -> Entrance:
    """For `negobus monitor`. With `spectator`, nobody is let in as the organiser."""
    audiences: list[Audience] = ["spectator"] if spectator else ["organiser", "spectator"]
    doors = _Doors(server, host, audiences)
    names = [name.lower() for name in (*other_names, host, "localhost")]
    # Another name on loopback means a proxy. Anyone may come through that, and would look like its owner.
    if is_loopback(server) and not other_names and not doors.chosen:
        return doors.on_loopback(audiences[0], names)
    access = Access(None, doors.tokens, (*names, socket.gethostname().lower()), not is_loopback(server))
    return Entrance(access, [(f"The {each}'s page is at", doors.with_token(each)) for each in audiences])


def beside_a_run(server: socket.socket, host: str, path: str, has_humans: bool) -> Entrance:
    """For `--monitor`, whose links lead to `path`."""
    doors = _Doors(server, host, ["organiser", "spectator"], path)
    if not has_humans:
        return doors.on_loopback("organiser", ["localhost"])
    # A person who plays on this machine must not come upon the opponent's preferences.
    access, (first, *_) = doors.on_loopback("spectator", ["localhost"])
    private = "With both sides' preferences, and so not for a player:", doors.with_token("organiser")
    return Entrance(access, [first, private])


class _Doors:
    """A token for each audience, and the addresses that hold them."""

    def __init__(
        self, server: socket.socket, host: str, audiences: Sequence[Audience], path: str = ""
    ) -> None:
        given = {audience: token_for(audience) for audience in audiences}
        self.tokens = {audience: token for audience, (token, _) in given.items()}
        self.chosen = {audience for audience, (_, drawn) in given.items() if not drawn}
        """The audiences whose token is the user's own, which is never printed."""
        bound, port = server.getsockname()[:2]
        name = socket.gethostname() if bound in ("0.0.0.0", "::") else host
        self._root = http_address(name, port) + "/"
        self._server, self._path = server, path

    def on_loopback(self, own: Audience, names: Sequence[str]) -> Entrance:
        """The server's own user is let in as `own`, with no token where the system can tell who that is."""
        if not owner.can_tell(self._server):
            return Entrance(
                Access(None, self.tokens, tuple(names)), [("The monitor is at", self.with_token(own))]
            )
        links = [("The monitor is at", self._address(own)), ("From another account:", self.with_token(own))]
        return Entrance(Access(None, self.tokens, tuple(names), owner=own), links)

    def with_token(self, audience: Audience) -> str:
        shown = f"${TOKEN_VARIABLES[audience]}" if audience in self.chosen else quote(self.tokens[audience])
        return f"{self._address(audience)}?token={shown}"

    def _address(self, audience: Audience) -> str:
        return self._root + (SPECTATOR_PATH if audience == "spectator" else "") + self._path
