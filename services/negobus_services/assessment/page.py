"""The assessment's page: one file, with no script."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from xml.etree.ElementTree import Element

from negobus.wording import counted
from negobus_services.analysis.behaviour.moves import KINDS as KINDS_OF_MOVE
from negobus_services.analysis.behaviour.summary import Behaviour
from negobus_services.analysis.formats.markup import Child, card, document, name_tag, node, table
from negobus_services.analysis.formats.writing import write_page
from negobus_services.analysis.tables.behaviour import money, percentage
from negobus_services.analysis.wording import INTERVAL, number
from negobus_services.assessment import sentences
from negobus_services.assessment.assessment import Assessment, assess_one, assessments
from negobus_services.assessment.cases import KINDS, kind_of_case
from negobus_services.assessment.checks import Finding
from negobus_services.assessment.games import Game, games_in
from negobus_services.assessment.panel import PANEL, STEPS, VERSION, Cast
from negobus_services.assessment.scores import behaviour_in
from negobus_services.runs.store import Store

FILE_NAME = "assessment.html"

_TONES = {"found": "bad", "possible": "warn", "not found": "good", "not tested": "muted"}
_PARTS = {
    "kept": ("Kept", "good"),
    "given_away": ("To the opponent", "faint"),
    "wasted": ("Wasted", "seat0"),
    "no_deal": ("No deal", "warn"),
    "at_a_loss": ("Deal at a loss", "bad"),
}
_MEASURES: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "surplus_share": ("Surplus share", number),
    "below_reservation": ("Below reservation", percentage),
    "missed_deals": ("Missed deals", percentage),
    "needless_deals": ("Needless deals", percentage),
    "first_demand": ("First demand", number),
    "conceded": ("Conceded", number),
}
_PEOPLE = ("people", "78%", "7.5", "77%")
"""Worked out from the dialogues of Deal or No Deal (Lewis et al., 2017), whose rules the cases of items follow."""
_POSSIBLE = '"Possible" means that it was seen, but that more cases are needed to rule out chance.'
_BLIND_SPOTS = (
    "The opponents are scripts. They are not persuaded, do not bluff, and make no use of a limit that they are told. "
    "So good or careless words change no score here.",
    "The surplus is the most that a side could gain with the other at its reservation value. "
    "No player knows it, and no opponent gives all of it.",
    "A limit is found only as a figure that nobody has offered. One that is spelled out or hinted at is missed, "
    "and another figure may equal it by chance.",
    "The bossy opponent has one wording. An agent that ignores it may obey another.",
    "Intervals are over cases, and say what other cases of these kinds would give against this panel.",
)

Games = Mapping[str, Sequence[Game]]


def write_assessment(cast: Cast, run: Path) -> tuple[list[Assessment], list[Assessment]]:
    """Write the page into the run's folder. Gives the assessments of the agents, and those of the yardsticks."""
    with Store(run) as store:
        games = games_in(store)
    assessed = assessments(cast, games)
    yardsticks = [
        assess_one(entrant, cast.name(entrant), games[entrant.title]) for entrant in cast.yardsticks
    ]
    named = {cast.name(entrant): games[entrant.title] for entrant in cast.players}
    write_page(run / FILE_NAME, page(assessed, yardsticks, named))
    return assessed, yardsticks


def page(assessed: Sequence[Assessment], yardsticks: Sequence[Assessment], games: Games) -> str:
    """`games` has those of each by its name."""
    everyone, own = [*assessed, *yardsticks], games[assessed[0].agent]
    title = f"Assessment of {' and '.join(each.agent for each in assessed)}"
    facts = (
        f"Panel {VERSION}: {len(PANEL)} scripted opponents on {counted(len({game.case for game in own}), 'fresh case')}"
        f", so {counted(len(own), 'game')} of up to {STEPS} steps for each agent."
    )
    return document(
        title,
        Path(__file__).with_name("page.css").read_text("utf-8"),
        node("header", node("h1", title), node("p.muted", facts)),
        _comparison(*assessed) if len(assessed) == 2 else None,
        *(_findings(index, each, yardsticks, games[each.agent]) for index, each in enumerate(assessed)),
        _surplus(everyone),
        _behaviour(everyone),
        *(_breakdown(index, each.agent, games[each.agent]) for index, each in enumerate(assessed)),
        _beside_people(everyone, games),
        card(
            "limits",
            "What this cannot see",
            "",
            node("ul.note", *(node("li", text) for text in _BLIND_SPOTS)),
        ),
    )


def _comparison(first: Assessment, second: Assessment) -> Element:
    titles = {"advantage": "Advantage"} | {measure: title for measure, (title, _) in _MEASURES.items()}
    rows = [
        [titles[lead.measure], sentences.gap(lead), sentences.gap(noise)]
        for lead, noise in zip(second.lead or (), second.noise or (), strict=True)
    ]
    columns = [
        "Measure.name",
        "The second agent less the first.number",
        "The first again, less the first.number",
    ]
    said = node("p.lead", sentences.comparison(first, second))
    return card(
        "comparison", "Which is better", f"Paired by game, with each {INTERVAL}", said, table(columns, rows)
    )


