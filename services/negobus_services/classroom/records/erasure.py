"""Erases one student from stored classes, so that no file in their folders says who they were or what they wrote.

Their games stay, under a name such as "erased student 1", because partners' results and everyone's standings rest on
them. The roll is changed last, so an erasure that was interrupted still finds the student when it is run again.
"""

import contextlib
import re
import shutil
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from negobus.errors import InputError
from negobus.rules.negotiation import FORFEITS
from negobus_schemas.play import Dismissed, Ending, Event, Moved, Noted, Prompted
from negobus_services.classroom.games import ENDED_BY_LECTURER, REFEREE
from negobus_services.classroom.questions import Answers, Sheet
from negobus_services.classroom.records.course import Person, open_course, people_in
from negobus_services.classroom.roll import Member, Roll, words_of
from negobus_services.referee.journal import Began, Ended, Journal, Record, Traced
from negobus_services.runs.classes import ERASED_PREFIX, is_erased
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.locking import Busy
from negobus_services.runs.plan import Plan
from negobus_services.runs.rows import Trace
from negobus_services.runs.store import Store, Writer

ERASED = "[erased]"
_UNACCENTED = {
    code: unicodedata.normalize("NFD", chr(code))[0] for code in (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))
}
"""For Latin letters. It keeps a text's length."""
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "ø": "oe", "å": "aa"})


class Erasure(NamedTuple):
    """Who was found, and their number of games in each folder that knew them."""

    person: Person
    games: dict[Path, int]


def erase(who: str, folders: Sequence[Path], dry_run: bool = False) -> Erasure:
    """`who` is a student's id or name. Every class must be stopped, and none is changed unless all are."""
    with open_course(folders) as classes:
        people = people_in(classes)
        person = _find(who, list(dict.fromkeys(people.values())))
        found = {
            each.store: student.id
            for each in classes
            for student in each.students
            if people[student.id] == person
        }
        games = {
            each.store.folder: sum(found[each.store] in game.players for game in each.games())
            for each in classes
            if each.store in found
        }
        writers = [(_writer_of(store), id) for store, id in found.items()]
    if not dry_run:
        with contextlib.ExitStack() as stack:
            for store, id in [(stack.enter_context(open_writer()), id) for open_writer, id in writers]:
                _erase_from(store, id)
    return Erasure(person, games)


def _find(who: str, people: Sequence[Person]) -> Person:
    found = [
        each for each in people if each.student_id and each.student_id.casefold() == who.strip().casefold()
    ]
    found = found or [each for each in people if words_of(each.name) == words_of(who)]
    if not found:
        raise InputError(f"no student has the id or the name {who!r}: the gradebook lists them")
    if len(found) > 1:
        ids = ", ".join(each.student_id or "one without an id" for each in found)
        raise InputError(
            f"{len(found)} students are called {who}: give an id ({ids}), or name one class at a time"
        )
    return found[0]


def _writer_of(reader: Store) -> Callable[[], Writer]:
    """It is opened once the reader has closed, since a reader would keep the old bytes from being purged."""
    folder, settings, scenarios = reader.folder, reader.settings, reader.scenarios

    def open_writer() -> Writer:
        try:
            return Writer(folder, settings, scenarios)
        except Busy:
            raise Busy(folder, "stop the class first") from None

    return open_writer


