"""One negotiation on a team's page: how it ended, how its score came about, a chart, and the moves."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from negobus.rules.negotiation import positions
from negobus.wording import counted
from negobus_schemas.play import Asked, Moved, Noted
from negobus_services.analysis.figures.web_chart import Axis, Series, chart
from negobus_services.analysis.formats.markup import Child, name_tag, node, table
from negobus_services.analysis.traces.moves import is_proposal, last_offer, protocol_of, vote_of
from negobus_services.analysis.wording import number, value_text
from negobus_services.contest.marks import Played
from negobus_services.runs.rows import known
from negobus_services.runs.store import Store

MOST_MOVES = 400
MOST_POINTS = 1_000
"""The chart shows at most this many of one seat's offers, evenly spaced."""

_OTHERS_COLOURS = 7
"""base.css has eight colours for seats. The team gets the first, and the other seats share the rest."""


class Replay:
    """`names` has a name for each of the run's entrants. Of the other seats it shows only their moves."""

    def __init__(self, store: Store, played: Played, names: Sequence[str]) -> None:
        self._played, self._seat = played, played.seat
        self._row, self._events = store.row(played.id), store.trace(played.id).events
        self._moves = [event for event in self._events if isinstance(event, Moved)]
        planned, scenario = store.plan[played.id], store.scenarios[played.scenario]
        self._protocol, self._last_offer = protocol_of(planned), last_offer(planned, self._moves)
        self._profile = scenario.profiles[positions(planned.seats)[played.seat]]
        self._utility, self._unit = store.plan.utilities(planned)[played.seat], scenario.unit
        self._reservation = known(self._row.reservation)[played.seat]
        self._issues = [issue.name for issue in scenario.issues]
        self._names = [names[entrant] for entrant in store.plan.entrants_of(played.id)]
        if len(self._names) > 2:  # one agent may fill several seats
            roles = zip(self._names, self._row.profiles, strict=True)
            self._names = [f"{name} as {profile}" for name, profile in roles]
        self._names[self._seat] = "you"

    def parts(self) -> Iterator[Element]:
        row, turns = self._row, self._protocol.terms.turns
        limit = f", with a limit of {counted(turns, 'turn')}," if turns else ""
        yield node(
            "p",
            f"You were {row.profiles[self._seat]}, with a reservation value of {self._amount(self._reservation)}. "
            f"After {counted(row.steps, 'step')}{limit} it ended with {self._ending()}.",
        )
        yield node("p", " ".join([*self._pay_off(), *self._score()]))
        if self._moves:
            yield self._chart()
            yield self._legend()
            yield self._listed()

    def _ending(self) -> str:
        if (fault := self._row.fault) is not None and self._row.ending == "fault":
            own = fault.seat == self._seat
            return f"your fault ({fault.reason})" if own else f"a fault by {self._names[fault.seat]}"
        if self._row.ending == "walk_away" and self._moves:
            return f"{self._names[self._moves[-1].seat]} walking away"
        if self._row.agreement is None:
            return "no deal at the deadline"
        against = " and ".join(self._names[seat] for seat in self._last_offer.objectors)
        return f"a deal, though {against} voted no" if against else "a deal"

    def _amount(self, payoff: float) -> str:
        return number(payoff, self._unit)

    def _worth(self) -> float:
        """What the deal, or having none, is worth to the team before any discount and fees."""
        agreement = self._row.agreement
        return self._reservation if agreement is None else self._utility(tuple(agreement.values()))

    def _pay_off(self) -> Iterator[str]:
        paid = known(self._row.utilities)[self._seat]
        fees = sum(
            event.fee for event in self._events if isinstance(event, Asked) and event.seat == self._seat
        )
        what = "Having no deal" if self._row.agreement is None else "The deal"
        is_discounted = self._amount(paid + fees) != self._amount(self._worth())
        if not is_discounted and not fees:
            yield f"{what} paid you {self._amount(paid)}."
            return
        yield f"{what} was worth {self._amount(self._worth())} to you."
        if is_discounted:
            causes = ["as time passes"] if self._profile.discount != 1 else []
            causes += ["with each offer"] if self._profile.offer_discount else []
            left = self._amount(paid + fees)
            yield f"Your pay-offs are discounted {' and '.join(causes)}, which by then left {left}."
        if fees:
            yield f"Your questions cost {self._amount(fees)}, which left {self._amount(paid)}."

    def _score(self) -> Iterator[str]:
        advantage = known(self._row.advantages)[self._seat]
        yield (
            f"On a scale from 0 at your reservation value to 1 at your best outcome, "
            f"which is worth {self._amount(self._utility.maximum)}, that scores {number(advantage)}."
        )
        if self._row.scores is not None:
            yield f"Your model of the opponent adds {number(self._played.score - advantage)}."

    def _colour(self, seat: int) -> str:
        return "seat0" if seat == self._seat else f"seat{1 + (seat - (seat > self._seat)) % _OTHERS_COLOURS}"

    def _who(self, seat: int) -> Element:
        return node(f"b.who.{self._colour(seat)}", name_tag(self._names[seat]))

    def _chart(self) -> Element:
        last = self._moves[-1].step
        series = [Series([0, max(last, 1)], [self._reservation] * 2, "dashed", "muted")]
        for seat in range(len(self._names)):
            offers = [move for move in self._moves if move.seat == seat and is_proposal(self._protocol, move)]
            if shown := offers[: -1 : 1 + len(offers) // MOST_POINTS] + offers[-1:]:
                worths = [self._utility(move.outcome or ()) for move in shown]
                series.append(Series([move.step for move in shown], worths, "line", self._colour(seat)))
        if self._row.agreement is not None:
            series.append(Series([last], [self._worth()], "deal", "ink"))
        summary = "The worth of each offer to you. The table below lists them."
        worth = (
            Axis(f"worth to you, in {self._unit}") if self._unit else Axis("worth to you", includes=[0, 1])
        )
        return chart(summary, series, Axis("step", whole=True), worth, 130)

    def _legend(self) -> Element:
        seats = sorted(range(len(self._names)), key=lambda seat: seat != self._seat)
        names = [part for seat in seats for part in (", ", self._who(seat))][1:]
        names[-2] = " and "
        dot = "" if self._row.agreement is None else ", and the large dot is the deal"
        rest = f", by their worth to you before any discount. The dashed line is your reservation value{dot}."
        return node("p.note", "Offers from ", *names, rest)

    def _listed(self) -> Element:
        moves, half = self._moves, MOST_MOVES // 2
        notes = {e.step: e.notes for e in self._events if isinstance(e, Noted) and e.seat == self._seat}

        def line(move: Moved) -> list[Child]:
            said = [f"{name}: {value}" for name, value in zip(self._issues, move.outcome or (), strict=False)]
            said += [f'"{move.text}"'] if move.action == "say" and move.text else []
            noted = notes.get(move.step, {}) if move.seat == self._seat else {}
            said += [f"your note {name}: {value_text(value)}" for name, value in noted.items()]
            vote = vote_of(self._protocol, move)
            worth = self._amount(self._utility(move.outcome)) if move.outcome else ""
            return [
                str(move.step),
                self._who(move.seat),
                f"vote {vote}" if vote else move.action.replace("_", " "),
                worth,
                "; ".join(said),
            ]

        shown = moves if len(moves) <= MOST_MOVES else moves[:half] + moves[-half:]
        title = f"All {len(moves):,} moves" if shown is moves else f"The first and the last {half} moves"
        columns = ["Step.number", "Who.agent", "Move", "Worth to you.number", "Outcome.wrap.reason"]
        return node("details.moves", node("summary", title), table(columns, map(line, shown)))
