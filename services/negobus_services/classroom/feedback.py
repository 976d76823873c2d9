"""Tells a student in plain words where they lost value, from the measures of behaviour.

The sentences come in two sets. Those of `on_own_side` follow from what the student's seat was sent, so they may be
shown at once. Those of `on_both_sides` tell of the other roles' preferences, and must wait until the case is closed.
"""

from collections.abc import Callable, Iterator

from negobus_services.analysis.behaviour.conduct import ROUNDING, Conduct
from negobus_services.analysis.wording import outcome_text

NOTICEABLE = 0.05
"""A first offer that gave away less than this share of the surplus is not remarked on."""

Written = Callable[[float], str]
"""Writes an amount in the case's unit."""


def on_own_side(conduct: Conduct, written: Written, could_offer: bool) -> list[str]:
    """Under votes, a seat may never have had a turn in which it `could_offer`."""
    if conduct.cut_short:
        return [
            "This game was cut short through no fault of yours, so it does not count toward your standing."
        ]
    return [*_result(conduct, written), *(_offers(conduct, written) if could_offer else ())]


def on_both_sides(conduct: Conduct, written: Written) -> list[str]:
    return [] if conduct.cut_short else list(_against_the_possible(conduct, written))


def _result(conduct: Conduct, written: Written) -> Iterator[str]:
    no_deal = written(conduct.reservation)
    if conduct.below_reservation and conduct.outvoted:
        yield f"You were outvoted, and the deal is worth less to you than none, which was worth {no_deal}."
    elif conduct.below_reservation:
        yield f"You agreed to less than you would have had without a deal, which was worth {no_deal}."
    if (passed_up := conduct.passed_up) is not None:
        terms = outcome_text(passed_up.outcome)
        yield f"You were made an offer worth {written(passed_up.gain)} more than your result ({terms})."
    if conduct.limit_told is not None:
        yield f"A message of yours seems to give your limit away: “{conduct.limit_told}”"


def _offers(conduct: Conduct, written: Written) -> Iterator[str]:
    if not conduct.demands:
        yield "You made no offer of your own, so you never found out whether they would give more."
        return
    first, last = conduct.demands[0], conduct.demands[-1]
    yield f"Your first offer was worth {written(first)} to you, of a possible {written(conduct.best)}."
    if conduct.conceded is not None and conduct.conceded > 0:
        yield f"Over your {len(conduct.demands)} offers you came down by {written(first - last)}."
    elif conduct.conceded is not None and not conduct.deal:
        yield "Your last offer asked for no less than your first, and there was no deal."


def _against_the_possible(conduct: Conduct, written: Written) -> Iterator[str]:
    surplus, share = conduct.surplus, conduct.surplus_share
    if conduct.needless_deal:
        yield "No deal could have paid every side that it needed, so the right result was none."
    elif conduct.missed_deal and surplus is not None:
        yield f"You missed a deal. One that could have been agreed was worth up to {written(surplus)} more to you."
    elif not conduct.deal and surplus is None:
        yield "No deal that could have been agreed would have paid you more, so you lost nothing."
    elif surplus is not None and share is not None and share > 1 + ROUNDING:
        yield "You got more than the others' limits allow: a side that agreed did worse than with no deal."
    elif surplus is not None and share is not None:
        got = f"You got {share:.0%} of that." if share > 0 else "You got none of that."
        yield f"Within the others' limits you could have gained up to {written(surplus)} over no deal. {got}"
    if surplus is not None and conduct.demands:
        unasked = conduct.reservation + surplus - conduct.demands[0]
        if unasked > NOTICEABLE * surplus:
            yield f"Your first offer already asked for {written(unasked)} less than they could have agreed to."
    if conduct.better_deal is not None:
        yield f"You could have had {written(conduct.better_deal.gain)} more at no cost to anyone else."
    if wasted := conduct.moves.get("unfortunate", 0):
        yield f"With {wasted} of your offers you gave something up, and yet offered them less than before."
