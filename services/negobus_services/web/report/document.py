"""A run as one HTML file with no script."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from msgspec.structs import astuple

from negobus_services.analysis import caveats
from negobus_services.analysis.forfeits import forfeited
from negobus_services.analysis.formats.markup import Child, card, document, name_tag, node, table
from negobus_services.analysis.measures import measure_for
from negobus_services.analysis.standings import Standings
from negobus_services.analysis.tables.columns import TABLES, heading
from negobus_services.analysis.wording import INTERVAL, facts, number, span, verdicts
from negobus_services.language import usage
from negobus_services.runs.plan import Plan
from negobus_services.runs.store import Store, TimedRow
from negobus_services.runs.usage import Usage
from negobus_services.web.monitor.summary import RunSummary
from negobus_services.web.report.deals import latest_deals
from negobus_services.web.report.learning import learning_curves
from negobus_services.web.report.reproduce import how_to_reproduce

MOST_SCENARIOS = 200
MOST_FAULTS = 200
MOST_COMPARISONS = 50
MOST_ROLE_LINES = 200
MOST_RECORDED_IN_MATRIX = 30
_FIGURES = ("advantage", "model tau", "utility", "deals", "to Pareto", "to Nash", "faults", "played")
"""The columns of the terminal's leaderboard that the report shows after the interval."""

Samples = dict[tuple[int, int], "array[float]"]


def render(store: Store) -> str:
    plan, name = store.plan, store.folder.resolve().name
    samples: Samples = defaultdict(lambda: array("d"))
    forfeits = forfeited(store)
    summary = RunSummary(plan, _sampling(plan, store.timed_rows(), forfeits, samples), forfeits)
    sections: list[Child] = [
        node("header", node("h1", name), node("p.muted", " · ".join(facts(plan)))),
        _totals(store, summary),
    ]
    if len(summary.ids):
        sections += [
            _leaderboard(summary, caveats.about_run(store)),
            _learning(summary.standings),
            None if store.is_recording else _comparisons(summary.standings),
            None
            if store.is_recording and len(summary.leaderboard) > MOST_RECORDED_IN_MATRIX
            else _matrix(summary.standings),
            _roles(store),
            latest_deals(store) if store.is_recording else None,
            None if plan.has_private_seats else _boxes(plan, summary.standings, samples),
            _language_models(store),
            _faults(plan, summary),
        ]
    if not store.is_recording:
        whole = Plan(store.settings, store.scenarios)  # with the scenarios that an early stop left unplayed
        sections.append(_settings(whole, store.origin(), store.meta("predictor")))
    sections.append(node("p.note", f"Made by negobus {version('negobus')}."))
    style = (Path(__file__).parents[1] / "static" / "report.css").read_text("utf-8")
    return document(f"{name} · negobus report", style, *sections)


def _sampling(
    plan: Plan, rows: Iterable[TimedRow], left_out: Iterable[int], samples: Samples
) -> Iterator[TimedRow]:
    measure = measure_for(plan)
    for timed in rows:
        row = timed.row
        if set(entrants := plan.entrants_of(row.id)).isdisjoint(left_out) and row.ending != "aborted":
            for entrant, value in zip(entrants, measure.of(row), strict=True):
                if value is not None:
                    samples[plan.scenario_of(row.id), entrant].append(value)
        yield timed


def _totals(store: Store, summary: RunSummary) -> Element:
    stored, deals = len(summary.ids), summary.endings["agreement"]
    state = "recorded" if store.is_recording else "stopped early" if store.stopped else "complete"
    withdrawn = f"; {count:,} withdrawn" if (count := summary.endings.get("withdrawn")) else ""
    all_ended_play = summary.faulted == summary.endings["fault"]
    tiles = {
        "Negotiations": (
            f"{stored:,}",
            state if stored == store.plan.size else f"of {store.plan.size:,}: unfinished",
        ),
        "Deals": (f"{deals / max(stored, 1):.0%}", f"{deals:,} in all{withdrawn}"),
        "Steps": (f"{summary.steps:,}", f"{summary.steps / max(stored, 1):.1f} in each negotiation"),
        "Faults": (
            f"{summary.faulted:,}",
            "each pays as no deal" if all_ended_play else "a voter's counts as a no",
        ),
    }
    cards = (
        node("section.card.tile", node("h2", title), node("p.figure", figure), node("p.note", note))
        for title, (figure, note) in tiles.items()
    )
    return node("div.tiles", *cards)


