"""What a reader must know before trusting a table. The terminal, LaTeX and the report all say it."""

import shlex

import numpy as np

from negobus.wording import counted
from negobus_services.analysis.folders import shared_folders
from negobus_services.analysis.measures import DEFAULT, IN_UNITS, SCORE
from negobus_services.analysis.outliers import dominated
from negobus_services.analysis.sequential import decide
from negobus_services.analysis.standings import Standings
from negobus_services.analysis.totals.sums import HELD_UP_SHARE
from negobus_services.analysis.wording import NEGATIVE_NO_DEAL, number
from negobus_services.runs.designs import RoundRobin
from negobus_services.runs.store import Store

FEW = 0.05
"""No warning is given unless a busy machine held up more than this share of a run's negotiations."""
MOST_DOMINATING = 3


def about_run(store: Store) -> list[str]:
    """Whether the run is unfinished, and what became of --stop-early."""
    plan = store.plan
    if store.is_recording and not plan.size:
        return ["The recorder has stored no negotiation yet."]
    if (stored := store.count()) < plan.size:
        return [f"The run is unfinished: {stored:,} of {plan.size:,} negotiations are stored."]
    if not plan.settings.stop_early:
        return []
    decision, total = decide(plan, store.timed_rows()), len(store.scenarios)
    if decision is None:
        return [
            f"The test of --stop-early named no winner, so all {total:,} scenarios were played.",
            "Quote that. The table's own test would be a second try at the same question.",
        ]
    found = f"{decision.winner} is ahead of {decision.other} (sequential p = {decision.p:.2g})"
    if decision.scenarios == total:
        return [f"Decided only after all {total:,} scenarios: {found}."]
    return [
        f"Stopped early, after {decision.scenarios:,} of {total:,} scenarios: {found}.",
        "Quote that p. The table's intervals and p-values do not allow for stopping, and its gap may be too large.",
    ]


def about_scores(standings: Standings, compares: bool = True) -> list[str]:
    """Warnings about a table's scores. `compares` says that the table ranks entrants against each other."""
    notes, plan = about_forfeits(standings), standings.plan
    if plan.settings.recorded:
        notes += _about_recording(standings, compares)
    elif compares:
        notes += _different_opponents(standings)
    if not plan.settings.recorded:  # a recording's scenarios are no sample: each order may have its own
        notes += _dominating_scenarios(standings) + _shared_folders(standings)
    if standings.held_up > FEW * standings.stored:
        notes.append(
            f"The machine was busy: in {standings.held_up:,} of {standings.stored:,} negotiations, agents were held up "
            f"for over {HELD_UP_SHARE:.0%} of the time limit, so these scores depend on the load. "
            "Play again with --steps, or with more free cores."
        )
    if plan.numbering.sampled:
        notes.append(
            f"Each agent played in a sample of about {plan.settings.lineups_each():,} line-ups, and the intervals "
            "hold for that sample. To play more, raise --lineups."
        )
    if plan.settings.carry_memory:
        notes.append(
            "Memory was carried, so each series is one observation. The intervals hold for these scenarios."
        )
    if not standings.has_one_unit:
        notes.append(
            "The scenarios count in different units, so no mean is taken of pay-offs or distances across them. "
            "`negobus results --by scenario` has the pay-offs of each."
        )
    if standings.negative_no_deals and standings.measure.name in (DEFAULT, SCORE):
        notes.append(NEGATIVE_NO_DEAL)
    if standings.measure.name in (SCORE, "model_accuracy") and (missing := standings.without_model()):
        counts = ", ".join(f"{agent} {count:,}" for agent, count in missing.items())
        effect = ", and so no share of the point" if standings.measure.name == SCORE else ""
        notes.append(
            f"Negotiations with no usable model of the opponent{effect}: {counts}. "
            "If a model raised an exception, it is in the agent's log."
        )
    return notes


def _dominating_scenarios(standings: Standings) -> list[str]:
    """One sentence for each scenario or group of them, on the agent in focus whose mean it moves most."""
    settings, notes, named = standings.plan.settings, list[str](), set[int]()
    compared = [settings.entrants.index(entrant) for entrant in settings.compared()]
    found = dominated(standings.scenario_means()[:, compared], standings.measure)
    unit = standings.unit if standings.measure.name in IN_UNITS else None
    for one in found:
        if named.issuperset(one.scenarios) or len(notes) == MOST_DOMINATING:
            continue
        named.update(one.scenarios)
        names = [standings.plan.scenarios[position].name for position in one.scenarios]
        others = sum(set(other.scenarios) <= set(one.scenarios) for other in found) - 1
        dominate, them = (
            ("The scenario {} dominates", "it") if len(names) == 1 else ("The scenarios {} dominate", "them")
        )
        notes.append(
            f"{dominate.format(' and '.join(names))} the mean {standings.measure.column} of "
            f"{settings.entrants[compared[one.entrant]].title}, which is {number(one.mean, unit)} with {them} and "
            f"{number(one.rest, unit)} without"
            + f", and that of {counted(others, 'other agent')}" * bool(others)
            + f". To leave {them} out: "
            + shlex.join(word for name in names for word in ("--without", name))
        )
    return notes


def _shared_folders(standings: Standings) -> list[str]:
    plan = standings.plan
    played = np.flatnonzero((~np.isnan(standings.scenario_means())).any(axis=1)).tolist()
    sizes = shared_folders(plan.scenarios[at] for at in played)
    if not sizes or plan.settings.carry_memory:
        return []
    folder, count = sizes[0]
    counted = len(played) - sum(size - 1 for _, size in sizes)
    if counted == 1:
        effect = f"All {count:,} scenarios are from {folder}, so there are no intervals: add other folders."
    else:
        effect = f"So the {len(played):,} scenarios, {count:,} of them from {folder}, are {counted:,} observations."
    early = " The test of --stop-early counts each pair, so its p is too small." * plan.settings.stop_early
    return [f"Pairs of profiles from one folder are alike, and count as one observation. {effect}{early}"]


def _about_recording(standings: Standings, compares: bool) -> list[str]:
    notes, plan = [], standings.plan
    if compares:
        notes.append(
            "This is a recording, so agents may have had different opponents, roles and terms. "
            "To learn which is better, play a tournament."
        )
    if plan.has_private_seats:
        notes.append(
            "A private seat's pay-off is unknown. A mean is of the pay-offs that are known, and a dash means none is."
        )
    return notes


def about_forfeits(standings: Standings) -> list[str]:
    entrants = standings.plan.settings.entrants
    return [
        f"{entrants[index].title} forfeited, so its negotiations count for nobody: {reason}"
        for index, reason in sorted(standings.forfeits.items())
    ]


def _different_opponents(standings: Standings) -> list[str]:
    uneven = [lead for lead in standings.comparisons() if standings.rests_on_the_field(lead)]
    if not uneven:
        return []
    who = f"{uneven[0].agent} and {uneven[0].other}" if len(uneven) == 1 else "some agents"
    design = standings.plan.settings.design
    if not isinstance(design, RoundRobin) or design.self_play or standings.plan.numbering.sampled:
        return [f"The comparison of {who} rests on different opponents."]
    return [
        f"The comparison of {who} rests on different opponents: it is reversed without their games with each other. "
        "To score agents against one field, enter that field with --opponent."
    ]
