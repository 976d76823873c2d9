"""What a run plays. The same settings and scenarios give the same rows, wherever they are run."""

from collections import Counter
from typing import Annotated, Any

from msgspec import Struct

from negobus.errors import InputError
from negobus_schemas.limits import MAX_SEATS
from negobus_services.runs.designs import (
    DEFAULT_LINEUPS,
    UNSET,
    AgainstOpponents,
    Crossed,
    Design,
    Listed,
    OneNegotiation,
    Recorded,
    RoundRobin,
    Seating,
    design_in,
    refuse_others_settings,
)
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.flags import Flag, TournamentFlag, flat_values, from_user, pick
from negobus_services.runs.play_settings import PlaySettings

FIRST_LOOK = 8
"""The scenarios that are played before --stop-early first looks at the results."""
AS_OPPONENT = " (opponent)"
"""Ends the label of an opponent that is also entered as an agent."""


class Settings(Struct, frozen=True, kw_only=True):
    """Who plays, who meets whom, and how each negotiation is played."""

    entrants: tuple[Entrant, ...]
    design: Design = RoundRobin()
    play: PlaySettings = PlaySettings()
    seats: Annotated[
        int, TournamentFlag(f"The agents in each negotiation, from 2 (default) to {MAX_SEATS}.", "N")
    ] = 2
    carry_memory: Annotated[
        bool, TournamentFlag("Agents keep their memory from one negotiation of a series to the next.")
    ] = False
    forget: Annotated[
        bool, TournamentFlag("Give each negotiation new processes of its agents, as a contest always does.")
    ] = False
    seed: Annotated[int | None, Flag("Reproduces a run. By default a long random one.", "N")] = None
    kept_draws: dict[str, bytes] = {}
    """Draws follow from titles. Where a bundle or an erasure has changed one, the run's own draws are kept here."""

    @classmethod
    def from_flat(cls, **values: Any) -> "Settings":
        """Settings from values by their flat names, as the store holds them. Only their types are checked."""
        return pick(cls, values | {"design": design_in(values), "play": pick(PlaySettings, values)})

    @classmethod
    def checked(cls, **values: Any) -> "Settings":
        """Settings from the values that a user gave, which must make a run that can be played."""
        with from_user():
            settings = cls.from_flat(**values)
        refuse_others_settings(settings.design, values)
        settings.check()
        return settings

    def flat(self) -> dict[str, Any]:
        """Every setting by its flat name. The names are the same for every design."""
        own = flat_values(self)
        design, play = flat_values(own.pop("design")), flat_values(own.pop("play"))
        return {"entrants": self.entrants, "single": self.single, **UNSET, **design, **play, **own}

    def changed(self, **values: Any) -> "Settings":
        """A copy with other values, which are given by their flat names."""
        return self.from_flat(**self.flat() | values)

    @property
    def single(self) -> bool:
        return isinstance(self.design, OneNegotiation)

    @property
    def recorded(self) -> bool:
        """If so, each negotiation has its own terms and number of seats, and `play` says nothing."""
        return isinstance(self.design, Recorded)

    @property
    def opponents(self) -> tuple[str, ...]:
        """The titles of the entrants that are there only to be played against."""
        return self.design.opponents if isinstance(self.design, AgainstOpponents | Listed) else ()

    @property
    def listed(self) -> tuple[Seating, ...] | None:
        """The negotiations, if the design lists them one by one."""
        return self.design.seatings if isinstance(self.design, Listed) else None

    @property
    def stop_early(self) -> bool:
        return isinstance(self.design, Crossed) and self.design.stop_early

    @property
    def forgets(self) -> bool:
        """Whether each negotiation gets new processes of its agents.

        In a contest it always does: a team that remembered one side of a scenario would know its next opponent's.
        """
        return self.forget or self.is_contest

    @property
    def is_contest(self) -> bool:
        return any(entrant.kind.is_team for entrant in self.entrants)

    def in_focus(self, entrant: Entrant) -> bool:
        """Whether it is one of the entrants that the run is meant to compare."""
        if self.opponents:
            return entrant.title not in self.opponents
        focus = self.design.focus if isinstance(self.design, RoundRobin | Listed) else ()
        return entrant.title in focus or entrant.name in focus

    def compared(self) -> list[Entrant]:
        """The entrants in focus, or all of them if none is."""
        return [entrant for entrant in self.entrants if self.in_focus(entrant)] or list(self.entrants)

    def lineups_each(self) -> int | None:
        """The most line-ups that an agent plays in. None if there is no limit, as with two seats."""
        if self.seats == 2 or not isinstance(self.design, Crossed):
            return None
        return self.design.lineups or DEFAULT_LINEUPS

    def identity(self, entrant: Entrant) -> tuple[bool, str]:
        """Whether it is an opponent, and its title. Neither changes when other entrants are added."""
        is_opponent = entrant.title in self.opponents
        return is_opponent, entrant.title.removesuffix(AS_OPPONENT) if is_opponent else entrant.title

    def check(self) -> None:
        if not 2 <= self.seats <= MAX_SEATS:
            raise InputError(f"a negotiation has from 2 to {MAX_SEATS} seats, not {self.seats}")
        self.play.check(self.seats)
        self.design.check(self.entrants, self.seats)
        for title, count in Counter(entrant.title for entrant in self.entrants).items():
            if count > 1 and not self.single:
                raise InputError(f"{title!r} is entered {count} times: give each entry its own LABEL=")
        if self.forget and not self.is_contest and (remote := [e.title for e in self.entrants if e.remote]):
            raise InputError(f"--forget starts each agent anew, and this run does not start {remote[0]}")
        if self.stop_early and (count := len(self.compared())) != 2:
            raise InputError(
                f"--stop-early compares two agents, not {count}: give two with --agent and the rest with --opponent"
            )
        if self.stop_early and self.carry_memory:
            raise InputError("--stop-early needs scenarios that are independent: leave --carry-memory out")