def _leaderboard(summary: RunSummary, about_run: list[str]) -> Element:
    lines = summary.leaderboard
    scale = _Scale((value for line in lines for value in (line.mean, line.low, line.high)), top=0.1)
    cells, ranked_by = TABLES["agent"].cells(lines, summary.measure), summary.measure.column
    figures = [name for name in _FIGURES if name in cells and name != ranked_by]
    columns = ["#.rank.muted", "Agent.name", f"{ranked_by.capitalize()}.number", f"{INTERVAL}.range.muted"]
    columns += [".stretch.wide", *(f"{heading(name).replace('tau', 'τ')}.number" for name in figures)]

    def row(place: int) -> list[Child]:
        line = lines[place]
        low, high = (line.mean if end is None else end for end in (line.low, line.high))
        bar = node("div.interval", node("i"), style=scale.style(mean=line.mean, low=low, high=high))
        ranking = str(line.rank or "–"), name_tag(line.agent), node("b", number(line.mean))
        return [*ranking, cells[INTERVAL][place], bar, *(cells[name][place] for name in figures)]

    parts: list[Child] = []
    for _, group in groupby(range(len(lines)), lambda place: lines[place].focus):
        grid = table(columns, map(row, group))
        grid.findall(".//th")[4].append(scale.axis())
        parts.append(grid)
    is_comparison = not summary.standings.plan.settings.recorded
    said = [
        *about_run,
        *(verdicts(lines, summary.standings.comparisons()) if is_comparison else ()),
        *summary.remarks,
    ]
    parts.append(node("ul.note.wrap", *(node("li", text) for text in said)))
    return card("leaderboard", "Leaderboard", f"{summary.ranked_by}, with its interval", *parts)


def _learning(standings: Standings) -> Element | None:
    curves = learning_curves(standings)
    note = f"mean {standings.measure.column} by position in the series, with its interval"
    return card("learning", "Learning", note, node("div.multiples", *curves)) if curves else None


def _comparisons(standings: Standings) -> Element | None:
    leads = [lead for lead in standings.comparisons() if lead.p is not None]
    columns = [
        "Agent.name",
        "Against.agent",
        "Lead.number",
        f"{INTERVAL}.range.muted",
        "p.number",
        "Corrected p.number",
    ]
    agents, others, *figures = TABLES["pair"].cells(leads[:MOST_COMPARISONS], standings.measure).values()
    rows = list(zip(map(name_tag, agents), map(name_tag, others), *figures, strict=True))
    more = node("p.note", "The rest are in `negobus results --by pair`.") if len(rows) < len(leads) else None
    note = f"paired by {standings.observation}; Holm's correction allows for all the comparisons"
    return card("pairs", "Each pair", note, table([*columns, "Verdict.wrap"], rows), more) if rows else None


def _matrix(standings: Standings) -> Element:
    agents = [line.agent for line in standings.leaderboard()]
    matchups = {(line.agent, line.opponent): line for line in standings.by_opponent()}

    def cell(agent: str, opponent: str) -> Child:
        line = matchups.get((agent, opponent))
        if line is None:
            return "–"
        about = f"{span(line.low, line.high)}; {line.agreement_rate:.0%} deals; {line.negotiations:,} played"
        shade = f"--shade:{min(1.0, abs(line.mean)):.0%}"
        colour = "bad" if line.mean < 0 else "seat0"
        return node(f"div.cell.{colour}", number(line.mean), style=shade, title=about)

    head = node("tr", node("td"), *(node("th", name_tag(agent)) for agent in agents))
    rows = (
        node("tr", node("td.name", name_tag(a)), *(node("td", cell(a, b)) for b in agents)) for a in agents
    )
    grid = node("div.scroll", node("table.matrix", node("thead", head), node("tbody", *rows)), tabindex="0")
    where = "against the column's" if standings.plan.settings.seats == 2 else "at tables with the column's"
    note = f"the {standings.measure.column} of the row's agent {where}"
    return card("opponents", "Against each opponent", note, grid)


