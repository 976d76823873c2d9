"""Runs inside the sandbox: loads a team's Python agent, and hosts it on standard input and output.

Its arguments are FILE.py or FILE.py:Class, then the folders that the agent may import from.
"""

import asyncio
import faulthandler
import gc
import logging
import sys
import traceback

from negobus.agent.host import Host, hello_for
from negobus.errors import InputError
from negobus_agents.loading import check_parameters, load_agent
from negobus_schemas.seat import Failed
from negobus_services.processes.launcher.hosting import OnLines, give_process_to, label_output
from negobus_services.system import portable


def _print_from_own_code(error: BaseException, top: str) -> None:
    """Print the error's traceback, without the frames of our loader."""
    frames = error.__traceback__
    while frames is not None and not frames.tb_frame.f_code.co_filename.startswith(top):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)


if __name__ == "__main__":
    spec, *folders = sys.argv[1:]
    del sys.argv[1:]  # a student's file may read its arguments when it is imported
    portable.show_stack_on_signal()
    faulthandler.enable(all_threads=False)  # so that the team's page can say where it crashed
    logging.basicConfig(format="%(message)s")
    label_output()
    lines = OnLines()  # what follows is done again for each negotiation
    sys.path += folders
    try:
        agent = load_agent(spec)
        check_parameters(agent, spec, {})
        hello = hello_for(agent)
    except InputError as error:
        if error.__context__ is not None:
            _print_from_own_code(error.__context__, folders[-1])
        reason = str(error).removeprefix(f"cannot load {spec}: ").removesuffix(". Mend that and try again.")
        lines.bus.send(None, Failed("", reason.encode(errors="replace").decode()))
    else:
        give_process_to(agent)
        bus = lines.greet(hello)
        gc.freeze()
        gc.set_threshold(50_000)
        # `asyncio.run` would prepare for Ctrl-C and for tidying up, but this process is simply killed.
        asyncio.new_event_loop().run_until_complete(Host(agent, bus).run())
