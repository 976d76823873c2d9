"""`negobus agents`: the built-in agents."""

import inspect

from rich.table import Table

from negobus.host import hello_for
from negobus_agents.catalog import BUILT_IN
from negobus_services.cli import options, output
from negobus_services.hosting import load_agent

EXAMPLE = "Example: negobus agents"


def agents(json: options.Json = False) -> None:
    """List the built-in agents, with the rules that they play and their parameters."""
    entries = [_entry(name) for name in BUILT_IN]
    if json:
        output.print_json({"name": n, "rules": r, "params": p, "summary": s} for n, r, p, s in entries)
        return
    table = Table("agent", "rules", "parameters", "strategy", box=None, pad_edge=False)
    for name, rules, params, summary in entries:
        table.add_row(name, ", ".join(rules), " ".join(f"{k}={v}" for k, v in params.items()), summary)
    output.out.print(table, soft_wrap=False)


def _entry(name: str) -> tuple[str, tuple[str, ...], dict[str, object], str]:
    agent = load_agent(name)
    params = {key: parameter.default for key, parameter in inspect.signature(agent).parameters.items()}
    return name, hello_for(agent).rules, params, (inspect.getdoc(agent) or "").partition("\n")[0]
