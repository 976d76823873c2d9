"""The referee's dealings with agents: starts, turns, questions and endings."""

from collections.abc import Callable
from typing import Any

from negobus.log import get_logger
from negobus.rules import views
from negobus.rules.negotiation import NotAllowed
from negobus.transport import starts
from negobus.transport.bus import Bus, TooLarge
from negobus.transport.payloads import Malformed
from negobus_schemas.limits import ENDING_WAIT, MAX_REASON
from negobus_schemas.play import Dismissed, Estimated, Event
from negobus_schemas.seat import Answer, Ask, Done, Failed, Lost, Move, Ready, Rejected
from negobus_schemas.topics import Peer
from negobus_services.referee.journal import Closed, Ended, Happened, Journal
from negobus_services.referee.negotiation import FIRST_RESEND, Table
from negobus_services.referee.outages import Outages
from negobus_services.referee.timeouts import SLACK, Attendance
from negobus_services.referee.watchers import Gallery

log = get_logger(__name__)

REJECTIONS_KEPT = 100
"""Rejections in one trace. The sender is still told of later ones."""


class Floor:
    """The open tables. Nothing here awaits, so the journal is committed before anything is published."""

    def __init__(self, bus: Bus, journal: Journal, on_close: Callable[[Table], None]) -> None:
        self.tables: dict[str, Table] = {}
        self.gallery = Gallery(bus, self.tables)
        self._bus, self._journal, self._on_close = bus, journal, on_close
        self._agents: dict[Peer, Attendance] = {}
        self._outages = Outages(bus)

    def open(self, table: Table, now: float) -> None:
        self.tables[table.id] = table
        for peer in table.agents:
            agent = self._agents.get(peer) or Attendance(peer, now, peer in self._bus.peers)
            self._agents[peer] = agent
            agent.seats += 1
            agent.peak = max(agent.peak, agent.seats)
        self._prompt(table, now)

    def hear(self, sender: Peer, messages: list[Any], now: float) -> None:
        if (agent := self._agents.get(sender)) is not None:
            agent.heard, agent.left = now, None
        tables, name = self.tables, sender.name
        for message in messages:
            table = tables.get(message.id)
            if table is None or (seat := table.seats.get(name)) is None:
                self._hear_stray(sender, message, message.id)
                continue
            try:
                if type(message) is Move:
                    self._move(table, seat, message, now)
                else:
                    self._other(table, seat, message, now)
            except NotAllowed as refusal:
                self._reject(table, seat, str(refusal), now)

    def arrived(self, peer: Peer, now: float) -> None:
        """An agent or a requester has connected, and may have missed what was sent to it."""
        if (agent := self._agents.get(peer)) is not None:
            agent.heard, agent.left = now, None
        for table in self.tables.values():
            if peer in table.agents or peer == table.requester:
                table.resend_at = now

    def left(self, peer: Peer, now: float) -> None:
        if (agent := self._agents.get(peer)) is not None and agent.left is None:
            agent.left = now

    def reconnected(self, now: float) -> None:
        for peer in self._agents:
            self.left(peer, now)  # until its hello comes again
        for table in self.tables.values():
            table.resend_at = now

    def tick(self, now: float) -> None:
        self._outages.pause(self.tables.values(), now)
        lately = now - SLACK  # nothing is overdue or sent again sooner, so most tables need no look
        for table in [t for t in self.tables.values() if t.since < lately or t.resend_at <= now or t.timed]:
            if table.game.ending is None:
                self._check_time(table, now)
            elif not table.reported and now - table.since > ENDING_WAIT:
                self._report(table, now)
            elif table.stored and now - table.since > table.assign.grace:
                self._close(table)
                continue
            if now >= table.resend_at:
                self._prompt(table, now)
                if table.reported and not table.stored:
                    self._report(table, now)
                table.back_off(now)

    def finish(self, table: Table, now: float) -> None:
        """Journal and announce the ending that the rules have just reached."""
        ending = table.game.ending
        assert ending is not None
        self._journal.pending.append(Ended(table.id, ending, table.silent))
        table.since, table.resend_at = now, now + FIRST_RESEND
        self._prompt(table, now)
        self.gallery.ended(table)
        if ending.fault is not None:
            log.warning("fault", negotiation=table.id, seat=ending.fault.seat, reason=ending.fault.reason)
        if table.silent is not None:
            self._report(table, now)

    def acknowledge(self, table: Table) -> None:
        table.stored = True
        if all(table.told):
            self._close(table)

    def _move(self, table: Table, seat: int, move: Move, now: float) -> None:
        game, at = table.game, table.at(now)
        think = round(max(0.0, now - table.since), 6) if move.think is None else move.think
        event = game.move(seat, move.turn, move.action, move.outcome, at, think)
        if event is not None:
            if move.estimate is not None:
                self._record(table, Estimated(event.step, seat, *move.estimate, at))
            table.trace.append(event)
            self._journal.pending.append(Happened(table.id, event))
        if game.ending is not None:
            self.finish(table, now)
        elif table.assign.pace:  # the turn goes out, and its budget begins, when a resend falls due
            table.since = table.resend_at = now + table.assign.pace
        else:
            table.since, table.resend_at = now, now + FIRST_RESEND
            self._bus.send(table.agents[1 - seat], views.turn(table.id, game, at))

    def _other(self, table: Table, seat: int, message: object, now: float) -> None:
        game = table.game
        match message:
            case Malformed():
                raise NotAllowed(message.reason)
            case Done() if game.ending is not None:
                table.told[seat] = True
                if all(table.told) and table.stored:
                    self._close(table)
                elif all(table.told) and not table.reported:
                    self._report(table, now)
            case Done():
                raise NotAllowed("`done` answers `end`, and the negotiation has not ended")
            case _ if game.ending is not None:
                pass  # it crossed the ending on the wire
            case Ready() if not game.started:
                game.get_ready(seat)
                if game.started:
                    table.began = table.since = now
                    table.resend_at = now + FIRST_RESEND
                    self._prompt(table, now)
            case Ready() if seat == game.turn % 2:
                self._prompt(table, now)
            case Lost():
                self._send_start(table, seat, now)
            case Failed():
                game.fault(seat, message.reason, table.at(now))
                self.finish(table, now)
            case Ask():
                self._answer(table, seat, message, now)

    def _answer(self, table: Table, seat: int, ask: Ask, now: float) -> None:
        answered = len(table.game.answers[seat])
        event = table.game.ask(seat, ask.outcome, table.at(now))
        if event is None:
            self.finish(table, now)
            return
        if len(table.game.answers[seat]) > answered:
            self._record(table, event)
        self._bus.send(table.agents[seat], Answer(table.id, event.outcome, event.rank, event.fee))

    def _hear_stray(self, sender: Peer, message: object, id: str | None) -> None:
        if isinstance(message, Malformed):
            reason = message.reason[:MAX_REASON]
            self._bus.send(sender, Rejected(reason, id and id[:100]))
            waiting = [t for t in self.tables.values() if t.game.ending is None and sender in t.agents]
            if len(waiting) == 1:  # then it is clear whose trace the garbage belongs in
                self._dismiss(waiting[0], waiting[0].agents.index(sender), reason, self._agents[sender].heard)
        elif not isinstance(message, Done) and id is not None:
            reason = f"you have no seat in an open negotiation {id[:100]!r}: it has ended, or the id is wrong"
            self._bus.send(sender, Rejected(reason, id[:100]))

    def _reject(self, table: Table, seat: int, reason: str, now: float) -> None:
        self._bus.send(table.agents[seat], Rejected(reason[:MAX_REASON], table.id))
        self._dismiss(table, seat, reason[:MAX_REASON], now)

    def _dismiss(self, table: Table, seat: int, reason: str, now: float) -> None:
        if table.game.ending is None and table.rejections < REJECTIONS_KEPT:
            table.rejections += 1
            self._record(table, Dismissed(table.game.turn // 2, seat, reason, table.at(now)))

    def _record(self, table: Table, event: Event) -> None:
        table.trace.append(event)
        self._journal.pending.append(Happened(table.id, event))

    def _check_time(self, table: Table, now: float) -> None:
        game, at = table.game, table.at(now)
        if game.expire(at):
            self.finish(table, now)
            return
        for seat in table.awaited():
            reason = self._agents[table.agents[seat]].overdue(table, seat, now)
            if reason is not None and not self._outages.may_explain(table, seat, now):
                table.silent = seat
                if table.assign.seats[seat].shared:
                    game.abort(at)
                else:
                    game.fault(seat, reason, at)
                self.finish(table, now)
                return

    def _prompt(self, table: Table, now: float) -> None:
        """Send each awaited seat the message that it has to answer."""
        game = table.game
        for seat in table.awaited():
            if game.ending is not None:
                self._bus.send(table.agents[seat], views.end(table.id, game.terms, game.ending, seat))
            elif game.started:
                self._bus.send(table.agents[seat], views.turn(table.id, game, table.at(now)))
            else:
                self._send_start(table, seat, now)

    def _send_start(self, table: Table, seat: int, now: float) -> None:
        try:
            start = views.start(table.id, table.game, table.assign.seats, seat, table.trace)
            self._bus.send(table.agents[seat], starts.pack(start))
        except TooLarge as error:
            log.error("cannot send the start", negotiation=table.id, reason=str(error))
            table.game.abort(table.at(now))
            self.finish(table, now)

    def _report(self, table: Table, now: float) -> None:
        table.reported = True
        table.back_off(now)
        for message in table.report():
            self._bus.send(table.requester, message)

    def _close(self, table: Table) -> None:
        del self.tables[table.id]
        self._journal.pending.append(Closed(table.id))
        for peer in table.agents:
            self._agents[peer].seats -= 1
            if not self._agents[peer].seats:
                del self._agents[peer]
        self._on_close(table)
