"""Every table that `negobus results` can print. To add one, describe it as a `Table` and give it a line here."""

from negobus.errors import InputError
from negobus_services.analysis.tables.behaviour import BEHAVIOUR, BEHAVIOUR_BY_ROLE
from negobus_services.analysis.tables.columns import TABLES, Table
from negobus_services.analysis.tables.study import ANOVA, EQUILIBRIUM, FACTORS, INTERACTIONS, PAYOFFS

BY = {**TABLES, "factor": FACTORS, "interaction": INTERACTIONS, "anova": ANOVA}
"""The values of --by."""

FLAGGED = {"equilibrium": EQUILIBRIUM, "payoffs": PAYOFFS, "behaviour": BEHAVIOUR}
"""The tables that have a flag of their own."""

_COMBINED = {("--behaviour", "--by agent"): BEHAVIOUR, ("--behaviour", "--by role"): BEHAVIOUR_BY_ROLE}


def chosen_table(by: str | None, **flags: bool) -> Table | None:
    """The one table that --by or a flag names, if any does."""
    if by is not None and by not in BY:
        raise InputError(f"--by must be one of {', '.join(BY)}, not {by!r}")
    named = {f"--{flag}": FLAGGED[flag] for flag, is_given in flags.items() if is_given}
    if by is not None:
        named[f"--by {by}"] = BY[by]
    for options, table in _COMBINED.items():
        if options == tuple(named):
            return table
    if len(named) > 1:
        raise InputError(f"choose {' or '.join(named)}: each is a table of its own")
    return next(iter(named.values()), None)
