"""`negobus classroom`: a class negotiates on its phones, in live rounds or as homework."""

import contextlib
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from negobus_services.cli import options
from negobus_services.cli.foreground import serve
from negobus_services.runs.classes import CLASS_SETTINGS
from negobus_services.system import output

if TYPE_CHECKING:
    from negobus_services.classroom.service import Opened

EXAMPLE = options.example("negobus classroom --scenario job_offer --out runs/monday --host 0.0.0.0")
_FORMS = "End it with [number], [1-7] or [yes/no] unless the answer is in words."


@options.with_settings(
    ["host", "port", "public_url", *CLASS_SETTINGS, "llm_requests", "llm_tokens"],
    port="The port of the pages.",
    seats="The size of a group (default 2). Agents fill the empty seats.",
    rules="What students know: private or anl2024. By default private.",
    steps="The turns that each side has (default 10).",
    turn_seconds="The time allowed for one turn (default 900, and no limit in homework).",
    turns="The turns that all sides have together, in place of --steps.",
    no_text="Offers only: students send no messages.",
)
def classroom(
    scenario: Annotated[
        list[str],
        Option(
            metavar="DIR", help="A scenario's folder or spreadsheet, or an example. Repeat it for each round."
        ),
    ],
    out: Annotated[Path, Option(metavar="RUN", help="The run's folder. The same command carries on.")],
    roster: Annotated[
        Path | None, Option(metavar="FILE", help="The students, as CSV or xlsx. Each gets a private link.")
    ] = None,
    id_column: Annotated[
        str | None, Option(metavar="TITLE", help="The roster's column of ids, if another should count.")
    ] = None,
    links_from: Annotated[
        Path | None,
        Option(metavar="RUN", help="An earlier class, whose students keep their links in this one."),
    ] = None,
    homework: Annotated[
        bool, Option("--homework", help="Students start their own games against the agent.")
    ] = False,
    due: Annotated[
        str | None, Option(metavar="DATE", help="When homework closes: 2030-01-31, or '2030-01-31 17:00'.")
    ] = None,
    attempts: Annotated[
        int | None, Option(metavar="N", help="Each student's attempts at each case of homework (default 1).")
    ] = None,
    role: Annotated[
        list[str] | None, Option(metavar="NAME", help="The students' role in homework. By default the first.")
    ] = None,
    ask_before: Annotated[
        list[str] | None, Option(metavar="TEXT", help=f"A question before each game. {_FORMS}")
    ] = None,
    ask_after: Annotated[list[str] | None, Option(metavar="TEXT", help="A question after each game.")] = None,
    opponent: Annotated[
        str, Option(metavar="A", help="The agent that fills empty seats or, if you choose, plays everyone.")
    ] = "boulware",
    max_students: Annotated[
        int, Option(metavar="N", help="The most students that may join a class without a roster.")
    ] = 300,
    broker: Annotated[
        str | None, Option(metavar="KIND", help="The broker to start: mosquitto, if installed, or amqtt.")
    ] = None,
    **settings: Any,
) -> None:
    """Hold a class, or set homework. Students play each other or an agent on their phones."""
    from negobus_services.classroom import asking
    from negobus_services.classroom.service import hold_class

    given = options.given(settings) | {"out": out, "broker": broker}
    request = asking.class_request(scenario, opponent, max_students, given, homework)
    request = asking.with_roster(request, roster, id_column, links_from)
    request = asking.with_homework(request, homework, attempts, due, role or [])
    request = asking.with_questions(request, ask_before or [], ask_after or [])
    with contextlib.suppress(KeyboardInterrupt):
        serve(hold_class(request, _announce))
    grades = shlex.join(["negobus", "grades", str(out), "--out", "grades.csv"])
    output.note(f"The class is stopped. The same command carries on. For the gradebook: {grades}")


def _announce(opened: "Opened") -> None:
    output.note(f"Your page, to open before you project (keep this link secret): {opened.lecturer_link}")
    if opened.roll.has_roster:
        enrolled = [member for member in opened.roll.members if not member.dropped]
        first = f"{enrolled[0].listed_as}, with the id {enrolled[0].student_id}" if enrolled else "nobody"
        output.note(
            f"The roster has {len(enrolled):,}, beginning with {first}. Your page has their private links."
        )
    if opened.join_link is not None:
        output.note(
            f"{'Those without their link ask' if opened.roll.has_roster else 'Students join'} at {opened.join_link}"
        )
    if (terms := opened.syllabus.homework) is not None:
        due = (
            "There is no due date."
            if terms.due is None
            else f"Due {terms.due.astimezone():%Y-%m-%d %H:%M %Z}."
        )
        output.note(
            f"Attempts at each case: {terms.attempts}. {due} Students can play only while this command runs."
        )
    if opened.site.is_local:
        output.note("Only this machine can open these links. For phones, add --host 0.0.0.0")
    output.note("Press Ctrl-C when the class is over.")
