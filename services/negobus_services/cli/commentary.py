"""A negotiation told in the terminal: each move as a line, then the ending in the scenario's own words."""

from collections.abc import Sequence

from msgspec import UnsetType
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from negobus.preferences.units import written
from negobus.preferences.utility import TOLERANCE, Utility
from negobus.rules.negotiation import DUPLICATE, positions
from negobus.scenarios.seeds import story_of
from negobus.wording import counted
from negobus_agents.kinds.registry import kind_of
from negobus_schemas.play import Asked, Dismissed, Estimated, Event, Modelled, Moved, Noted, Prompted
from negobus_schemas.rule_sets import RULE_SETS
from negobus_schemas.scenario import Outcome
from negobus_services.analysis.traces.moves import last_offer, protocol_of, vote_of
from negobus_services.analysis.wording import NEGATIVE_NO_DEAL, number, value_text
from negobus_services.playing.starting.progress import Waiting
from negobus_services.runs.plan import Plan, PlannedNegotiation
from negobus_services.runs.recordings import RecordedRow
from negobus_services.runs.rows import Row
from negobus_services.runs.store import Store
from negobus_services.system.output import plain

SEAT_STYLES = ("cyan", "magenta", "yellow", "blue", "green", "red") * 3
VERBS = {"offer": "offers", "accept": "accepts", "walk_away": "walks away", "say": "only talks"}
NO_DEAL = {
    "deadline": "the deadline came",
    "walk_away": "an agent walked away",
    "withdrawn": "its group had made its deals, so it was withdrawn",
    "aborted": "it was cut short, and is not scored,",
}

Unit = str | UnsetType | None


class Commentary(Waiting):
    live = True

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def planned(self, plan: Plan, done: int, faults: int) -> None:
        super().planned(plan, done, faults)
        self._plan = plan
        if done:
            self._console.print("This negotiation is stored already. To play another, choose a new --out.")
        introduce(self._console, plan, plan[0])

    def happened(self, planned: PlannedNegotiation, events: Sequence[Event]) -> None:
        # A slow agent answers a repeated turn twice, which is no news. Any other rejection is a bug to mend.
        news = [e for e in events if not (isinstance(e, Dismissed) and DUPLICATE in e.reason)]
        news = [e for e in news if not isinstance(e, Prompted) or e.prompt.retry]
        narrate(self._console, self._plan, planned, news)

    def aborted(self, planned: PlannedNegotiation) -> None:
        self._console.print("That attempt was cut short. Playing it again.", style="yellow")


def introduce(console: Console, plan: Plan, planned: PlannedNegotiation) -> None:
    scenario, terms = plan.scenarios[planned.scenario], planned.terms
    console.print(plain(f"{scenario.name}: {story_of(scenario)}".removesuffix(": ")), style="bold")
    first, *others = (
        f"{plan.settings.entrants[entrant].name} as {scenario.profiles[position].name}"
        for entrant, position in zip(planned.entrants, positions(planned.seats), strict=True)
    )
    # With only a limit in turns, the terms hold steps too, for agents that know nothing else.
    limits = [counted(terms.steps, "step")] if terms.steps and plan.settings.play.step_range() else []
    limits += [counted(terms.turns, "turn")] if terms.turns else []
    limits += [f"{terms.seconds:g} s"] if terms.seconds else []
    rules = [f"{terms.rules} rules", " or ".join(limits)]
    rules += [f"an end chance of {terms.end_chance:g}"] if terms.end_chance else []
    rules += ["talk"] if terms.talk else []
    console.print(plain(f"{first} against {', '.join(others)}; {', '.join(rules)}."))
    if needed := scenario.agreement:
        vetoes = f", with the consent of {' and '.join(needed.vetoes)}" if needed.vetoes else ""
        console.print(plain(f"A deal needs {needed.quorum} of the {len(planned.seats)} votes{vetoes}."))
    width = cell_len(worths(plan.known_utilities(planned), None, scenario.unit))
    console.print(f"\nstep  {'pay-offs' if scenario.unit else 'utilities':<{width}}  move", style="dim")


