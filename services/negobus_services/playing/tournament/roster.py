"""Which connections play for each entrant, and how much more each can take."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from negobus.errors import InputError
from negobus_agents.kinds.kind import Forgetting
from negobus_schemas import PROTOCOL
from negobus_schemas.presence import MULTILATERAL, Hello
from negobus_schemas.rule_sets import RULE_SETS, rule_sets_with
from negobus_schemas.scenario import Scenario
from negobus_schemas.topics import is_replica
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.plan import Plan
from negobus_services.system import portable

FIRST_WINDOW = 32
FIRST_SHARE = 4
"""An agent begins with FIRST_WINDOW negotiations, or with one in this many of its capacity if that is more."""
SMALLEST_WINDOW = 4
LARGEST_LOT = 8
WINDOW_SECONDS = 10.0
"""A host is given about this much thinking at once: quick agents get large batches, and slow ones lose little
to a crash and keep the progress bar moving."""


@dataclass(eq=False)
class Replica:
    """One agent's connection. `local` ones are processes of ours, which we can watch and restart."""

    name: str
    local: bool
    hello: Hello | None = None
    open: set[int] = field(default_factory=set)
    window: int = FIRST_WINDOW
    """The most negotiations that it is given at once, if its capacity allows. It adapts to how long it thinks."""
    window_seconds: float = WINDOW_SECONDS
    loading_since: float | None = 0.0
    """When its process was started, moved on by any time in which it was held up. None once it has said hello."""
    think: float | None = None
    """A moving average of the seconds that its negotiations spend thinking."""
    failed_starts: int = 0
    reserved: bool = False
    """It is playing one negotiation alone, and takes no other."""
    single_use: bool = False
    """It is restarted after each negotiation: the run lets no agent remember, and no relay gives it new processes."""

    def room(self, alone: bool) -> int:
        if self.hello is None or self.reserved:
            return 0
        return (1 if alone or self.single_use else min(self.hello.capacity, self.window)) - len(self.open)

    def lot(self, alone: bool) -> int:
        """How many negotiations it is given together, against the same opponents. Their moves then share packets."""
        most = 1 if alone or self.single_use or self.hello is None else min(self.hello.capacity, self.window)
        return max(1, min(LARGEST_LOT, most // 4))

    def adapt(self, think: float) -> None:
        """Take note of the thinking that one of its negotiations needed."""
        self.think = think if self.think is None else 0.9 * self.think + 0.1 * think
        fitting = int(self.window_seconds / max(self.think, 1e-4))
        self.window = max(SMALLEST_WINDOW, min(fitting, self.window + 2 * FIRST_WINDOW))


def connections_needed(plan: Plan) -> list[int]:
    """For each entrant, the most seats that it takes in one negotiation."""
    needed = [1] * len(plan.settings.entrants)
    for line_up in plan.pairings:
        for entrant in line_up:
            needed[entrant] = max(needed[entrant], line_up.count(entrant))
    return needed


class Roster:
    """`hosts` names each entrant's local processes. A remote entrant's replicas are found by their hellos."""

    def __init__(self, plan: Plan, hosts: Sequence[Sequence[str]]) -> None:
        self._plan = plan
        # Where our processes outnumber the cores, most of what they report as thinking is waiting for one.
        seconds = WINDOW_SECONDS * max(1.0, sum(map(len, hosts)) / portable.cores())
        self.replicas = {
            # A person's seat has no process of its own.
            name: Replica(
                name,
                local=entrant.kind.has_process,
                window_seconds=seconds,
                single_use=plan.settings.forgets and entrant.kind.forgetting is Forgetting.RESTART,
            )
            for entrant, names in zip(plan.settings.entrants, hosts, strict=True)
            for name in names
        }
        self.replicas_of = [[self.replicas[name] for name in names] for names in hosts]
        self._ours = {name: index for index, names in enumerate(hosts) for name in names}
        self._remote = {
            i: entrant.remote for i, entrant in enumerate(plan.settings.entrants) if entrant.remote
        }
        self._needed = connections_needed(plan)
        self.forfeited: set[int] = set()
        """The entrants that have forfeited."""
        self.resting: set[int] = set()
        """The entrants whose processes are stopped until they have work. They keep their last hellos."""
        self._kinds = utility_kinds(plan.scenarios)

    def entrants_of(self, name: str) -> list[int]:
        """The entrants that the connection `name` plays for."""
        if name in self._ours:
            return [self._ours[name]]
        return [index for index, remote in self._remote.items() if is_replica(name, remote)]

    def arrive(self, name: str, hello: Hello) -> None:
        settings = self._plan.settings
        for index in self.entrants_of(name):
            refuse_incompatible(
                settings.entrants[index], hello, settings.play.rules, self._kinds, settings.seats
            )
            replica = self.replicas.setdefault(name, Replica(name, local=False))
            replica.hello, replica.loading_since = hello, None
            if replica.think is None:
                replica.window = max(FIRST_WINDOW, hello.capacity // FIRST_SHARE)
            if replica not in self.replicas_of[index]:
                self.replicas_of[index].append(replica)

    def add_replica(self, entrant: int, name: str) -> None:
        """Count one more process of ours, which is about to `arrive`."""
        replicas = self.replicas_of[entrant]
        self.replicas[name] = Replica(name, local=True, window_seconds=replicas[0].window_seconds)
        replicas.append(self.replicas[name])
        self._ours[name] = entrant

    def leave(self, name: str) -> None:
        if name in self.replicas and self._ours.get(name) not in self.resting:
            self.replicas[name].hello = None

    def missing(self) -> list[str]:
        """The entrants that cannot play yet."""
        return [
            entrant.title
            for index, entrant in enumerate(self._plan.settings.entrants)
            if index not in self.forfeited
            and sum(replica.hello is not None for replica in self.replicas_of[index]) < self._needed[index]
        ]

    def loading(self) -> dict[str, float]:
        """Our processes that have not said hello yet, with the time at which each was started."""
        return {
            r.name: r.loading_since for r in self.replicas.values() if r.local and r.loading_since is not None
        }

    def crowded(self, entrants: Iterable[int], alone: bool) -> set[int]:
        """Those of the entrants that have no room for a whole lot, or have forfeited."""
        return {
            index
            for index in entrants
            if index in self.forfeited or all(r.room(alone) < r.lot(alone) for r in self.replicas_of[index])
        }

    def pick(self, entrants: Sequence[int], alone: bool) -> tuple[Replica, ...] | None:
        """For each entrant, the replica with the most room. Seats never share one, in self-play either."""
        picked: list[Replica] = []
        for index in entrants:
            free = (replica for replica in self.replicas_of[index] if replica not in picked)
            replica = max(free, key=lambda replica: replica.room(alone), default=None)
            if (
                replica is None
                or replica.room(alone) <= 0
                or index in self.forfeited
                or index in self.resting
            ):
                return None
            picked.append(replica)
        return tuple(picked)


def utility_kinds(scenarios: Iterable[Scenario]) -> set[str]:
    return {
        str(profile.known_utility.__struct_config__.tag)
        for scenario in scenarios
        for profile in scenario.profiles
    }


def refuse_incompatible(entrant: Entrant, hello: Hello, rules: str, kinds: set[str], seats: int = 2) -> None:
    """Refuse an agent whose hello does not list these rules, kinds of utility and number of seats."""
    title = entrant.title
    own_code = entrant.kind.has_process and not entrant.kind.is_built_in
    if hello.protocol != PROTOCOL:
        raise InputError(f"{title} speaks protocol {hello.protocol}, and this negobus speaks {PROTOCOL}")
    if rules not in hello.rules:
        flags = " or ".join(f"--rules {name}" for name in hello.rules)
        if own_code and set(hello.rules) <= set(rule_sets_with(shows_opponent=True)):
            flags += (
                ", which shows each seat its opponent's utility. If it can do without that, add "
                f"{rules!r} to its class's `rules`, or to `negobus_rules` on a NegMAS negotiator"
            )
        raise InputError(f"{title} cannot play under {rules} rules: use {flags}")
    if seats > 2 and MULTILATERAL not in hello.features:
        advice = ". If it can play with more, set multilateral = True on its class" if own_code else ""
        raise InputError(f"{title} plays only with two seats, and this run has {seats}{advice}")
    # An agent that has a user is sent no utility, so its kind does not matter.
    if not RULE_SETS[rules].has_user and (unplayed := kinds - set(hello.utilities)):
        raise InputError(
            f"{title} does not play {unplayed.pop()} utilities: leave that scenario or agent out"
        )
