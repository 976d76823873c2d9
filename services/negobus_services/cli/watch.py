"""`negobus watch`: the live trace in the terminal."""

import asyncio
import time
from collections.abc import Iterator
from typing import Annotated, Any, get_args

import msgspec
from rich.text import Text
from typer import Option

from negobus.errors import InputError
from negobus.preferences.units import written
from negobus.preferences.utility import Utility, shared_domain, shared_utility
from negobus.rules.protocol import protocol_for
from negobus.transport.connection import Connection, is_broker_set
from negobus.wording import counted
from negobus_schemas.limits import MAX_KEY
from negobus_schemas.play import Action, Ending, Event, Moved
from negobus_schemas.watch import MAX_FILTERS, Watch
from negobus_services.analysis.traces.moves import vote_of
from negobus_services.cli import options
from negobus_services.cli.commentary import SEAT_STYLES, Unit, told, words, worths
from negobus_services.cli.foreground import serve
from negobus_services.runs.plan import parse_id
from negobus_services.system import live_runs, output
from negobus_services.system.output import plain
from negobus_services.web.monitor.record import PrivateInfo
from negobus_services.web.monitor.watcher import Role, Update, WatchClient, connection_to

EXAMPLE = options.example("negobus watch --agent boulware --kind accept --kind end")

_OTHER_EVENTS = [event.__struct_config__.tag for event in get_args(Event) if event is not Moved]
KINDS = ("start", *get_args(Action), *_OTHER_EVENTS, "end")
UNANSWERED_SECONDS = 5.0


def watch(
    agent: Annotated[list[str] | None, Option(metavar="NAME", help="Only this agent's negotiations.")] = None,
    negotiation: Annotated[
        list[str] | None, Option(metavar="ID", help="Only this one, by its id in the run or in the logs.")
    ] = None,
    kind: Annotated[list[str] | None, Option(metavar="K", help=f"Only these: {', '.join(KINDS)}.")] = None,
    spectator: options.Spectator = False,
    broker: options.WatchedBroker = None,
    topic_root: options.TopicRoot = None,
    json: options.Json = False,
) -> None:
    """Print negotiations as they are played. It follows the newest local run, or waits for one."""
    kinds = set(kind or KINDS)
    if unknown := kinds - set(KINDS):
        raise InputError(f"--kind must be one of {', '.join(KINDS)}, not {unknown.pop()!r}")
    for flag, values in (("--agent", agent or []), ("--negotiation", negotiation or [])):
        if len(values) > MAX_FILTERS or not all(0 < len(value) <= MAX_KEY for value in values):
            raise InputError(f"{flag} takes 1 to {MAX_KEY} characters, and may be given {MAX_FILTERS} times")
    found = None if broker or topic_root or (is_broker_set() and not live_runs.find()) else _local_run()
    connection = Connection.parse(broker, topic_root) if found is None else connection_to(found)
    names = {} if found is None else found.names
    wanted = Watch(
        agents=tuple(host for name in agent or [] for host in _connections(name, names)),
        negotiations=tuple(negotiation or []),
        events=not kinds <= {"start", "end"},
    )
    where = found.folder if found else f"{connection.url}, root {connection.root}"
    output.note(f"Watching {where}")
    printer = _Printer(kinds, names, json)
    serve(_follow(connection, "spectator" if spectator else "watcher", wanted, found, printer))


def _local_run() -> live_runs.LiveRun:
    if not live_runs.find():
        output.note("Waiting for a run to start on this machine. For one elsewhere, give --broker URL.")
    while not (playing := live_runs.find()):
        time.sleep(0.02)
    return playing[0]


def _connections(agent: str, names: dict[str, str]) -> list[str]:
    hosts = [host for host, name in names.items() if name == agent]
    if names and not hosts and agent not in names and agent.rpartition(".")[0] not in names:
        raise InputError(f"the run has no agent {agent!r}; it has {', '.join(dict.fromkeys(names.values()))}")
    return hosts or [agent]


async def _follow(
    connection: Connection, role: Role, wanted: Watch, local: live_runs.LiveRun | None, printer: "_Printer"
) -> None:
    """Until the local run ends, if it is one."""
    client, gaps = WatchClient(connection, role, local is not None), 0
    warn_at: float | None = time.monotonic() + UNANSWERED_SECONDS
    client.subscribe(wanted)
    async with client.bus:
        while True:
            over = local is not None and local not in live_runs.find()
            updates = await client.poll()
            printer.show(updates)
            if client.gaps > gaps:
                gaps = client.gaps
                output.note("Lost touch for a moment: what ended meanwhile is missing or cut short.")
            if over and not updates:
                return
            if local is None and warn_at is not None and time.monotonic() > warn_at:
                warn_at = None
                if not client.heard:
                    output.note(f"No referee answers a {role} yet. Check --topic-root and the login.")
            if updates:
                await asyncio.sleep(0.02)  # each write to a terminal has its cost