def narrate(console: Console, plan: Plan, planned: PlannedNegotiation, events: Sequence[Event]) -> None:
    utilities, protocol = plan.known_utilities(planned), protocol_of(planned)
    unit = plan.scenarios[planned.scenario].unit
    names = _told_apart([plan.settings.entrants[entrant].name for entrant in planned.entrants])
    width = max(map(len, names))
    lines = Text()
    for event in events:
        outcome = event.outcome if isinstance(event, Moved) else None
        lines.append(f"{event.step:>4}  {worths(utilities, outcome, unit)}  ")
        lines.append(names[event.seat].ljust(width), SEAT_STYLES[event.seat])
        lines.append(f" {plain(told(event, planned.terms.rules, unit, vote_of(protocol, event)))}\n")
    console.print(lines, end="")


def conclude(console: Console, store: Store, id: int) -> None:
    row, planned = store.row(id), store.plan[id]
    scenario = store.scenarios[planned.scenario]
    unit = scenario.unit
    steps, names = counted(row.steps, "step"), _told_apart(row.agents)
    if len(names) == 2 and names[0] == names[1] and kind_of(names[0]).is_person:
        names = [f"{name} as {plain(role)}" for name, role in zip(names, row.profiles, strict=True)]
    console.print()
    if row.agreement is not None:
        console.print(f"Deal after {steps}:", style="bold green")
        width = max(len(plain(issue)) for issue in row.agreement)
        for issue, value in row.agreement.items():
            console.print(f"  {plain(issue):<{width}}  {plain(value_text(value))}")
        offer = last_offer(planned, store.trace(id).events)
        if objectors := " and ".join(f"{names[s]} as {plain(row.profiles[s])}" for s in offer.objectors):
            console.print(f"It passed over the objection of {objectors}.")
        if offer.number > 1 and any(profile.offer_discount for profile in scenario.profiles):
            earlier = counted(offer.number - 1, "earlier offer")
            console.print(f"The pay-offs are after the discount for {earlier}.")
    elif row.fault is not None and row.ending == "fault":
        culprit = f"{row.agents[row.fault.seat]} (seat {row.fault.seat})"
        console.print(plain(f"No deal: {culprit} faulted: {row.fault.reason}"), style="bold red")
    else:
        console.print(f"No deal: {NO_DEAL[row.ending]} after {steps}.", style="bold yellow")
    if row.fault is not None and row.ending != "fault":
        culprit = f"{row.agents[row.fault.seat]} (seat {row.fault.seat})"
        console.print(plain(f"{culprit} faulted, which counted as a no: {row.fault.reason}"), style="red")
    for seat, name in enumerate(names if row.ending != "aborted" else ()):
        console.print(Text.assemble((name, SEAT_STYLES[seat]), plain(_pay_off(row, seat, unit))))
    for name, tau in zip(row.agents, row.model_accuracy, strict=True):
        if tau is not None:
            console.print(f"{plain(name)}'s model of its opponent has a Kendall's tau of {tau:.3f}")
    for name, used in zip(row.agents, row.llm_usage or (), strict=False):
        if used is not None:
            counts = f"prompts: {used.prompts:,}, retries: {used.retries:,}"
            console.print(f"{plain(name)}'s language model used {used.tokens:,} tokens ({counts})")
    if row.scores is not None:
        scores = ", ".join(f"{name} {score:.3f}" for name, score in zip(row.agents, row.scores, strict=True))
        console.print(f"Scores: {plain(scores)}")
    if row.agreement is None and min(filter(None, row.advantages), default=0.0) < -TOLERANCE:
        console.print(NEGATIVE_NO_DEAL)
    nash = (
        ""
        if row.distance_to_nash is None
        else f", and {written(row.distance_to_nash, unit)} from the Nash point"
    )
    if row.distance_to_pareto is not None:
        console.print(plain(f"That is {written(row.distance_to_pareto, unit)} from the Pareto front{nash}."))
    if isinstance(row, RecordedRow):
        group = f", in the group {row.group}" if row.group else ""
        console.print(plain(f"{row.requester} opened it as {row.key}{group}. It ended at {row.ended_at}."))


