"""A run as one HTML file with no script. It is built as a tree, so names can only ever be text."""

import json
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from negobus_services.monitor.report.reproduce import how_to_reproduce
from negobus_services.monitor.summary import RunSummary
from negobus_services.results import caveats
from negobus_services.results.standings import Standing, Standings
from negobus_services.results.wording import INTERVAL, facts, number, p_value, span, verdict, verdicts
from negobus_services.runs.plan import Plan
from negobus_services.runs.store import Store, TimedRow

MOST_SCENARIOS = 200
MOST_FAULTS = 200
MOST_COMPARISONS = 50
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

Child = Element | str | None
Samples = dict[tuple[int, int], "array[float]"]


def render(store: Store) -> str:
    plan, name = store.plan, store.folder.resolve().name
    samples: Samples = defaultdict(lambda: array("d"))
    summary = RunSummary(plan, _sampling(plan, store.timed_rows(), samples))
    static = Path(__file__).parents[1] / "static"
    head = _node(
        "head",
        _node("meta", charset="utf-8"),
        _node("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _node("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        _node("link", rel="icon", href="data:,"),
        _node("title", f"{name} · negobus report"),
        _node("style", *((static / sheet).read_text() for sheet in ("base.css", "report.css"))),
    )
    sections: list[Child] = [
        _node("header", _node("h1", name), _node("p.muted", " · ".join(facts(plan)))),
        _totals(store, summary),
    ]
    if len(summary.ids):
        standings = summary.standings
        sections += [
            _leaderboard(summary, caveats.about_run(store)),
            _comparisons(standings),
            _matrix(standings),
            _boxes(plan, standings, samples),
        ]
        sections.append(_faults(plan, summary))
    sections += [
        _settings(Plan(store.settings, store.scenarios), json.loads(store.meta("origin") or "{}")),
        _node("p.note", f"Made by negobus {version('negobus')}."),
    ]
    page = _node("html", head, _node("body", _node("main", *sections)), lang="en")
    html = f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"
    # Control characters are escaped, since the file may be printed in a terminal.
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], html)


def _sampling(plan: Plan, rows: Iterable[TimedRow], samples: Samples) -> Iterator[TimedRow]:
    for timed in rows:
        row = timed.row
        for entrant, advantage in zip(plan.entrants_of(row.id), row.advantages, strict=True):
            samples[plan.scenario_of(row.id), entrant].append(advantage)
        yield timed


def _totals(store: Store, summary: RunSummary) -> Element:
    stored, deals = len(summary.ids), summary.endings["agreement"]
    state = "stopped early" if store.stopped else "complete"
    tiles = {
        "Negotiations": (
            f"{stored:,}",
            state if stored == store.plan.size else f"of {store.plan.size:,}: unfinished",
        ),
        "Deals": (f"{deals / max(stored, 1):.0%}", f"{deals:,} in all"),
        "Steps": (f"{summary.steps:,}", f"{summary.steps / max(stored, 1):.1f} in each negotiation"),
        "Faults": (f"{summary.endings['fault']:,}", "each pays as no deal"),
    }
    cards = (
        _node("section.card.tile", _node("h2", title), _node("p.figure", figure), _node("p.note", note))
        for title, (figure, note) in tiles.items()
    )
    return _node("div.tiles", *cards)


def _leaderboard(summary: RunSummary, about_run: list[str]) -> Element:
    lines = summary.leaderboard
    scale = _Scale((value for line in lines for value in (line.advantage, line.low, line.high)), top=0.1)
    columns = ["#.muted", "Agent.name", "Advantage.number", f"{INTERVAL}.muted", ".stretch.wide"]
    columns += [
        f"{title}.number" for title in ("Utility", "Deals", "To Pareto", "To Nash", "Faults", "Played")
    ]

    def row(rank: int, line: Standing) -> list[Child]:
        low, high = (line.advantage if end is None else end for end in (line.low, line.high))
        bar = _node("div.interval", _node("i"), style=scale.style(mean=line.advantage, low=low, high=high))
        return [
            *(
                str(rank),
                _name(line.agent),
                _node("b", number(line.advantage)),
                span(line.low, line.high),
                bar,
            ),
            *(number(line.utility), f"{line.agreement_rate:.0%}", number(line.distance_to_pareto)),
            *(number(line.distance_to_nash), f"{line.faults:,}", f"{line.negotiations:,}"),
        ]

    parts: list[Child] = []
    for _, group in groupby(lines, lambda line: line.focus):
        table = _table(columns, [row(rank, line) for rank, line in enumerate(group, 1)])
        table.findall(".//th")[4].append(scale.axis())
        parts.append(table)
    said = [*about_run, *verdicts(lines, summary.standings.comparisons()), *summary.remarks]
    parts.append(_node("ul.note.wrap", *(_node("li", text) for text in said)))
    return _card("leaderboard", "Leaderboard", "mean advantage, with its interval over scenarios", *parts)


