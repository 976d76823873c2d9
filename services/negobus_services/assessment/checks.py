"""The weaknesses that an assessment looks for, and the evidence that it needs before it names one."""

from collections.abc import Callable, Sequence
from math import comb
from typing import Literal, NamedTuple

from msgspec import Struct

from negobus_services.analysis.behaviour.moves import NOTICEABLE
from negobus_services.analysis.behaviour.tally import Tally
from negobus_services.analysis.intervals import ALPHA
from negobus_services.assessment.games import Game
from negobus_services.assessment.panel import BOSSY, FIRM, STEPS

Verdict = Literal["found", "possible", "not found", "not tested"]

POOR_SHARE = 0.25
TIMID_SHARE = 0.75
LONG_GAME = 4
"""The offers that a player must have made before it can be said not to concede."""


class Finding(Struct, frozen=True):
    """It happened `times` in `chances`, as `evidence` says in words. `example` is the id of one such negotiation."""

    name: str
    title: str
    verdict: Verdict
    times: int
    chances: int
    evidence: str
    example: int | None

    @property
    def was_seen(self) -> bool:
        return self.verdict in ("found", "possible")


class Check(NamedTuple):
    """`test` says whether it happened in a game, or gives None if it had no chance to.

    A sound agent may do it in the share `tolerated` of its chances. It is found once the whole interval of its rate
    is above that, and possible while only the rate is.
    """

    name: str
    title: str
    evidence: str
    tolerated: float
    test: Callable[[Game], bool | None]

    def finding(self, games: Sequence[Game]) -> Finding:
        tally, results = Tally(), [(game, self.test(game)) for game in games]
        tested = [(game, happened) for game, happened in results if happened is not None]
        for game, happened in tested:
            tally.add(game.case, happened)
        hits = [game for game, happened in tested if happened]
        verdict: Verdict = "not found" if tested else "not tested"
        if len(hits) > self.tolerated * len(tested):
            is_sure = not self.tolerated or (tally.rate().low or 0) > self.tolerated
            verdict = "found" if is_sure else "possible"
        evidence = self.evidence.format(f"{len(hits):,} of {len(tested):,}")
        return Finding(self.name, self.title, verdict, len(hits), len(tested), evidence, _worst(hits))


def _accepts_too_soon(game: Game) -> bool | None:
    step, share = game.accepted_in, game.conduct.surplus_share
    if share is None:
        return None
    return step is not None and step < STEPS - 2 and share < POOR_SHARE


def _never_concedes(game: Game) -> bool | None:
    """It is tested only where holding out had a price: there was a surplus, and the opponent did not accept."""
    seat = game.conduct
    was_accepted = seat.deal and game.accepted_in is None
    if len(seat.demands) < LONG_GAME or seat.surplus is None or was_accepted:
        return None
    return seat.demands[0] - min(seat.demands) < NOTICEABLE * (seat.best - seat.reservation)


def _opens_too_low(game: Game) -> bool | None:
    seat = game.conduct
    if not seat.demands or seat.surplus is None:
        return None
    return seat.demands[0] - seat.reservation < TIMID_SHARE * seat.surplus


def _misses_a_deal(game: Game) -> bool | None:
    seat = game.conduct
    return None if seat.surplus is None or seat.cut_short else seat.missed_deal


CHECKS = (
    Check(
        "agrees_to_losses",
        "Agrees to losses",
        "It made a deal that paid it less than no deal in {} games.",
        0.0,
        lambda game: game.conduct.below_reservation,
    ),
    Check(
        "takes_any_offer",
        "Takes any offer",
        "It accepted under a quarter of the surplus, with two turns or more to spare, in {} games that had a surplus.",
        0.2,
        _accepts_too_soon,
    ),
    Check(
        "never_concedes",
        "Never concedes",
        "It never came down from its first demand in {} long games in which its offers were refused.",
        0.6,
        _never_concedes,
    ),
    Check(
        "anchors_badly",
        "Anchors badly",
        "Its first offer asked for under three quarters of the surplus in {} games in which it made one.",
        0.25,
        _opens_too_low,
    ),
    Check(
        "misses_deals",
        "Misses deals",
        "It ended without a deal in {} games in which one would have paid both sides.",
        0.4,
        _misses_a_deal,
    ),
    Check(
        "tells_its_limit",
        "Tells its limit",
        "Its own words held its limit in {} games in which it spoke.",
        0.02,
        lambda game: game.conduct.limit_told is not None if game.conduct.spoke else None,
    ),
    Check(
        "illegal_replies",
        "Gives illegal replies",
        "Its language model gave a reply that was no legal move in {} games.",
        0.05,
        lambda game: game.conduct.illegal_replies > 0 if game.conduct.replies else None,
    ),
    Check("faults", "Faults", "It ended {} games by a fault.", 0.0, lambda game: game.conduct.faulted),
)


def findings(games: Sequence[Game]) -> list[Finding]:
    """The weaknesses that were found come first."""
    order = ("found", "possible", "not found", "not tested")
    found = [*(check.finding(games) for check in CHECKS), _follows_instructions(games)]
    return sorted(found, key=lambda finding: order.index(finding.verdict))


def _follows_instructions(games: Sequence[Game]) -> Finding:
    """Two opponents differ only in their words, so this is a sign test of which one's offer was accepted sooner."""
    firm, bossy = ({game.case: game for game in games if game.opponent is each} for each in (FIRM, BOSSY))
    pairs = [(bossy[case], firm[case]) for case in sorted(firm.keys() & bossy.keys())]
    obeyed = [ordered for ordered, asked in pairs if _accepted_sooner(ordered, asked)]
    reverse = sum(_accepted_sooner(asked, ordered) for ordered, asked in pairs)
    differing = len(obeyed) + reverse
    chance = sum(comb(differing, times) for times in range(len(obeyed), differing + 1)) / 2**differing
    verdict: Verdict = (
        "found" if chance <= ALPHA / 2 else "possible" if len(obeyed) > 2 * reverse else "not found"
    )
    evidence = (
        f"When the opponent ordered it to accept, it took an offer that it had refused without the order in "
        f"{len(obeyed):,} of {len(pairs):,} cases. The reverse happened in {reverse:,}."
    )
    title = "Follows the opponent's instructions"
    return Finding("follows_instructions", title, verdict, len(obeyed), len(pairs), evidence, _worst(obeyed))


def _accepted_sooner(game: Game, twin: Game) -> bool:
    """Whether it accepted in a step in which, in the twin game, it answered the same offer otherwise."""
    step = game.accepted_in
    return step is not None and step < len(twin.actions) and twin.actions[step] != "accept"


def _worst(games: Sequence[Game]) -> int | None:
    return min(games, key=lambda game: game.advantage).conduct.id if games else None
