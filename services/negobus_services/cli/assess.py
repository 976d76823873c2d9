"""`negobus assess`: find out where an agent loses value."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from negobus_services.cli import options
from negobus_services.system import output, portable

if TYPE_CHECKING:
    from negobus_services.assessment.panel import Cast
    from negobus_services.playing.starting.runner import RunRequest

EXAMPLE = options.example("negobus assess my_agent.py --out runs/assessed")


@options.with_settings(
    ("seed", "llm_requests", "llm_tokens", "turn_seconds", "extend", "replace", "broker", "topic_root"),
    seed="Draws the cases. By default a long random one.",
)
def assess(
    agents: Annotated[
        list[str], Argument(metavar="AGENT [AGENT]", help="Any agent that `play` takes, or two to compare.")
    ],
    out: Annotated[
        Path, Option(metavar="RUN", help="The folder for the games and the page. The same one resumes.")
    ],
    cases: Annotated[
        int | None, Option(metavar="N", help="Cases to draw (default 36). Each is five games.")
    ] = None,
    *,
    estimate: Annotated[
        bool, Option("--estimate", help="Only say how many tokens it is likely to take.")
    ] = False,
    json: options.Json = False,
    **settings: Any,
) -> None:
    """Find out where an agent loses value.

    It plays a fixed panel of scripted opponents on fresh cases, and a page is written in RUN.
    """
    from negobus_services.assessment.panel import Cast, request_for
    from negobus_services.playing.starting.progress import ProgressBar

    cast = Cast.of(agents)
    request = request_for(cast, cases, out, options.given(settings))
    assert request.out is not None
    _announce(cast, request, as_json=json and estimate)
    if estimate:
        return
    try:
        with ProgressBar() as progress:
            portable.run(request.play(request.out, progress))
    except KeyboardInterrupt:
        output.note("Stopped. What was finished is stored, and the same command resumes.")
        raise
    _report(cast, request.out, json)


def _announce(cast: "Cast", request: "RunRequest", as_json: bool) -> None:
    """The rehearsal behind this also finds a template that fails, before any token is spent."""
    from negobus_services.assessment import sentences
    from negobus_services.assessment.panel import PANEL, VERSION
    from negobus_services.assessment.tokens import forecasts

    lines = [f"Panel {VERSION}: each agent plays {len(PANEL)} opponents on {len(request.scenarios):,} cases."]
    for entrant, tokens in forecasts(cast, request):
        name = cast.name(entrant)
        lines.append(sentences.likely_tokens(name, entrant, tokens))
        if as_json:
            output.print_json(
                [{"agent": name, "likely": tokens.likely.tokens, "longest": tokens.longest.tokens}]
            )
    output.note(*lines)


def _report(cast: "Cast", out: Path, as_json: bool) -> None:
    from negobus_services.assessment import page, sentences

    assessed, yardsticks = page.write_assessment(cast, out)
    if as_json:
        output.print_json(assessed)
    else:
        for each in assessed:
            output.show("", sentences.where_value_goes(each, yardsticks))
            output.show(*(f"- {line}" for line in sentences.weaknesses(each)))
        if len(assessed) == 2:
            output.show("", sentences.comparison(*assessed))
    output.note("", f"The page is {out / page.FILE_NAME}")
