"""One team's feedback as a web page with no script, that needs no other file.

Of other entrants it shows only their names and the moves that they made against this one, and it shows no seed.
It is built as a tree, so names and logs can only ever be text.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from negobus_schemas.rule_sets import RULE_SETS
from negobus_services.analysis.faults import cause
from negobus_services.analysis.formats.markup import Child, card, document, name_tag, node, table
from negobus_services.analysis.wording import INTERVAL, number, span
from negobus_services.contest.marks import Mark, Marks, Played, mean_score
from negobus_services.contest.public_names import public_names
from negobus_services.contest.replays import Replay
from negobus_services.contest.tracebacks import Finding, Tracebacks
from negobus_services.runs.store import Store
from negobus_services.runs.submitted import FORFEIT

REPLAYS = 3
MOST_CAUSES = 10
LOG_START, LOG_END = 5_000, 30_000
"""Characters of a long log that are shown."""

_OPPONENT_MODEL_NOTE = (
    "You and your opponent then share one more point, by how well each modelled the other's utility. "
)


class FeedbackPage:
    def __init__(self, store: Store, marks: Marks, team: int, log: str) -> None:
        self._store, self._marks, self._team, self._log = store, marks, team, log
        self._counted = marks.counted(team)
        self._names = public_names(store.settings.entrants)
        self._tracebacks = Tracebacks(log)

    def render(self, mark: Mark) -> str:
        scenarios = self._store.scenarios
        log = (
            node("pre", _shortened(self._log)) if self._log else node("p.note", "Your agent printed nothing.")
        )
        return document(
            f"{mark.agent} · feedback",
            Path(__file__).with_name("feedback.css").read_text(encoding="utf-8"),
            node("h1", name_tag(mark.agent)),
            node("section.card", *self._summary(mark), id="mark"),
            self._faults(mark),
            _findings(
                "stops", "Where your agent stopped", "the innermost call first", self._tracebacks.stops()
            ),
            _findings(
                "errors",
                "Errors that were no fault",
                "they ended no negotiation, but a model or a memory that fails is lost",
                self._tracebacks.without_fault(),
            ),
            self._scores("opponent", self._opponents),
            self._scores("scenario", lambda played: scenarios[played.scenario].name),
            self._worst(),
            card("log", "Your log", "", log),
        )

    def _summary(self, mark: Mark) -> Iterator[Element]:
        rank = f"Rank {mark.rank} of {len(self._marks.teams)}"
        if mark.mark is None:
            yield node("p.headline", f"{rank}, with no mark.")
            yield node(
                "p.problem", "Your agent forfeited: " if mark.status == "forfeited" else None, mark.reason
            )
            return
        yield node("p.headline", f"{rank}, with a mark of {number(mark.mark)}.")
        if mark.low is not None:
            yield node("p", f"Its {INTERVAL} is {span(mark.low, mark.high)}.")
        if mark.too_close_to:
            close = ", ".join(self._names[self._marks.titles.index(title)] for title in mark.too_close_to)
            yield node("p", f"Your mark cannot be told apart from that of {close}: the order may be chance.")
        yield node("p", f"You reached a deal in {mark.deals:,} of {mark.negotiations:,} negotiations.")
        yield node(
            "p.note",
            "A negotiation's score is 0 at your reservation value, and 1 at your best outcome. ",
            _OPPONENT_MODEL_NOTE if RULE_SETS[self._store.settings.play.rules].scores_models else None,
            f"The mark is the mean of your mean score in each {self._marks.standings.observation}. "
            "A fault scores as walking away does. Negotiations against teams that forfeited do not count.",
        )

    def _opponents(self, played: Played) -> str:
        return ", ".join(sorted(self._names[opponent] for opponent in played.opponents))

    def _where(self, played: Played) -> str:
        return f"against {self._opponents(played)} in {self._store.scenarios[played.scenario].name}"

    def _scores(self, by: str, name_of: Callable[[Played], str]) -> Element | None:
        groups = defaultdict(list)
        for played in self._counted:
            groups[name_of(played)].append(played)
        rows: list[list[Child]] = [
            [
                name_tag(name),
                number(mean_score(group)),
                f"{sum(played.deal for played in group) / len(group):.0%}",
                f"{sum(played.fault is not None for played in group):,}",
                f"{len(group):,}",
            ]
            for name, group in sorted(groups.items(), key=lambda item: mean_score(item[1]) or 0.0)
        ]
        figures = [f"{title}.number" for title in ("Your score", "Deals", "Your faults", "Played")]
        grid = table([f"{by.title()}.name", *figures], rows)
        return card(f"by-{by}", f"By {by}", "worst first", grid) if rows else None

    def _faults(self, mark: Mark) -> Element | None:
        """The team's faults by cause. Those against teams that forfeited do not count, and are given apart."""
        groups = defaultdict(list)
        for played in self._marks.played[self._team]:
            if played.fault is not None and not played.fault.startswith(FORFEIT):
                groups[cause(played.fault)].append(played)
        if not groups:
            return None
        ranked, is_marked = sorted(groups.values(), key=len, reverse=True), mark.status != "forfeited"
        counted = set(self._counted if is_marked else self._marks.played[self._team])
        scope = f"the {mark.negotiations:,} negotiations that count" if is_marked else "your negotiations"
        parts = [node("p", f"You faulted in {mark.faults:,} of {scope}.")]
        for group in ranked[:MOST_CAUSES]:
            parts += self._cause([p for p in group if p in counted], [p for p in group if p not in counted])
        if len(ranked) > MOST_CAUSES:
            parts.append(
                node("p.note", f"These are the {MOST_CAUSES} most frequent of {len(ranked):,} causes.")
            )
        return card(
            "faults", "Your faults", "each ends a negotiation, which scores as one without a deal", *parts
        )

    def _cause(self, counted: list[Played], uncounted: list[Played]) -> Iterator[Element]:
        """Faults with one cause. `uncounted` are those against teams that forfeited."""
        said = [f"{_times(len(counted))}, first {self._where(counted[0])}."] if counted else []
        if uncounted:
            more = " more" if counted else ""
            said.append(f"{_times(len(uncounted))}{more} against teams that forfeited, which does not count.")
        group = counted + uncounted
        yield node("p.problem", node("b", group[0].fault), node("br"), " ".join(said))
        tracebacks = (
            self._tracebacks.of_fault(self._store.trace(played.id).wire_id) for played in group[:20]
        )
        if traceback := next(filter(None, tracebacks), None):
            yield node("pre", traceback)

    def _worst(self) -> Element | None:
        """Replays of the lowest scores. An opponent appears twice only if there are too few opponents."""
        ranked = sorted(self._counted, key=lambda played: (played.score, played.id))
        firsts = {self._opponents(played): played for played in reversed(ranked)}
        ranked.sort(key=lambda played: firsts[self._opponents(played)] is not played)
        parts: list[Child] = []
        for played in ranked[:REPLAYS]:
            parts.append(node("h3", f"Score {number(played.score)}, {self._where(played)}"))
            parts += Replay(self._store, played, self._names).parts()
        return card("worst", "Your worst negotiations", "", *parts) if parts else None


def _findings(id: str, title: str, note: str, findings: Sequence[Finding]) -> Element | None:
    parts: list[Child] = []
    for finding in findings[:MOST_CAUSES]:
        parts.append(node("p.problem", node("b", finding.title), node("br"), f"{_times(finding.times)}."))
        parts.append(node("pre", finding.text))
    return card(id, title, note, *parts) if parts else None


def _times(count: int) -> str:
    return "Once" if count == 1 else f"{count:,} times"


def _shortened(log: str) -> str:
    if len(log) <= LOG_START + LOG_END:
        return log
    return f"{log[:LOG_START]}\n\n[{len(log) - LOG_START - LOG_END:,} characters are left out]\n\n{log[-LOG_END:]}"
