"""`negobus erase`: takes one student out of stored classes."""

from typing import Annotated

from typer import Option

from negobus_services.cli import options
from negobus_services.cli.grades import Classes
from negobus_services.system import output

EXAMPLE = options.example("negobus erase runs/homework1 runs/week2 --student 20231023")


def erase(
    runs: Classes,
    student: Annotated[str, Option(metavar="ID", help="The student's id on the roster, or their name.")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say who would be erased, and change nothing.")
    ] = False,
) -> None:
    """Erase a student's name, id, link, messages and answers from stopped classes. It cannot be undone."""
    from negobus_services.classroom.records import erasure

    person, games = erasure.erase(student, runs, dry_run)
    who = person.name + (f" ({person.student_id})" if person.student_id else "")
    for folder, count in games.items():
        did = "Would erase" if dry_run else "Erased"
        output.show(f"{did} {who} from {folder}. Games that stay without a name: {count}")
    if not dry_run:
        output.show("Your roster file, and any gradebooks, reports or copies that you made, still name them.")
