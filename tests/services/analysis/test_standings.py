import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from negobus_schemas.play import Fault
from negobus_services.analysis.intervals import interval
from negobus_services.analysis.standings import Standings
from negobus_services.runs.store import TimedRow
from tests.stored_runs import plan_for, row


def simulate(plan, skills, rng):
    """Scores whose true means are `skills`. All rows of a scenario share its luck, and so do an agent's."""
    luck = rng.normal(0, 0.2, (len(plan.scenarios), 1)) + rng.normal(
        0, 0.05, (len(plan.scenarios), len(skills))
    )
    noise = rng.normal(0, 0.05, (plan.size, 2))
    each = plan.size // len(plan.scenarios)
    for id in range(plan.size):
        pair = list(plan.entrants_of(id))
        yield TimedRow(row(id, advantages=tuple(skills[pair] + luck[id // each, pair] + noise[id])), (0, 0))


def covers(line, truth):
    return line.low <= truth <= line.high


def test_intervals_and_verdicts_are_right_at_their_stated_rate():
    plan, skills, rng = plan_for("ab", 3, repeats=2), np.array([0.5, 0.5]), np.random.default_rng(0)
    hits = []
    for _ in range(1000):
        standings = Standings(plan, simulate(plan, skills, rng))
        (mine,) = (line for line in standings.leaderboard() if line.agent == "a")
        (matchup,) = (line for line in standings.by_opponent() if line.agent == "b")
        hits.append([covers(mine, 0.5), covers(matchup, 0.5), not standings.comparisons()[0].distinct])
    assert np.mean(hits, axis=0) == pytest.approx([0.95] * 3, abs=0.02)  # three standard errors


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_intervals_cover_scores_that_are_often_zero(level):
    rng = np.random.default_rng(1)
    samples = (rng.random((1000, 20, 4)) < 0.7) * rng.beta(2, 3, (1000, 20, 1))
    rate = np.mean([covers(interval(sample.mean(axis=1), level), 0.7 * 0.4) for sample in samples])
    assert rate == pytest.approx(level, abs=3 * (level * (1 - level) / 1000) ** 0.5)


def test_pairing_separates_agents_whose_own_intervals_overlap():
    plan = plan_for("abc", 30)
    standings = Standings(plan, simulate(plan, np.array([0.4, 0.5, 0.4]), np.random.default_rng(2)))
    first, second, _ = standings.leaderboard()
    assert first.agent == "b" and first.low < second.high
    assert [lead.distinct for lead in standings.comparisons()] == [True, True, False]
    assert covers(standings.comparisons()[0], 0.1)


def test_every_table_agrees_with_pandas_and_scipy(monkeypatch):
    monkeypatch.setattr("negobus_services.analysis.totals.sums.CHUNK", 7)
    plan, rng = plan_for("abc", 4, self_play=True), np.random.default_rng(3)
    rows, seats = [], []
    for id in range(plan.size):
        advantages, utilities, think = map(tuple, rng.random((3, 2)))
        ending, pareto = rng.choice(["agreement", "deadline", "fault"]), rng.random()
        fault = Fault(int(rng.integers(2)), "") if ending == "fault" else None
        nash = rng.random() if id % 3 else None
        made = row(
            id, advantages=advantages, utilities=utilities, ending=ending, fault=fault,
            distance_to_pareto=pareto, distance_to_nash=nash,
        )  # fmt: skip
        rows.append(TimedRow(made, think))
        names = ["abc"[index] for index in plan.entrants_of(id)]
        for s in (0, 1):
            faulted = fault is not None and fault.seat == s
            seats.append(
                (f"s{plan[id].scenario}", names[s], names[1 - s], advantages[s], advantages[1 - s], utilities[s],
                 ending == "agreement", pareto, nash, faulted, think[s], 1)
            )  # fmt: skip
    columns = "advantage opponent_advantage utility agreement_rate distance_to_pareto distance_to_nash faults"
    measures = [*columns.split(), "think_seconds", "negotiations"]
    frame = pd.DataFrame(seats, columns=["scenario", "agent", "opponent", *measures])
    standings = Standings(plan, rows)

    for lines, keys, count in [
        (standings.leaderboard(), ["agent"], 3),
        (standings.by_opponent(), ["agent", "opponent"], 9),
        (standings.by_scenario(), ["agent", "scenario"], 12),
    ]:
        assert len(lines) == count
        for line in lines:
            part = frame[(frame[keys] == [getattr(line, key) for key in keys]).all(axis=1)]
            for name in set(measures) & set(line.__struct_fields__):
                due = part[name].sum() if name in ("faults", "negotiations") else part[name].mean()
                assert getattr(line, name) == pytest.approx(due), name
            if "scenario" not in keys:
                bounds = stats.ttest_1samp(part.groupby("scenario").advantage.mean(), 0).confidence_interval()
                assert (line.low, line.high) == pytest.approx(tuple(bounds))
    means = frame.pivot_table("advantage", "scenario", "agent")
    assert [line.agent for line in standings.leaderboard()] == list(means.mean().sort_values().index[::-1])
    for lead in standings.comparisons():
        bounds = stats.ttest_rel(means[lead.agent], means[lead.other]).confidence_interval()
        assert (lead.low, lead.high) == pytest.approx(tuple(bounds))


def test_focus_agents_lead_and_are_not_compared_with_those_who_met_another_field():
    plan = plan_for("abc", 3, focus=("b", "c"))
    standings = Standings(plan, simulate(plan, np.array([9.0, 0.0, 1.0]), np.random.default_rng(4)))
    assert [line.agent for line in standings.leaderboard()] == ["c", "b", "a"]
    assert [(lead.agent, lead.other) for lead in standings.comparisons()] == [("c", "b")]


def test_one_scenario_gives_no_interval_and_no_verdict():
    plan = plan_for("ab", 1, repeats=20)
    standings = Standings(plan, simulate(plan, np.array([0.0, 1.0]), np.random.default_rng(5)))
    assert standings.leaderboard()[0].low is None
    assert not standings.comparisons()[0].distinct


def test_an_unfinished_run_lists_only_those_who_have_played():
    plan = plan_for("abc", 3)
    assert Standings(plan, []).leaderboard() == []
    standings = Standings(plan, [TimedRow(row(0, advantages=(0.1, 0.2)), (0, 0))])
    assert [(line.agent, line.advantage) for line in standings.leaderboard()] == [("b", 0.2), ("a", 0.1)]
    assert (standings.stored, len(standings.by_opponent()), len(standings.by_scenario())) == (1, 2, 2)


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr("negobus_services.analysis.totals.sums.CHUNK", 100)

    def peak(repeats):
        plan = plan_for("ab", 1, repeats=repeats)
        tracemalloc.start()
        try:
            Standings(plan, (TimedRow(row(id), (0, 0)) for id in range(plan.size)))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2500) < 2 * peak(250)
