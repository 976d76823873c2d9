"""`negobus agents`: the built-in agents, and the others that are installed."""

import inspect
from json import dumps
from typing import Annotated

from rich.table import Column, Table
from typer import Option

from negobus.agent.host import hello_for
from negobus_agents.catalog import BUILT_IN
from negobus_agents.genius_bridge.jvm import installed_parties
from negobus_agents.kinds.registry import installed
from negobus_agents.loading import load_agent
from negobus_agents.negmas_bridge.installed import installed_negotiators
from negobus_services.cli import options
from negobus_services.system import extras, output

EXAMPLE = options.example("negobus agents")


def agents(
    negmas: Annotated[
        bool | None,
        Option(
            "--negmas/--no-negmas",
            help="List the installed NegMAS agents too. That is the default, except with --json.",
            show_default=False,
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """List the built-in, NegMAS and Genius agents that can play."""
    entries = [_entry(name) for name in BUILT_IN]
    groups = {"From other packages": added} if (added := installed()) else {}
    groups |= installed_negotiators() if negmas or (negmas is None and not json) else {}
    groups |= installed_parties() if negmas is None else {}
    if negmas:
        extras.require("negmas", "listing NegMAS agents")
    if json:
        # The others' rules and parameters are not known without loading them.
        others = [(name, None, None, title) for title, names in groups.items() for name in names]
        lines = [*entries, *others]
        output.print_json({"name": n, "rules": r, "params": p, "summary": s} for n, r, p, s in lines)
        return
    for rules in dict.fromkeys(entry[1] for entry in entries):
        table = Table.grid(
            Column(width=max(map(len, BUILT_IN))), Column(overflow="fold"), padding=(0, 0, 0, 2)
        )
        for name, _, params, summary in (entry for entry in entries if entry[1] == rules):
            table.add_row(name, f"{summary} {dumps(params)}" if params else summary)
        output.show(f"Under --rules {', '.join(rules)}:", style="bold")
        output.out.print(table, "", soft_wrap=False)
    output.show("Braces hold the parameters' defaults. To change one: 'boulware{\"e\": 0.1}'")
    for title, names in groups.items():
        output.show("", f"{title}:", style="bold")
        output.out.print("\n".join(names), soft_wrap=True)
    if groups:
        output.show("", "The built-in agents are at the top. To see only those: negobus agents --no-negmas")


def _entry(name: str) -> tuple[str, tuple[str, ...], dict[str, object], str]:
    agent = load_agent(name)
    named = (
        given for given in inspect.signature(agent).parameters.values() if given.kind != given.VAR_KEYWORD
    )
    params = {parameter.name: parameter.default for parameter in named}
    return name, hello_for(agent).rules, params, (inspect.getdoc(agent) or "").partition("\n")[0]
