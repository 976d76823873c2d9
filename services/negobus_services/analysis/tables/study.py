"""The tables by factor and of equilibria."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from negobus_services.analysis.factors import in_short, level_text
from negobus_services.analysis.reading import Reading
from negobus_services.analysis.study.effects import Effects, Interaction, Level, TermTest
from negobus_services.analysis.study.game import RESAMPLES, VISIBLE, Game, Payoffs, Strategy
from negobus_services.analysis.tables.columns import MEASURE, Cell, Table, best_within
from negobus_services.analysis.wording import INTERVAL, number, p_value, span, unit_of_measure

_PAIRED = f"The {INTERVAL} and p are those of the paired t-test, with one observation for each scenario."
_NO_FACTOR = "No factor has several levels with a score on the same scenario."
_EFFECT: dict[str, Cell] = {
    "effect": lambda line: number(line.effect, unit_of_measure(line)),
    INTERVAL: lambda line: span(line.effect_low, line.effect_high, unit_of_measure(line)),
}


def _about_effects(reading: Reading) -> list[str]:
    notes = [
        f"Some combinations of the parameters of {family.name} have no score. So an effect is measured only where all "
        "its levels were played beside the same other parameters, and one with no such place is left out."
        for family in reading.once(Effects).families
        if len(set(family.members.values())) < prod(map(len, family.levels.values()))
    ]
    return notes + _about_memory(reading)


def _baselines(lines: Sequence[Interaction]) -> str:
    """No line of the table is a baseline's, so its footnote names them."""
    sides = [
        (line.agent, factor, level_text(level), level_text(baseline))
        for line in lines
        for factor, level, baseline in (
            (line.factor, line.level, line.baseline),
            (line.other_factor, line.other_level, line.other_baseline),
        )
    ]
    short = in_short(text for _, _, *texts in sides for text in texts)
    names_sweep = len({line.agent for line in lines}) > 1
    named = dict.fromkeys(
        f"{factor}={short[baseline]}" + f" in {sweep}" * names_sweep for sweep, factor, _, baseline in sides
    )
    return f"The baselines are {', '.join(named)}." if named else ""


def _about_memory(reading: Reading) -> list[str]:
    note = "This table needs scenarios that are independent for its intervals and tests, so with memory it has none."
    return [note] if reading.plan.settings.carry_memory else []


def _with_sweep(*columns: str) -> Callable[[Sequence[Any]], tuple[str, ...]]:
    """The columns, after one that names the sweep if there are several."""
    return lambda lines: ("sweep",) * (len({line.agent for line in lines}) > 1) + columns


def _term(line: Interaction | TermTest) -> str:
    return line.factor if line.other_factor is None else f"{line.factor} × {line.other_factor}"


_NAME_CELLS: dict[str, Cell] = {
    "sweep": lambda line: line.agent,
    "factor": lambda line: line.factor,
    "term": _term,
    "level": lambda line: level_text(line.level),
    "beside": lambda line: level_text(line.other_level),
}
_OF_SWEEPS: dict[str, Any] = {
    "names": tuple(_NAME_CELLS),
    "compares": True,
    "notes": _about_effects,
    "empty": _NO_FACTOR,
}

ANOVA = Table(
    TermTest,
    lambda reading: reading.once(Effects).tests(),
    _with_sweep("term", "F", "df", "p", "G-G p", "Holm p"),
    optional=("p",),
    own_cells=_NAME_CELLS
    | {
        "F": lambda line: "-" if line.f is None else f"{line.f:,.2f}",
        "df": lambda line: f"{line.df}, {line.df_error}",
        "G-G p": lambda line: p_value(line.p_sphericity),
    },
    method="Repeated-measures analysis of variance over scenarios. G-G p has Greenhouse and Geisser's correction, "
    "and Holm p also that for the number of terms.",
    **_OF_SWEEPS,
)
FACTORS = Table(
    Level,
    lambda reading: reading.once(Effects).levels(),
    _with_sweep("factor", "level", MEASURE, "effect", INTERVAL, "p", "Holm p"),
    optional=("p",),
    own_cells=_NAME_CELLS
    | _EFFECT
    | {"effect": lambda line: "baseline" if line.level == line.baseline else _EFFECT["effect"](line)},
    method=f"Means over scenarios and the other factors. An effect is the lead over the baseline. {_PAIRED}",
    best=best_within("agent", "factor"),
    then=(
        (
            "Whether each factor, and each interaction, matters at all (--by interaction has their sizes):",
            ANOVA,
        ),
    ),
    **_OF_SWEEPS,
)
INTERACTIONS = Table(
    Interaction,
    lambda reading: reading.once(Effects).interactions(),
    _with_sweep("term", "level", "beside", "effect", INTERVAL, "p", "Holm p"),
    optional=("p",),
    own_cells=_NAME_CELLS | _EFFECT,
    footnote=_baselines,
    method="An effect is how much more a level leads its baseline beside the other factor's level than beside that "
    f"factor's baseline. {_PAIRED}",
    **_OF_SWEEPS,
)._replace(empty="No sweep has two factors with scores in all their combinations.")