class _Scrubber:
    """Takes one student out of the records of their games."""

    def __init__(self, member: Member, stand_in: Entrant) -> None:
        self.id, self.stand_in = member.id, stand_in
        names = unicodedata.normalize("NFC", f"{member.name} {member.listed_as}")
        words = re.findall(r"[^\W\d]{2,}", f"{names} {names.lower().translate(_SPELLED_OUT)}")
        ids = member.student_id, *member.former_ids, *(each.partition(":")[2] for each in member.known_as)
        spellings = {
            each.translate(_UNACCENTED) for each in (member.name, member.email, *ids, *words) if each
        }
        marks = sorted(spellings, key=len, reverse=True)
        # Chinese and Japanese put no spaces round a name, so only Latin letters and digits carry a word on.
        edge = r"[0-9A-Za-zÀ-ɏ]"
        self._mention = re.compile(
            rf"(?<!{edge})({'|'.join(map(re.escape, marks))})(?!{edge})", re.IGNORECASE
        )

    def words(self, text: str) -> str:
        """Another's words, without any part of the student's name, whether or not they typed its accents."""
        text = unicodedata.normalize("NFC", text)
        for mention in reversed(list(self._mention.finditer(text.translate(_UNACCENTED)))):
            text = text[: mention.start()] + ERASED + text[mention.end() :]
        return text

    def event(self, event: Event, seat: int) -> Event:
        """A language model's prompts and an agent's notes may repeat anything that the student wrote."""
        match event:
            case Moved(text=str(text)):
                return replace(event, text=ERASED if event.seat == seat else self.words(text))
            case Prompted():
                prompt = replace(event.prompt, messages=(), retry=event.prompt.retry and ERASED)
                return replace(event, prompt=prompt, reply=replace(event.reply, text=ERASED))
            case Noted():
                return replace(event, notes={})
            case Dismissed():
                return replace(event, reason=_reason(event.reason))
        return event

    def ending(self, ending: Ending) -> Ending:
        fault = ending.fault
        return replace(ending, fault=fault and replace(fault, reason=_reason(fault.reason)))

    def trace(self, trace: Trace, seat: int) -> Trace:
        route = trace.route and tuple(self.stand_in.remote or "" if n == self.id else n for n in trace.route)
        events = [self.event(event, seat) for event in trace.events]
        return replace(trace, events=events, ending=self.ending(trace.ending), route=route)

    def sheet(self, sheet: Sheet) -> Sheet:
        return {
            moment: {
                text: self.words(each) if isinstance(each, str) else each for text, each in answers.items()
            }
            for moment, answers in sheet.items()
        }

    def journal(self, began: Began, records: list[Record]) -> list[Record]:
        """An open game, whose other seats keep their moves."""
        seats = list(began.assign.seats)
        seat = next((number for number, each in enumerate(seats) if each.agent == self.id), None)
        if seat is None:
            return [began, *records]
        seats[seat] = replace(seats[seat], agent=self.stand_in.remote, shown_as=self.stand_in.name)
        began.assign = replace(began.assign, seats=tuple(seats))
        for record in records:
            if isinstance(record, Traced):
                record.events = [self.event(event, seat) for event in record.events]
            elif isinstance(record, Ended):
                record.ending = self.ending(record.ending)
        return [began, *records]


def _reason(reason: str) -> str:
    """An agent's error may quote a message. A forfeit's first words stay, since a replay goes by them."""
    start = FORFEITS if reason.startswith(FORFEITS) else ""
    return reason if reason.removeprefix(start).startswith(("silence", ENDED_BY_LECTURER)) else start + ERASED


def _erase_from(store: Writer, id: str) -> None:
    roll = Roll.load(store.folder)
    roll.restore_from(store)
    roll.save(store.folder)
    member = next(member for member in roll.members if member.id == id)
    number = 1 + sum(map(is_erased, store.settings.entrants))
    scrubber = _Scrubber(member, Entrant(f"remote:{ERASED_PREFIX}{number}", f"erased student {number}"))
    for log in (store.folder / "logs").glob("*"):  # an agent may have printed what it was sent
        shutil.rmtree(log) if log.is_dir() else log.unlink()
    if (path := store.folder / "journals" / REFEREE.name).exists():
        with contextlib.closing(Journal(path, in_a_run=True)) as journal:
            journal.rewrite([scrubber.journal(*negotiation) for negotiation in journal.read_open()])
    _erase_games(store, scrubber)
    roll.members.remove(member)
    roll.erased += [roll.fingerprint(id) for id in (member.student_id, *member.former_ids) if id]
    roll.save_list(store)
    store.purge()
    roll.save(store.folder)


def _erase_games(store: Writer, scrubber: _Scrubber) -> None:
    settings, plan, answers = store.settings, store.plan, Answers(store)
    index = next((i for i, entrant in enumerate(settings.entrants) if entrant.remote == scrubber.id), None)
    if index is None:
        return
    entrants = (*settings.entrants[:index], scrubber.stand_in, *settings.entrants[index + 1 :])
    renamed = Plan(replace(settings, entrants=entrants), store.scenarios)
    draws, stored, results = dict(settings.kept_draws), set(store.ids()), []
    for id, game in enumerate(settings.listed or ()):
        if index not in game.entrants:
            continue
        own = game.entrants.index(index)
        old_key, drawn = plan.randomness(game)  # it follows from the names, and the game must keep it
        draws.pop(old_key, None)
        draws[renamed.randomness(game)[0]] = drawn
        for seat in range(settings.seats):
            if sheet := answers.of(id, seat):
                answers.put(store, id, seat, {} if seat == own else scrubber.sheet(sheet))
        if id in stored:
            row, trace = store.row(id), scrubber.trace(store.trace(id), own)
            agents = (*row.agents[:own], scrubber.stand_in.name, *row.agents[own + 1 :])
            results.append((replace(row, agents=agents, fault=trace.ending.fault), trace))
    store.remove(row.id for row, _ in results)
    store.replan(replace(renamed.settings, kept_draws=draws), store.scenarios, {})
    store.add(results)  # this commits all three
