"""Where a player's surplus went, and how two players differ on the same games."""

from collections.abc import Callable, Sequence
from statistics import fmean

from msgspec import Struct

from negobus_services.analysis.behaviour.conduct import Conduct
from negobus_services.analysis.behaviour.summary import Behaviour, Totals
from negobus_services.analysis.behaviour.tally import Tally
from negobus_services.assessment.games import Game


class Split(Struct, frozen=True):
    """Shares of the surplus, which add up to 1. A game without a deal, or with a loss, loses all of its surplus."""

    kept: float = 0.0
    given_away: float = 0.0
    wasted: float = 0.0
    """What it could have had too, at no cost to the opponent."""
    no_deal: float = 0.0
    at_a_loss: float = 0.0


class Lead(Struct, frozen=True):
    """A mean difference in a measure, paired by game, with its interval over cases."""

    measure: str
    difference: float
    low: float | None
    high: float | None
    distinct: bool


COMPARED: dict[str, Callable[[Game], float | None]] = {
    "advantage": lambda game: game.advantage,
    "surplus_share": lambda game: game.conduct.surplus_share,
    "below_reservation": lambda game: game.conduct.below_reservation,
}


def behaviour_in(games: Sequence[Game], agent: str) -> Behaviour:
    totals = Totals()
    for game in games:
        totals.add(game.played)
    return totals.line(agent)


def split_of(games: Sequence[Game]) -> Split:
    """The mean over the games that had a surplus."""
    splits = [split for game in games if (split := _split(game.conduct))]
    names = Split.__struct_fields__ if splits else ()
    return Split(*(fmean(getattr(split, name) for split in splits) for name in names))


def _split(seat: Conduct) -> Split | None:
    if seat.surplus is None or seat.surplus_share is None:
        return None
    if not seat.deal:
        return Split(no_deal=1.0)
    if seat.below_reservation:
        return Split(at_a_loss=1.0)
    kept = min(seat.surplus_share, 1.0)
    wasted = min(seat.better_deal.gain / seat.surplus, 1 - kept) if seat.better_deal else 0.0
    return Split(kept, 1 - kept - wasted, wasted)


def leads(games: Sequence[Game], others: Sequence[Game]) -> list[Lead]:
    """The lead of one player over another on the same games, in each measure that is compared."""
    twins, found = {(game.case, game.opponent): game for game in others}, []
    for measure, value_of in COMPARED.items():
        tally = Tally()
        for game in games:
            own, other = value_of(game), value_of(twins[game.case, game.opponent])
            if own is not None and other is not None:
                tally.add(game.case, own - other)
        lead = tally.mean()
        found.append(Lead(measure, lead.mean, lead.low, lead.high, lead.excludes_zero))
    return found
