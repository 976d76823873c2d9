"""An assessment's negotiations as read from its run, each from the side of whoever met the panel."""

from collections import defaultdict
from typing import NamedTuple

from negobus_schemas.play import Action, Moved
from negobus_services.analysis.behaviour.conduct import Conduct, conduct
from negobus_services.analysis.behaviour.summary import Played
from negobus_services.assessment.panel import PANEL, Panellist
from negobus_services.runs.store import Store
from negobus_services.runs.usage import Usage


class Game(NamedTuple):
    """`case` is a position among the run's scenarios. `actions` are the player's own, one for each step."""

    case: int
    opponent: Panellist
    conduct: Conduct
    actions: tuple[Action, ...]
    advantage: float
    is_efficient: bool
    """It ended in a deal that could not be made better for one side without being made worse for the other."""
    fault: str | None
    usage: Usage | None

    @property
    def played(self) -> Played:
        return Played(0, self.case, self.conduct, self.usage)

    @property
    def accepted_in(self) -> int | None:
        """The step in which the player accepted an offer, if it did."""
        return len(self.actions) - 1 if self.actions[-1:] == ("accept",) else None


def games_in(store: Store) -> dict[str, list[Game]]:
    """Each player's games, by its title."""
    plan, games = store.plan, defaultdict(list)
    panel = {member.entrant.title: member for member in PANEL}
    for row in store.rows():
        titles = [plan.settings.entrants[entrant].title for entrant in plan.entrants_of(row.id)]
        seat, trace = int(titles[0] in panel), store.trace(row.id)
        own, other = conduct(plan, row, trace, seat), conduct(plan, row, trace, 1 - seat)
        advantage = row.advantages[seat]
        assert own is not None and other is not None and advantage is not None
        games[titles[seat]].append(
            Game(
                case=plan.scenario_of(row.id),
                opponent=panel[titles[1 - seat]],
                conduct=own,
                actions=tuple(e.action for e in trace.events if isinstance(e, Moved) and e.seat == seat),
                advantage=advantage,
                is_efficient=own.deal and own.better_deal is None and other.better_deal is None,
                fault=row.fault.reason if row.fault and own.faulted else None,
                usage=row.llm_usage[seat] if row.llm_usage else None,
            )
        )
    return games
