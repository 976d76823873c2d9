"""Who is in the class, and the secrets in their links. It is a file of its own, since a run's store gets shared."""

import hmac
import re
import secrets
import unicodedata
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import asdict

from negobus.errors import InputError
from negobus.files import drafting
from negobus_services.runs.classes import STUDENT_PREFIX, is_erased, is_student
from negobus_services.runs.entrants import Entrant
from negobus_services.runs.store import Store, Writer

FILE_NAME = "classroom.json"
STUDENTS_KEY = "students"
LONGEST_NAME = 30
_CODE_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
"""None looks like another on a projector."""
_JOINERS = "\u200c\u200d"
"""Invisible, but Persian and Indic spelling and some emoji need them."""


def new_key() -> str:
    return secrets.token_urlsafe(18)


class Enrolled(Struct):
    """What the run's store knows of a student. `id` is their name on the broker, and `name` is unique in the class.

    A student from a roster has its `student_id`, and the name that it lists them as. They are `dropped` while a later
    roster leaves them out. `former_ids` are those that earlier rosters gave them.
    """

    id: str
    name: str
    student_id: str = ""
    listed_as: str = ""
    dropped: bool = False
    former_ids: tuple[str, ...] = ()

    @property
    def entrant(self) -> Entrant:
        return Entrant(f"remote:{self.id}", self.name)


class Member(Enrolled):
    """`key` opens the student's seat, and is None once they are removed.

    `ticket` is a secret that their page drew when it joined, so that it can ask again if the answer is lost.
    `email` and `known_as` are from their row of the roster.
    """

    key: str | None = None
    ticket: str | None = None
    email: str = ""
    known_as: tuple[str, ...] = ()


class Roll(Struct):
    code: str = field(default_factory=lambda: "".join(secrets.choice(_CODE_LETTERS) for _ in range(6)))
    lecturer_token: str = field(default_factory=new_key)
    port: int | None = None
    joining: bool = True
    members: list[Member] = []
    erased: list[str] = []
    """A `fingerprint` of each erased student's id, so that a roster which still lists them does not bring them back."""

    @property
    def has_roster(self) -> bool:
        return any(member.student_id for member in self.members)

    def fingerprint(self, student_id: str) -> str:
        return hmac.new(self.lecturer_token.encode(), student_id.casefold().encode(), "sha256").hexdigest()

    @classmethod
    def load(cls, folder: Path) -> "Roll":
        """A new one if the folder has none."""
        path = folder / FILE_NAME
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls) if path.is_file() else cls()
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise InputError(
                f"cannot read {path} ({error}). If you delete it, results are kept and students join again."
            ) from None

    def save(self, folder: Path) -> None:
        with drafting(folder / FILE_NAME, private=True) as draft:
            draft.write_bytes(msgspec.json.encode(self))

    def save_with(self, store: Writer) -> None:
        self.save(store.folder)
        self.save_list(store)

    def save_list(self, store: Writer) -> None:
        """The store gets the list too, without its secrets, so that a shared run still knows who did not play."""
        public = [{name: getattr(each, name) for name in Enrolled.__struct_fields__} for each in self.members]
        store.set_meta(STUDENTS_KEY, msgspec.json.encode(public).decode())

    def restore_from(self, store: Store) -> None:
        """Add those whom only the store knows, as after this file was deleted. A roster's students get new links."""
        known = {member.id for member in self.members}
        self.members += [
            Member(**asdict(each), key=new_key() if each.student_id else None)
            for each in enrolled_in(store)
            if each.id not in known
        ]

    def named(self, name: str) -> Member | None:
        return next((member for member in self.members if same_name(member.name, name)), None)

    def add(self, name: str) -> Member:
        self.members.append(Member(f"{STUDENT_PREFIX}{secrets.token_hex(5)}", name))
        return self.members[-1]


def enrolled_in(store: Store) -> list[Enrolled]:
    """The class's students, in the roster's order or else in the order of joining. Erased ones are left out."""
    listed = msgspec.json.decode(store.meta(STUDENTS_KEY) or "[]", type=list[Enrolled])
    known = {each.id for each in listed}
    players = (
        entrant for entrant in store.settings.entrants if is_student(entrant) and not is_erased(entrant)
    )
    return listed + [Enrolled(e.remote, e.name) for e in players if e.remote and e.remote not in known]


def clean_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if len(name) > LONGEST_NAME:
        raise InputError(f"A name may have {LONGEST_NAME} characters at most.")
    if not all(letter.isprintable() or letter in _JOINERS for letter in name):
        raise InputError("A name cannot hold control characters or invisible ones.")
    if not any(letter.isalnum() for letter in comparable(name)):
        raise InputError("Type a name with at least one letter or digit.")
    return name


def same_name(first: str, second: str) -> bool:
    return comparable(first) == comparable(second)


def words_of(name: str) -> list[str]:
    """Equal for "Rivera, Ana" and "ana rivera"."""
    return sorted(comparable(word) for word in name.replace(",", " ").split())


def loosely(student_id: str, name: str) -> tuple[str, ...]:
    """Equal for one student before and after Excel has dropped the zeros from their id."""
    return student_id.casefold().lstrip("0"), *words_of(name)


def passes_for_agent(name: str, agent: str) -> bool:
    """The pages call the agent "NAME (agent)", and the results call it "NAME"."""
    own, agents = ("".join(filter(str.isalnum, comparable(each))) for each in (name, agent))
    return own in (agents, f"{agents}agent") or re.search(r"\Wagent\W", comparable(name)) is not None


def comparable(name: str) -> str:
    """Without what a reader would not notice: case, spaces, joiners, and the blank "letter" of Korean."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return folded.translate(dict.fromkeys(map(ord, f" {_JOINERS}\u115f\u1160")))
