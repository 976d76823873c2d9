"""`negobus agents`: the built-in agents."""

import inspect
from json import dumps

from rich.table import Column, Table

from negobus.agent.host import hello_for
from negobus_agents.catalog import BUILT_IN
from negobus_agents.loading import load_agent
from negobus_services.cli import options
from negobus_services.system import output

EXAMPLE = options.example("negobus agents")


def agents(json: options.Json = False) -> None:
    """List the built-in agents by the rules that they play."""
    entries = [_entry(name) for name in BUILT_IN]
    if json:
        output.print_json({"name": n, "rules": r, "params": p, "summary": s} for n, r, p, s in entries)
        return
    for rules in dict.fromkeys(entry[1] for entry in entries):
        table = Table.grid(
            Column(width=max(map(len, BUILT_IN))), Column(overflow="fold"), padding=(0, 0, 0, 2)
        )
        for name, _, params, summary in (entry for entry in entries if entry[1] == rules):
            table.add_row(name, f"{summary} {dumps(params)}" if params else summary)
        output.out.print(f"Under --rules {', '.join(rules)}:", style="bold")
        output.out.print(table, "", soft_wrap=False)
    output.out.print("Braces hold the parameters' defaults. To change one: 'boulware{\"e\": 0.1}'")


def _entry(name: str) -> tuple[str, tuple[str, ...], dict[str, object], str]:
    agent = load_agent(name)
    params = {key: parameter.default for key, parameter in inspect.signature(agent).parameters.items()}
    return name, hello_for(agent).rules, params, (inspect.getdoc(agent) or "").partition("\n")[0]