def _pay_off(row: Row, seat: int, unit: Unit) -> str:
    payoff, reservation = row.utilities[seat], row.reservation[seat]
    if payoff is None or reservation is None:
        return " has a private seat, so its pay-off is unknown"
    facts = f"reservation value {written(reservation, unit)}, advantage {number(row.advantages[seat])}"
    if unit and (share := row.surplus_shares[seat]) is not None:
        facts += f", surplus share {number(share)}"
    return f" gets {written(payoff, unit)} ({facts})"


def worths(utilities: Sequence[Utility | None], outcome: Outcome | None, unit: Unit) -> str:
    """What an outcome is worth to each seat, in columns. Without an outcome, the same width is blank.

    A unit that follows its number is written only once, at the end, so that many seats fit on a line.
    A private seat has no utility, and gets a question mark.
    """
    cells, after = [], f" {unit}" if unit and written(0, unit).endswith(f" {unit}") else ""
    for utility in utilities:
        text = ""
        if outcome is not None:
            text = (
                "?" if utility is None else plain(written(utility(outcome), unit, ".2f").removesuffix(after))
            )
        cells.append(" " * (_width(utility, unit, after) - cell_len(text)) + text)
    return " ".join(cells) + (" " * cell_len(plain(after)) if outcome is None else plain(after))


def told(event: Event, rules: str, unit: Unit = None, vote: str | None = None) -> str:
    match event:
        case Moved(action="offer", outcome=outcome) if vote and outcome is not None:
            return f"votes {vote}, and would prefer {words(outcome)}{saying(event.text)}"
        case Moved() if vote:
            return f"votes {vote}{saying(event.text)}"
        case Moved(action="say", forfeit=True):
            return "gives up its proposal"
        case Moved(action="say") if event.text:
            return f'says "{event.text}"'
        case Moved(action="offer", outcome=outcome) if outcome is not None:
            return f"offers {words(outcome)}{saying(event.text)}"
        case Moved():
            return VERBS[event.action] + saying(event.text)
        case Asked():
            return f"asks its user about {words(event.outcome)}: rank {event.rank}, fee {written(event.fee, unit, 'g')}"
        case Estimated():
            return _estimate(event, rules, unit)
        case Modelled():
            weights = " | ".join(f"{term.weight:.2f}" for term in event.utility.terms)
            return f"puts the opponent's weights at {weights}"
        case Noted():
            return "notes " + ", ".join(f"{name}={value_text(value)}" for name, value in event.notes.items())
        case Prompted(prompt=prompt, reply=reply):
            again = f" again, since the last reply was illegal: {prompt.retry}" if prompt.retry else ""
            return f"asks its model{again} ({reply.prompt_tokens:,} + {reply.reply_tokens:,} tokens)"
        case Dismissed():
            return f"is rejected: {event.reason}"


def _estimate(event: Estimated, rules: str, unit: Unit) -> str:
    if event.limit is not None:
        low, point, high = (f"{value:.10g}" if value % 1 == 0 else f"{value:.6g}" for value in event.limit)
        return f"puts the opponent's limit at {point} ({low} to {high})"
    shown = RULE_SETS[rules].shows_opponent
    low, point, high = (
        written(value, unit if shown else None, ".2f") for value in (event.low, event.point, event.high)
    )
    scale = "" if shown else " on a scale of 0 to 1"
    return f"puts the opponent's reservation value at {point} ({low} to {high}){scale}"


def saying(text: str | None) -> str:
    return f', saying "{text}"' if text else ""


def words(outcome: Outcome) -> str:
    return " | ".join(map(value_text, outcome))


def _told_apart(names: Sequence[str]) -> list[str]:
    """Among three or more, a name that several seats share gets the seat's number."""
    return [
        plain(name) + (f" (seat {seat})" if len(names) > 2 and names.count(name) > 1 else "")
        for seat, name in enumerate(names)
    ]


def _width(utility: Utility | None, unit: Unit, left_off: str) -> int:
    """That of the seat's longest pay-off. Moves are printed as they come, so it is judged from the extremes."""
    least = len("0.00")
    if not unit or utility is None:
        return least
    cents = 0.01 if utility.domain.continuous else 0.0
    ends = (utility.minimum, utility.maximum)
    return max(
        least,
        *(
            cell_len(plain(written(abs(end) + cents, unit).removesuffix(left_off))) + (end < 0)
            for end in ends
        ),
    )