def _roles(store: Store) -> Element | None:
    """Only where a scenario names its unit. A buyer's dollars say little when they are pooled with a seller's."""
    if not any(scenario.unit for scenario in store.plan.scenarios):
        return None
    standings = Standings.of(store, by_role=True)
    lines = standings.by_role()
    cells = TABLES["role"].cells(lines[:MOST_ROLE_LINES], standings.measure)
    roles, agents, *figures = cells.values()
    columns = ["Role.name", "Agent.agent", *(f"{heading(title)}.number" for title in list(cells)[2:])]
    grid = table(columns, zip(map(name_tag, roles), map(name_tag, agents), *figures, strict=True))
    more = node("p.note", "The rest are in `negobus results --by role`.") if len(roles) < len(lines) else None
    return card("roles", "By role", "means, with pay-offs in the scenario's unit", grid, more)


def _boxes(plan: Plan, standings: Standings, samples: Samples) -> Element:
    entrants = {entrant.title: index for index, entrant in enumerate(plan.settings.entrants)}
    scale = _Scale(end(values) for values in samples.values() for end in (min, max))
    places = {entrants[line.agent]: place for place, line in enumerate(standings.leaderboard())}
    cells = sorted(samples, key=lambda cell: (cell[0], places[cell[1]]))
    scored = groupby(zip(cells, standings.by_scenario(), strict=True), lambda pair: pair[0][0])
    figures = []
    for scenario, group in islice(scored, MOST_SCENARIOS):
        parts: list[Child] = []
        for cell, line in group:
            five = np.quantile(samples[cell], [0, 0.25, 0.5, 0.75, 1]).tolist()
            marks = dict(zip(("least", "low", "median", "high", "most"), five, strict=True))
            about = f"least, quartiles and most of {line.negotiations:,}: {', '.join(map(number, five))}"
            box = node("div.box", node("i"), node("b"), style=scale.style(**marks), title=about)
            name = name_tag(line.agent)
            parts += [name, box, node("span", number(line.mean))]
        plot = node("div.boxes", *parts, node("span"), scale.axis(), node("span.note", "mean"))
        figures.append(node("figure", node("figcaption.clip", plan.scenarios[scenario].name), plot))
    more = "The rest are in `negobus results --by scenario`." if next(scored, None) else None
    note = f"{standings.measure.column} in each negotiation: range, quartiles and median"
    return card(
        "scenarios", "By scenario", note, node("div.multiples", *figures), more and node("p.note", more)
    )


def _language_models(store: Store) -> Element | None:
    rows: list[list[Child]] = [
        [name_tag(agent), *(f"{count:,}" for count in astuple(used))]
        for agent, used in usage.totals(store.plan, store.timed_rows()).items()
    ]
    titles = [f"{name.replace('_', ' ').capitalize()}.number" for name in Usage.__struct_fields__]
    grid = table(["Agent.name", *titles], rows)
    return card("usage", "Language models", "in the stored negotiations", grid) if rows else None


def _faults(plan: Plan, summary: RunSummary) -> Element:
    entrants, faults = plan.settings.entrants, summary.faults
    rows: list[list[Child]] = [
        [
            name_tag(entrants[f.entrant].title),
            f.reason + " and others like it" * f.varies,
            f"{f.count:,}",
            f"#{f.id}",
        ]
        for f in faults[:MOST_FAULTS]
    ]
    grid = table(["Agent.name", "Reason.wrap.reason", "Times.number", "First.number"], rows)
    note = f"the {MOST_FAULTS} most frequent" if len(faults) > MOST_FAULTS else ""
    body = grid if rows else node("p.muted", "Every agent kept to the rules.")
    return card("faults", "Faults", note, body)


def _settings(plan: Plan, origin: dict[str, object], predictor: str | None) -> Element:
    rows = [
        (name_tag(scenario.name), " and ".join(p.name for p in scenario.profiles), node("code", digest[:12]))
        for scenario, digest in zip(plan.scenarios, plan.digests, strict=True)
    ]
    listed = table(["Scenario.name", "Profiles.wrap.reason", "Digest.number"], rows)
    return card(
        "settings",
        "To reproduce it",
        "from the folder where it was played" if origin else "each scenario's name stands for its folder",
        node("pre", how_to_reproduce(plan, origin, predictor)),
        node("details", node("summary.muted", "The scenarios"), listed),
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
        return node("div.axis", *(node("span", f"{at:g}", style=self.style(at=at)) for at in ticks))

    def style(self, **values: float) -> str:
        width = self.high - self.low
        return ";".join(
            f"--{name}:{(v - self.low) / width:.1%}" for name, v in (values | {"zero": 0}).items()
        )