def _sign(reading: Reading) -> int:
    return -1 if reading.standings().measure.lower_is_better else 1


def _strategies(reading: Reading) -> list[Strategy]:
    game, standings = reading.once(Game.of), reading.standings()
    return game.strategies(standings.measure.name, standings.unit, _sign(reading))


def _payoffs(reading: Reading) -> list[Payoffs]:
    """In the leaderboard's order."""
    game, standings = reading.once(Game.of), reading.standings()
    place = {line.agent: game.agents.index(line.agent) for line in standings.leaderboard()}
    means = (_sign(reading) * game.payoffs).tolist()
    return [
        Payoffs(
            agent,
            {other: means[row][place[other]] for other in place},
            standings.measure.name,
            standings.unit,
        )
        for agent, row in place.items()
    ]


def _numbered(lines: Sequence[Payoffs]) -> dict[str, Cell]:
    """Names are too wide to head the columns, so each agent has a number."""
    numbers = {line.agent: str(place + 1) for place, line in enumerate(lines)}

    def against(other: str) -> Cell:
        return lambda line: number(line.against[other], unit_of_measure(line))

    return {"#": lambda line: numbers[line.agent]} | {
        title: against(other) for other, title in numbers.items()
    }


def _best_replies(lines: Sequence[Payoffs], reading: Reading) -> set[tuple[str, int]]:
    columns = [[_sign(reading) * line.against[other.agent] for line in lines] for other in lines]
    return {
        (str(place + 1), row)
        for place, column in enumerate(columns)
        for row, mean in enumerate(column)
        if mean == max(column)
    }


def _about_game(reading: Reading) -> list[str]:
    game, notes = reading.once(Game.of), _about_memory(reading)
    played = int((~np.isnan(reading.standings().scenario_means())).any(axis=1).sum())
    if len(game.scores) < played:
        notes.append(
            f"Only {len(game.scores):,} of the {played:,} scenarios have a score for every pair, and count."
        )
    return notes


def _about_equilibria(reading: Reading) -> list[str]:
    game, notes = reading.once(Game.of), _about_game(reading)
    if (count := len(game.equilibria)) > 1:
        notes.append(
            f"There are {'at least ' * game.may_have_more}{count} symmetric equilibria. "
            "The table is that of the first, which pays most."
        )
        reached = game.reached()
        for place, mixture in enumerate(game.equilibria):
            weights = sorted(zip(mixture.tolist(), game.agents, strict=True), key=lambda pair: -pair[0])
            shown = ", ".join(f"{agent} {weight:.3f}" for weight, agent in weights if weight >= VISIBLE)
            notes.append(
                f"  {shown}; paying {number(_sign(reading) * mixture @ game.payoffs @ mixture)}"
                + ". The replicator dynamics end here" * (place == reached)
            )
    return notes


PAYOFFS = Table(
    Payoffs,
    _payoffs,
    lambda lines: ("#", "agent", *(str(place + 1) for place in range(len(lines)))),
    names=("#",),
    own_cells=_numbered,
    notes=_about_game,
    method="Each row's mean against the agent with each column's number.",
    best=_best_replies,
)
EQUILIBRIUM = Table(
    Strategy,
    lambda reading: reading.once(_strategies),
    ("agent", "weight", f"{INTERVAL} ", "regret", INTERVAL, "in play", MEASURE),
    optional=(MEASURE, "in play", f"{INTERVAL} "),
    own_cells={
        "weight": lambda line: number(line.weight),
        # The space keeps the titles of the two intervals apart.
        f"{INTERVAL} ": lambda line: span(line.weight_low, line.weight_high),
        "regret": lambda line: number(line.regret, unit_of_measure(line)),
        INTERVAL: lambda line: span(line.regret_low, line.regret_high, unit_of_measure(line)),
        "in play": lambda line: "-" if line.in_play is None else f"{line.in_play:.0%}",
    },
    notes=_about_equilibria,
    method="The symmetric equilibrium that pays most. Regret is how much less than it an agent gets against it. "
    f"Each {INTERVAL} is from {RESAMPLES} resamples of the scenarios.",
    best=lambda lines, _: {("weight", row) for row, line in enumerate(lines) if line.weight},
    then=(("Each agent's mean against the agent with each number:", PAYOFFS),),
)
