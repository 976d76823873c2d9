"""What every scenario must satisfy, whether it came from a file or in an assignment."""

from negobus.errors import InputError
from negobus_schemas.scenario import Additive, DiscreteIssue, Issue, Profile, Scenario, Table


def check_scenario(scenario: Scenario) -> None:
    if not scenario.issues:
        raise InputError("a scenario needs at least one issue")
    if len(scenario.profiles) < 2:
        raise InputError("a scenario needs a profile for each of the two sides")
    for issue in scenario.issues:
        if not (issue.values if isinstance(issue, DiscreteIssue) else issue.low <= issue.high):
            raise InputError(f"issue {issue.name!r} has no values")
    for profile in scenario.profiles:
        _check_profile(profile, scenario.issues)


def _check_profile(profile: Profile, issues: tuple[Issue, ...]) -> None:
    where = f"profile {profile.name!r}"
    if not 0 < profile.discount <= 1:
        raise InputError(f"{where}: the discount must be above 0 and at most 1, not {profile.discount}")
    spec = profile.utility
    if not isinstance(spec, Additive):
        if any(not 0 <= bound.issue < len(issues) for box in spec.boxes for bound in box.bounds):
            raise InputError(f"{where}: a box bounds an issue that does not exist")
        return
    if len(spec.terms) != len(issues):
        raise InputError(f"{where} has {len(spec.terms)} terms for {len(issues)} issues")
    for issue, term in zip(issues, spec.terms, strict=True):
        if isinstance(issue, DiscreteIssue):
            if not isinstance(term, Table) or len(term.scores) != len(issue.values):
                raise InputError(f"{where}: issue {issue.name!r} needs one score for each of its values")
        elif isinstance(term, Table) or not term.points:
            raise InputError(f"{where}: issue {issue.name!r} needs a curve")