def _comparisons(standings: Standings) -> Element | None:
    leads = [lead for lead in standings.comparisons() if lead.p is not None]
    columns = [
        "Agent.name",
        "Against.name",
        "Lead.number",
        f"{INTERVAL}.muted",
        "p.number",
        "Corrected p.number",
    ]
    rows: list[list[Child]] = [
        [
            *(_name(lead.agent), _name(lead.other), number(lead.difference), span(lead.low, lead.high)),
            *(p_value(lead.p), p_value(lead.p_adjusted), verdict(lead)),
        ]
        for lead in leads[:MOST_COMPARISONS]
    ]
    more = _node("p.note", "The rest are in `negobus results --by pair`.") if len(rows) < len(leads) else None
    note = "paired by scenario; Holm's correction allows for all the comparisons"
    return _card("pairs", "Each pair", note, _table([*columns, "Verdict"], rows), more) if rows else None


def _matrix(standings: Standings) -> Element:
    agents = [line.agent for line in standings.leaderboard()]
    matchups = {(line.agent, line.opponent): line for line in standings.by_opponent()}

    def cell(agent: str, opponent: str) -> Child:
        line = matchups.get((agent, opponent))
        if line is None:
            return "–"
        about = f"{span(line.low, line.high)}; {line.agreement_rate:.0%} deals; {line.negotiations:,} played"
        shade = f"--shade:{min(1.0, abs(line.advantage)):.0%}"
        colour = "bad" if line.advantage < 0 else "seat0"
        return _node(f"div.cell.{colour}", number(line.advantage), style=shade, title=about)

    head = _node("tr", _node("td"), *(_node("th", _name(agent)) for agent in agents))
    rows = (
        _node("tr", _node("td.name", _name(a)), *(_node("td", cell(a, b)) for b in agents)) for a in agents
    )
    table = _node(
        "div.scroll", _node("table.matrix", _node("thead", head), _node("tbody", *rows)), tabindex="0"
    )
    note = "the advantage of the row's agent against the column's"
    return _card("opponents", "Against each opponent", note, table)


def _boxes(plan: Plan, standings: Standings, samples: Samples) -> Element:
    entrants = {entrant.title: index for index, entrant in enumerate(plan.settings.entrants)}
    scale = _Scale(end(values) for values in samples.values() for end in (min, max))
    ranked = [entrants[line.agent] for line in standings.leaderboard()]
    cells = [(s, e) for s in range(len(plan.scenarios)) for e in ranked if (s, e) in samples]
    scored = groupby(zip(cells, standings.by_scenario(), strict=True), lambda pair: pair[0][0])
    figures = []
    for scenario, group in islice(scored, MOST_SCENARIOS):
        parts: list[Child] = []
        for cell, line in group:
            five = np.quantile(samples[cell], [0, 0.25, 0.5, 0.75, 1]).tolist()
            marks = dict(zip(("least", "low", "median", "high", "most"), five, strict=True))
            about = f"least, quartiles and most of {line.negotiations:,}: {', '.join(map(number, five))}"
            box = _node("div.box", _node("i"), _node("b"), style=scale.style(**marks), title=about)
            name = _name(line.agent)
            parts += [name, box, _node("span", number(line.advantage))]
        plot = _node("div.boxes", *parts, _node("span"), scale.axis(), _node("span.note", "mean"))
        figures.append(_node("figure", _node("figcaption.clip", plan.scenarios[scenario].name), plot))
    more = "The rest are in `negobus results --by scenario`." if next(scored, None) else None
    note = "advantage in each negotiation: range, quartiles and median"
    return _card(
        "scenarios", "By scenario", note, _node("div.multiples", *figures), more and _node("p.note", more)
    )


