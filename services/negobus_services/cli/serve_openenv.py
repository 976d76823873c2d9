"""`negobus serve openenv`: the text environment, for trainers that speak OpenEnv."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Option

from negobus.errors import InputError
from negobus_services.cli import options
from negobus_services.system import extras, output
from negobus_services.system.ports import LOOPBACK, http_address, listen

EXAMPLE = options.example("negobus serve openenv --scenario flat_rental --opponent boulware+template")
PORT = 8000
DRAWN_CASES = 900


def openenv(
    scenario: Annotated[
        list[str] | None,
        Option(
            metavar="DIR",
            help="Episodes draw from these. By default fresh cases of price, items and contract.",
        ),
    ] = None,
    opponent: Annotated[
        list[str] | None,
        Option(metavar="AGENT", help="Episodes draw from these (default boulware+template)."),
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="The step limit (default 8).")] = None,
    rules: Annotated[str, Option(metavar="R", help="The rule set.")] = "private",
    talk: Annotated[bool, Option("--talk", help="A turn may hold only words.")] = False,
    prompt: Annotated[
        Path | None, Option(metavar="FILE", help="The prompt file, by default the starter's.")
    ] = None,
    params: Annotated[
        str, Option(metavar="JSON", help='More keywords of text_env, as in \'{"template": "my.jinja"}\'.')
    ] = "{}",
    seed: Annotated[int | None, Option(metavar="N", min=0, help="Draws the default cases.")] = None,
    sessions: Annotated[int, Option(metavar="N", min=1, help="The most clients at once.")] = 256,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets in other machines, with no login.")
    ] = LOOPBACK,
    port: Annotated[int, Option(metavar="N", help="0 takes any free one.")] = PORT,
) -> None:
    """Offer the text environment to trainers, by OpenEnv."""
    extras.require("openenv", "`serve openenv`")
    from negobus.envs import text_env
    from negobus.scenarios.seeds import secret_seed
    from negobus_services.assessment.cases import cases
    from negobus_services.web.access import is_loopback

    keywords: dict[str, Any] = {"steps": steps, "rules": rules, "talk": talk, "prompt": prompt}
    keywords |= _keywords(params)
    scenarios = scenario or cases(DRAWN_CASES, secret_seed() if seed is None else seed)
    env = text_env(scenarios, opponent or "boulware+template", **keywords)
    with listen(host, port) as listening:
        from negobus_services.training.openenv_server import serve_openenv  # slow to import

        if not is_loopback(listening):
            output.note(
                "There is no login: whoever can reach this port can play, and read the scenarios' sides."
            )
        address = http_address(host, listening.getsockname()[1])
        output.note(f"Serving OpenEnv at {address}")
        serve_openenv(env, listening, sessions)


def _keywords(text: str) -> dict[str, Any]:
    try:
        keywords = msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise InputError(f"--params must be a JSON object: {error}") from None
    for name in keywords.keys() & {"scenario", "opponent"}:
        raise InputError(f"give --{name}, and leave it out of --params")
    return keywords
