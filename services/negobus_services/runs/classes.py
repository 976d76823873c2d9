"""What sets the run of a class apart from any other."""

from negobus_services.runs.entrants import Entrant
from negobus_services.runs.settings import Settings

CLASS_SETTINGS = (
    "domain",
    "profiles",
    "seats",
    "rules",
    "steps",
    "seconds",
    "turns",
    "end_chance",
    "talk",
    "turn_seconds",
    "no_text",
)
"""The settings that decide what a class plays, besides its scenarios and its agent."""
STUDENT_PREFIX = "student-"
"""Each student is a remote entrant, whose name on the broker begins with this."""
ERASED_PREFIX = f"{STUDENT_PREFIX}erased-"


def is_student(entrant: Entrant) -> bool:
    return (entrant.remote or "").startswith(STUDENT_PREFIX)


def is_erased(entrant: Entrant) -> bool:
    """Whether it is what `negobus erase` has left in a student's place."""
    return (entrant.remote or "").startswith(ERASED_PREFIX)


def is_class(settings: Settings) -> bool:
    """Whether the run is a class's.

    It goes by the store alone, since a class's folder is shared without its classroom.json.
    """
    return settings.listed is not None and any(map(is_student, settings.entrants))