class _Printer:
    def __init__(self, kinds: set[str], names: dict[str, str], json: bool) -> None:
        self._kinds, self._names, self._json = kinds, names, json

    def show(self, updates: list[Update]) -> None:
        if self._json:
            output.print_json(line for update in updates for line in self._objects(update))
        elif output.out.is_terminal:
            parts = [part for update in updates for line in self._lines(update) for part in line]
            output.out.print(Text.assemble(*parts), end="")
        else:  # rich would take longer than the play
            text = "".join(part for update in updates for line in self._lines(update) for part, _ in line)
            print(text, end="", flush=True)

    def _agents(self, update: Update) -> list[str]:
        names = self._names
        return [names.get(a) or names.get(a.rpartition(".")[0], a) for a in update.info.seated.agents]

    def _id(self, update: Update) -> int | None:
        return parse_id(update.info.seated.key.rpartition("-")[2])

    def _chosen(self, update: Update) -> Iterator[tuple[str, Any, str | None]]:
        """The kind of each event that is wanted, the event, and the vote if it is one."""
        protocol = protocol_for(update.info.seated.terms, len(update.info.seated.agents))
        for event in update.events:
            kind = event.action if isinstance(event, Moved) else str(event.__struct_config__.tag)
            if kind in self._kinds:
                yield kind, event, vote_of(protocol, event)

    def _objects(self, update: Update) -> Iterator[dict[str, Any]]:
        seated, agents, private = update.info.seated, self._agents(update), update.info.private
        issues = [issue.name for issue in seated.issues]
        head = {"id": self._id(update), "negotiation": seated.id}
        if update.opens and "start" in self._kinds:
            players = {"agents": agents, "profiles": seated.profiles, "scenario": seated.scenario}
            yield head | {"kind": "start"} | players | {"terms": seated.terms}
        utilities = _utilities(private) if private else []
        for kind, event, vote in self._chosen(update):
            fields: dict[str, Any] = head | {"kind": kind, "agent": agents[event.seat]}
            fields |= msgspec.structs.asdict(event) | ({"vote": vote} if vote else {})
            if outcome := fields.get("outcome"):
                fields["outcome"] = dict(zip(issues, outcome, strict=True))
                if utilities:
                    fields["utilities"] = [utility(outcome) if utility else None for utility in utilities]
            yield fields
        if (ending := update.ending) is not None and "end" in self._kinds:
            agreement = ending.agreement and dict(zip(issues, ending.agreement, strict=True))
            yield (
                head
                | {"kind": "end", "agents": agents, "ending": ending.kind, "agreement": agreement}
                | {"steps": ending.steps, "at": ending.at, "fault": ending.fault}
                | ({"utilities": ending.payoffs} if private else {})
            )

    def _lines(self, update: Update) -> Iterator[list[tuple[str, str]]]:
        """Each line as pieces of text with their styles."""
        seated, private = update.info.seated, update.info.private
        agents, id = list(map(plain, self._agents(update))), self._id(update)
        label = f"{seated.id if id is None else f'#{id}':<6} "
        if update.opens and "start" in self._kinds:
            players = " against ".join(f"{a} as {p}" for a, p in zip(agents, seated.profiles, strict=True))
            yield [(label, "dim"), (plain(f"{players} on {seated.scenario} ({seated.id})") + "\n", "bold")]
        utilities, unit = (_utilities(private), private.scenario.unit) if private else ([], None)
        for _, event, vote in self._chosen(update):
            outcome = event.outcome if isinstance(event, Moved) else None
            worth = f"{worths(utilities, outcome, unit)} " if utilities else ""
            yield [
                (f"{label}{event.step:>4}  {worth} ", "dim"),
                (agents[event.seat], SEAT_STYLES[event.seat]),
                (f" {plain(told(event, seated.terms.rules, unit, vote))}\n", ""),
            ]
        if update.ending is not None and "end" in self._kinds:
            style = {"agreement": "green", "fault": "red"}.get(update.ending.kind, "yellow")
            yield [(label, "dim"), (plain(_ended(update.ending, agents, unit)) + "\n", f"bold {style}")]


def _utilities(private: PrivateInfo) -> list[Utility | None]:
    """None for a private seat."""
    domain, profiles = shared_domain(private.scenario.issues), private.scenario.profiles
    specs = (profiles[position].utility for position in private.profiles)
    return [None if spec is None else shared_utility(domain, spec) for spec in specs]


def _ended(ending: Ending, agents: list[str], unit: Unit) -> str:
    text = f"{' and '.join(agents)}: {ending.kind} after {counted(ending.steps, 'step')}"
    if ending.agreement is not None:
        text += f": {words(ending.agreement)}"
    if ending.fault is not None:
        text += "" if ending.kind == "fault" else ", after a fault"
        text += f" by {agents[ending.fault.seat]}: {ending.fault.reason}".removesuffix(": ")
    scored = ending.payoffs and ending.kind != "aborted"
    payoffs = " and ".join(
        "private" if payoff is None else written(payoff, unit) for payoff in ending.payoffs
    )
    return text + (f" (pay-offs {payoffs})" if scored else "")