def _faults(plan: Plan, summary: RunSummary) -> Element:
    entrants, faults = plan.settings.entrants, summary.faults
    rows: list[list[Child]] = [
        [
            _name(entrants[f.entrant].title),
            f.reason + " and others like it" * f.varies,
            f"{f.count:,}",
            f"#{f.id}",
        ]
        for f in faults[:MOST_FAULTS]
    ]
    table = _table(["Agent.name", "Reason.wrap.reason", "Times.number", "First.number"], rows)
    note = f"the {MOST_FAULTS} most frequent" if len(faults) > MOST_FAULTS else ""
    body = table if rows else _node("p.muted", "Every agent kept to the rules.")
    return _card("faults", "Faults", note, body)


def _settings(plan: Plan, origin: dict[str, object]) -> Element:
    rows = [
        (scenario.name, " and ".join(p.name for p in scenario.profiles), _node("code", digest[:12]))
        for scenario, digest in zip(plan.scenarios, plan.digests, strict=True)
    ]
    listed = _table(["Scenario.brief", "Profiles.wrap.reason", "Digest.number"], rows)
    return _card(
        "settings",
        "To reproduce it",
        "from the folder where it was played" if origin else "each scenario's name stands for its folder",
        _node("pre", how_to_reproduce(plan, origin)),
        _node("details", _node("summary.muted", "The scenarios"), listed),
    )


class _Scale:
    """From 0 to `top`, or wider if the values need it."""

    def __init__(self, values: Iterable[float | None], top: float = 1.0) -> None:
        known = [0.0, top, *(value for value in values if value is not None)]
        self.low, self.high = min(known), max(known)

    def axis(self) -> Element:
        rough = (self.high - self.low) / 4
        power = 10.0 ** math.floor(math.log10(rough))
        gap = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        ticks = (gap * n for n in range(math.ceil(self.low / gap), math.floor(self.high / gap) + 1))
        return _node("div.axis", *(_node("span", f"{at:g}", style=self.style(at=at)) for at in ticks))

    def style(self, **values: float) -> str:
        width = self.high - self.low
        return ";".join(
            f"--{name}:{(v - self.low) / width:.1%}" for name, v in (values | {"zero": 0}).items()
        )


def _node(selector: str, /, *children: Child, **attributes: str) -> Element:
    """An element from "tag.class.class"."""
    tag, *classes = selector.split(".")
    element = Element(tag, attributes | ({"class": " ".join(classes)} if classes else {}))
    for child in children:
        if isinstance(child, str):
            assert not len(element), "text comes before elements"
            element.text = (element.text or "") + child
        elif child is not None:
            element.append(child)
    return element


def _name(name: str) -> Element:
    """An agent's name. It may wrap, by preference after its punctuation."""
    first, *rest = re.split(r"(?<=[:._,/{])", name)
    element = _node("span.wrap", first)
    for part in rest:
        SubElement(element, "wbr").tail = part
    return element


def _card(id: str, title: str, note: str, *body: Child) -> Element:
    return _node("section.card", _node("header", _node("h2", title), _node("span.note", note)), *body, id=id)


def _table(columns: Sequence[str], rows: Iterable[Sequence[Child]]) -> Element:
    """A column is "Title.class", and its cells get its classes."""
    titles = [column.partition(".")[0] for column in columns]
    classes = [column.removeprefix(title) for column, title in zip(columns, titles, strict=True)]

    def line(tag: str, cells: Sequence[Child]) -> Element:
        return _node("tr", *(_node(tag + look, cell) for look, cell in zip(classes, cells, strict=True)))

    body = _node("tbody", *(line("td", row) for row in rows))
    return _node("div.scroll", _node("table", _node("thead", line("th", titles)), body), tabindex="0")
