"""An assessment in plain words, for the terminal and the page."""

from collections.abc import Sequence

from msgspec.structs import asdict

from negobus_services.analysis.tables.behaviour import money, percentage
from negobus_services.analysis.wording import number, span
from negobus_services.assessment.assessment import Assessment
from negobus_services.assessment.scores import Lead
from negobus_services.assessment.tokens import Forecast
from negobus_services.language.entrants import cost_of
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.usage import Usage

NO_WEAKNESS = "No weakness was found."
LOSSES = {
    "given_away": "went to the opponent, as some must for a deal",
    "wasted": "was wasted in deals that could have been better for it at no cost to the opponent",
    "no_deal": "was lost in games that ended without a deal",
    "at_a_loss": "was lost in deals that paid it less than no deal",
}


def where_value_goes(assessed: Assessment, yardsticks: Sequence[Assessment]) -> str:
    """Its share beside the yardsticks', and the loss in which it is furthest behind the best of them."""
    best = max(yardsticks, key=lambda other: other.surplus.kept)
    own, theirs = asdict(assessed.surplus), asdict(best.surplus)
    net = (
        f", or {assessed.behaviour.surplus_share:z.0%} once its losses are taken off"
        if own["at_a_loss"]
        else ""
    )
    kept = (
        f"{assessed.agent} kept {percentage(own['kept'])} of the surplus that it could have had{net}. "
        f"On the same games {best.agent}, the best of the agents set beside it, kept {percentage(theirs['kept'])}."
    )
    is_behind = own["kept"] < theirs["kept"]
    largest = max(LOSSES, key=lambda loss: own[loss] - is_behind * theirs[loss])
    return (
        f"{kept} The {'largest difference' if is_behind else 'largest loss'} is that {percentage(own[largest])} "
        f"{LOSSES[largest]}. For {best.agent} that was {percentage(theirs[largest])}."
    )


def weaknesses(assessed: Assessment) -> list[str]:
    lines = [
        f"{finding.title}{', possibly' * (finding.verdict == 'possible')}. {finding.evidence}"
        for finding in assessed.findings
        if finding.was_seen
    ]
    return lines or [NO_WEAKNESS]


def comparison(first: Assessment, second: Assessment) -> str:
    """Which agent is ahead. It goes by advantage, which also counts the losses in cases that have no surplus."""
    assert second.lead is not None and second.noise is not None
    lead, noise = second.lead[0], second.noise[0]
    ahead, behind = (second, first) if lead.difference > 0 else (first, second)
    verdict = (
        f"{ahead.agent} is ahead of {behind.agent}."
        if lead.distinct
        else f"{first.agent} and {second.agent} cannot be told apart."
    )
    return (
        f"{verdict} The mean advantage of {second.agent} differs from that of {first.agent} by {gap(lead)}. "
        f"A second run of {first.agent} differs from its first by {gap(noise)}."
    )


def gap(lead: Lead) -> str:
    return f"{number(lead.difference)} ({span(lead.low, lead.high)})"


def likely_tokens(name: str, entrant: Entrant, forecast: Forecast) -> str:
    def rounded(usage: Usage) -> str:
        cost = cost_of(entrant, usage)
        return f"{float(f'{usage.tokens:.2g}'):,.0f} tokens" + (
            "" if cost is None else f" (cost {money(cost)})"
        )

    return (
        f"{name} is likely to use about {rounded(forecast.likely)}, "
        f"or {rounded(forecast.longest)} if it seldom agrees. Retries and hidden thoughts come on top."
    )