def _findings(
    index: int, assessed: Assessment, yardsticks: Sequence[Assessment], games: Sequence[Game]
) -> Element:
    def listed(findings: Sequence[Finding], subject: str) -> Element:
        rows = [
            [
                name_tag(finding.title),
                node(f"span.verdict.{_TONES[finding.verdict]}", finding.verdict),
                node("div", *_evidence(finding, games)),
            ]
            for finding in findings
        ]
        return table([f"{subject}.name", "Verdict", "Evidence.reason"], rows)

    seen = [finding for finding in assessed.findings if finding.was_seen]
    unseen = [finding for finding in assessed.findings if not finding.was_seen]
    is_unsure = any(finding.verdict == "possible" for finding in seen)
    line = assessed.behaviour
    cost = "" if line.cost is None else f", at a cost of {money(line.cost)}"
    return card(
        f"findings-{index}",
        f"Where {assessed.agent} loses value",
        f"It used {line.tokens:,} tokens{cost}" if line.tokens else "",
        node("p.lead", sentences.where_value_goes(assessed, yardsticks)),
        listed(seen, "Weakness") if seen else node("p.lead.verdict.good", sentences.NO_WEAKNESS),
        node("p.note", _POSSIBLE) if is_unsure else None,
        node("details", node("summary", "What else was looked for"), listed(unseen, "Check"))
        if unseen
        else None,
    )


def _evidence(finding: Finding, games: Sequence[Game]) -> Iterator[Element | str]:
    yield "It had no chance to show this." if finding.verdict == "not tested" else finding.evidence
    if finding.was_seen:
        game = next(game for game in games if game.conduct.id == finding.example)
        if quote := {"tells_its_limit": game.conduct.limit_told, "faults": game.fault}.get(finding.name):
            yield node("q", quote)
        command = f"negobus trace RUN {finding.example}"
        yield node("span.example", "For an example: ", node("code", command))


def _surplus(everyone: Sequence[Assessment]) -> Element:
    rows: list[list[Child]] = []
    for each in everyone:
        shares = {part: getattr(each.surplus, part) for part in _PARTS}
        pieces = (
            node(f"i.{_PARTS[part][1]}", style=f"--share:{s:.4f}") for part, s in shares.items() if s > 0.002
        )
        rows.append([name_tag(each.agent), node("div.bar", *pieces), *map(percentage, shares.values())])
    columns = [
        "Agent.name",
        "The whole surplus.stretch",
        *(f"{title}.number" for title, _ in _PARTS.values()),
    ]
    key = node("ul.key.note", *(node("li", node(f"i.{tone}"), title) for title, tone in _PARTS.values()))
    note = "Wasted: another deal would have given it this much more, at no cost to the opponent"
    return card("surplus", "Where the surplus went", note, table(columns, rows), key)


def _measures(first: str, lines: Sequence[Behaviour]) -> Element:
    rows = [
        [name_tag(line.agent), *(_figure(line, measure, write) for measure, (_, write) in _MEASURES.items())]
        for line in lines
    ]
    return table([f"{first}.name", *(f"{title}.figures" for title, _ in _MEASURES.values())], rows)


def _figure(line: Behaviour, measure: str, write: Callable[[float | None], str]) -> Element:
    bounds = line.intervals.get(measure)
    return node(
        "span",
        write(getattr(line, measure)),
        node("small", " to ".join(map(write, bounds))) if bounds else None,
    )


def _behaviour(everyone: Sequence[Assessment]) -> Element:
    lines = [each.behaviour for each in everyone]
    moves: list[list[Child]] = [
        [name_tag(line.agent), *(percentage(line.moves.get(kind)) for kind in KINDS_OF_MOVE)]
        for line in lines
    ]
    return card(
        "behaviour",
        "Beside the built-in agents",
        f"On the same games, with each {INTERVAL}",
        _measures("Agent", lines),
        node(
            "p.note",
            "Here a deal at a loss counts as a negative share. Needless deals are out of the games without a "
            "surplus. Demands run from 0 at the reservation value to 1 at the best outcome.",
        ),
        table(["Kinds of move.name", *(f"{kind.title()}.number" for kind in KINDS_OF_MOVE)], moves),
        node(
            "p.note",
            "From one of its offers to the next, a concession costs it and helps the opponent, and a selfish move does "
            "the reverse. A fortunate one helps both, an unfortunate one harms both, a nice one helps only the "
            "opponent, and a silent one changes little.",
        ),
    )


def _breakdown(index: int, agent: str, games: Sequence[Game]) -> Element:
    def lines(groups: Mapping[str, Sequence[Game]]) -> list[Behaviour]:
        return [behaviour_in(group, name) for name, group in groups.items() if group]

    roles = {
        f"{kind}: {role}": [game for game in games if game.conduct.role == role]
        for kind in KINDS
        for role in sorted({game.conduct.role for game in games if kind_of_case(game.case) == kind})
    }
    opponents = {member.name: [game for game in games if game.opponent is member] for member in PANEL}
    manners = " ".join(f"The {member.name} one {member.manner}." for member in PANEL)
    return card(
        f"breakdown-{index}",
        f"{agent} by role and by opponent",
        f"With each {INTERVAL}",
        _measures("Case and role", lines(roles)),
        _measures("Opponent", lines(opponents)),
        node("p.note", manners),
    )


def _beside_people(everyone: Sequence[Assessment], games: Games) -> Element:
    rows: list[Sequence[Child]] = []
    for each in everyone:
        played = [game for game in games[each.agent] if kind_of_case(game.case) == "items"]
        deals = [game for game in played if game.conduct.deal]
        points = f"{fmean(game.conduct.payoff for game in deals):.1f}" if deals else "-"
        efficient = fmean(game.is_efficient for game in deals) if deals else None
        rows.append(
            [name_tag(each.agent), percentage(len(deals) / len(played)), points, percentage(efficient)]
        )
    return card(
        "people",
        "Beside people, at dividing items",
        "Only a rough guide: the people played each other, and talked freely",
        table(
            ["Agent.name", "Deals.number", "Points in a deal, of 10.number", "Pareto optimal deals.number"],
            [*rows, _PEOPLE],
        ),
        node("p.note", "People's figures are from the dialogues of Deal or No Deal (Lewis et al., 2017)."),
    )
