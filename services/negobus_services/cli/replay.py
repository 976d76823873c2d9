"""`negobus replay`: one seat of a stored negotiation, played again where a debugger can follow it."""

import contextlib
import os
import sys
import traceback
from bdb import BdbQuit
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from negobus.wording import counted
from negobus_services.cli import INTERRUPTED, options
from negobus_services.cli.commentary import VERBS, saying, words
from negobus_services.runs.store import Store
from negobus_services.system import output, portable

if TYPE_CHECKING:
    from negobus_services.analysis.traces.replay import Act, Replayed

EXAMPLE = options.example("negobus replay runs/first 0 --seat 1")
_VERBS = VERBS | {"start": "starts without a fault"}


def replay(
    run: options.Run,
    id: Annotated[int, Argument(metavar="ID", help="The negotiation's id in `negobus results --json`.")],
    seat: Annotated[int, Option(metavar="N", help="The seat to play again; 0 is the one that opened.")],
    agent: Annotated[
        str | None, Option(metavar="A", help="Play this Python agent in place of the stored one.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="The predictor's model, if the run was given one.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Play a stored seat again, for debugging. It runs in this process, and exits 1 at the first move that differs."""
    _use_hash_seed_of_runs()
    from negobus_services.analysis.traces import replay as replaying
    from negobus_services.runs.known_files import changed_files

    try:
        with Store(run) as store, contextlib.redirect_stdout(sys.stderr if json else sys.stdout):
            result = replaying.replay(store, id, seat, agent, model)
            changed = [] if result.same else changed_files(store, store.plan[id].entrants[seat])
    except BdbQuit:
        raise Exit(INTERRUPTED) from None
    except KeyboardInterrupt:
        traceback.print_exc()  # it shows where an agent hangs
        raise Exit(INTERRUPTED) from None
    if json:
        output.print_json([result])
    else:
        _tell(result, own_agent=agent is None, changed=changed)
    if not result.same:
        raise Exit(1)


def _use_hash_seed_of_runs() -> None:
    """Start again with the hash seed that a run gives its agents, since it decides the order of their sets.

    Python reads it only at start-up. A program that has called the command, such as a debugger, is left running.
    """
    debugged = sys.gettrace() is not None or "pdb" in sys.modules
    if "PYTHONHASHSEED" not in os.environ and sys.argv[1:2] == ["replay"] and not debugged:
        portable.become([sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONHASHSEED": "0"})


def _tell(result: "Replayed", own_agent: bool, changed: list[str]) -> None:
    output.note(*(result.traceback or "").splitlines())
    who = f"{result.agent} in seat {result.seat} of negotiation {result.id}"
    moves = counted(result.repeated, "stored move")
    if (difference := result.difference) is None:
        lines = [f"{who} repeats its {moves}."]
    else:
        lines = [
            f"{who} repeats {moves}, then differs in step {difference.step}:",
            f"  stored:    {_in_words(difference.stored)}",
            f"  replayed:  {_in_words(difference.replayed)}",
        ]
        if own_agent and changed:
            lines.append(f"The agent has changed since the run: {', '.join(changed)}.")
        elif own_agent:
            lines.append(
                "An unchanged agent differs if it reads a clock, or draws random numbers that its seed does not decide."
            )
    output.show(*lines)


def _in_words(act: "Act") -> str:
    if act.reason is not None:
        return f"faults: {act.reason}"
    outcome = f" {words(tuple(act.outcome.values()))}" if act.outcome else ""
    notes = ", ".join(f"{name}={value}" for name, value in (act.notes or {}).items())
    return _VERBS[act.action] + outcome + saying(act.text) + (f"  ({notes})" if notes else "")
