"""Brings a class's roll into line with a roster, which may change during the term."""

from collections.abc import Iterable, Sequence
from itertools import count

from negobus.errors import InputError
from negobus.log import get_logger
from negobus.wording import listed
from negobus_services.classroom.roll import Member, Roll, comparable, loosely, new_key, words_of
from negobus_services.classroom.roster_file import Listed

log = get_logger(__name__)

MOST_NAMED = 5


def enrol(roll: Roll, roster: Sequence[Listed], agent: str, earlier: Roll | None = None) -> None:
    """Put the roll in the roster's order. Known students keep their links and their results.

    New students get the link that they had in the `earlier` class, or else a new one. Those whom the roster leaves out
    are kept as dropped, so that a wrong file costs nothing that the right one cannot bring back.
    """
    if roll.members and not roll.has_roster:
        raise InputError("students have joined this class by name, so it takes no roster: choose a new --out")
    erased = {each for known in (roll, earlier) if known for each in _erased_in(known, roster)}
    if erased:
        log.warning(
            f"The roster still lists {len(erased)} erased, who stay out. Delete them from the file too."
        )
    roster = [student for student in roster if student not in erased]
    for known in filter(None, (roll, earlier)):
        _check_not_renumbered(known, roster)
    found, linked = _matches(roll.members, roster), _matches(earlier.members if earlier else (), roster)
    if roll.members and not found:
        raise InputError(
            "none of this class's students is on that roster: give its own, or choose a new --out"
        )
    taken_names = {comparable(name) for name in (agent, *(member.name for member in roll.members))}
    taken_keys = {member.key for member in roll.members}
    before, members = list(roll.members), []
    for student in roster:
        member = found.get(student) or roll.add(_free_name(student.name, taken_names))
        if member.key is None:
            had = linked[student].key if student in linked else None
            member.key = had if had and had not in taken_keys else new_key()
        _update(member, student, linked.get(student))
        members.append(member)
    kept = {member.id for member in members}
    left_out = [member for member in before if member.id not in kept]
    if names := [member.name for member in left_out if not member.dropped]:
        log.warning(f"No longer on the roster, so their links stop working: {listed(names, MOST_NAMED)}")
    for member in left_out:
        member.dropped = True
    roll.members = members + left_out


def roster_of(roll: Roll) -> list[Listed]:
    """The roster that the class was last given."""
    enrolled = (member for member in roll.members if member.student_id and not member.dropped)
    return [Listed(each.student_id, each.listed_as, each.email, each.known_as) for each in enrolled]


def _update(member: Member, student: Listed, earlier: Member | None) -> None:
    """`earlier` is the student in the earlier class. A gradebook or an erasure finds them there by a former id."""
    ids = [id for each in (member, earlier) if each for id in (each.student_id, *each.former_ids) if id]
    member.student_id, member.listed_as, member.email, member.known_as = student
    with_zeros = (id for id in ids if id.isdigit() and id.lstrip("0") == student.student_id)
    member.student_id = max(with_zeros, key=len, default=student.student_id)
    member.former_ids = tuple(
        id for id in dict.fromkeys([*ids, student.student_id]) if id != member.student_id
    )
    member.dropped = False


def _check_not_renumbered(roll: Roll, roster: Sequence[Listed]) -> None:
    """An id may get a new name, but a name that has moved to or from another id shows that the ids have shifted."""
    was = {(each.student_id.casefold(), *words_of(each.listed_as)): each for each in roll.members}
    now = {(each.student_id.casefold(), *words_of(each.name)): each for each in roster}
    gone, new = [key for key in was if key not in now], [key for key in now if key not in was]
    moved, gone_by_id = {key[1:] for key in gone} & {key[1:] for key in new}, {key[0]: key for key in gone}
    for key in new:
        if (old := gone_by_id.get(key[0])) and moved & {old[1:], key[1:]}:
            raise InputError(
                f"that roster gives {was[old].listed_as}'s id, {was[old].student_id}, to {now[key].name}, "
                "who would get their link and their results: let each student keep their id"
            )


def _erased_in(roll: Roll, roster: Sequence[Listed]) -> list[Listed]:
    return [
        student for student in roster if roll.erased and roll.fingerprint(student.student_id) in roll.erased
    ]


def _matches(members: Iterable[Member], roster: Sequence[Listed]) -> dict[Listed, Member]:
    """By id or else, under the same name, by that id without its zeros or by any other that only one student has.

    Excel drops the zeros, and a platform may fill in a better id later.
    """
    unmatched = {member.student_id.casefold(): member for member in members if member.student_id}
    found = {each: unmatched.pop(id) for each in roster if (id := each.student_id.casefold()) in unmatched}
    without_zeros = {loosely(id, member.listed_as): id for id, member in unmatched.items()}
    for student in roster:
        if student not in found and (id := without_zeros.pop(loosely(student.student_id, student.name), "")):
            found[student] = unmatched.pop(id)
    for student in roster:
        if student not in found:
            alike = [id for id, member in unmatched.items() if set(member.known_as) & set(student.known_as)]
            if len(alike) == 1 and comparable(unmatched[alike[0]].listed_as) == comparable(student.name):
                found[student] = unmatched.pop(alike[0])
    return found


def _free_name(name: str, taken: set[str]) -> str:
    """Results tell entrants apart by name, so a namesake gets a number."""
    candidates = (name if number == 1 else f"{name} ({number})" for number in count(1))
    free = next(each for each in candidates if comparable(each) not in taken)
    taken.add(comparable(free))
    return free
