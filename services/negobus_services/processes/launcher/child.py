"""The entry point of a launched process. It does the job in the file that its argument names.

Bad input is left in that file's `.error` sibling, for the launcher to report.

An agent that must forget takes two of these processes. The first is a relay, and the second, which is given
ON_LINES too, is the template of the processes that play.
"""

import gc
import logging
import os
import sys
from pathlib import Path

import msgspec

from negobus.errors import InputError
from negobus.files import FULL_DISK_ERRORS
from negobus.transport.connection import Connection
from negobus_services.processes.launcher.jobs import (
    BAD_INPUT,
    DISK_FULL,
    AgentJob,
    Job,
    PredictorJob,
    RefereeJob,
)
from negobus_services.system import portable

CONNECT_SECONDS = 600.0
"""Seconds to wait for the broker, which starts beside us."""
ON_LINES = "--on-lines"


def _run(job: Job, job_file: Path, on_lines: bool) -> None:
    connection = Connection.parse()
    match job:  # each imports only what it needs, because start-up time counts
        case RefereeJob():
            from negobus_services.referee.service import serve_referee

            service = serve_referee(connection, job.name, Path(job.journal), CONNECT_SECONDS)
        case PredictorJob():
            from negobus_services.predictor.service import serve_predictor

            service = serve_predictor(
                connection, job.name, Path(job.model) if job.model else None, CONNECT_SECONDS
            )
        case AgentJob(forget=True) if not on_lines:
            portable.require("--forget")
            from negobus_services.relay.forgetting import ForgettingRelay
            from negobus_services.relay.starter import Starter

            command = [sys.executable, "-uPm", __spec__.name, str(job_file), ON_LINES]
            starter = Starter(command, None, os.environ, is_template=True)
            service = ForgettingRelay(starter, portable.STACK_SIGNAL).run(
                connection, job.name, CONNECT_SECONDS
            )
        case AgentJob():
            from negobus_services.processes.launcher.hosting import OnLines, label_output, make_host

            lines = OnLines() if on_lines else None
            label_output()
            sys.path.extend(folder for folder in job.path if folder not in sys.path)
            if job.run_folder is not None:
                from negobus_agents.own_files.recorder import record_files

                record_files(Path(job.run_folder), job.name)
            service = make_host(job.entrant, connection, job.name, job.pickled, CONNECT_SECONDS, lines).run()
    # Messages come and go by the thousand and hold no cycles: scanning for those should be rare.
    gc.freeze()
    gc.set_threshold(50_000)
    portable.run(service)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("negobus_services").setLevel(logging.INFO)
    portable.show_stack_on_signal()
    job_file = Path(sys.argv[1])
    try:
        _run(msgspec.json.decode(job_file.read_bytes(), type=Job), job_file, ON_LINES in sys.argv)
    except InputError as error:
        job_file.with_suffix(".error").write_text(str(error), "utf-8", "replace")
        sys.exit(BAD_INPUT)
    except OSError as error:
        if error.errno not in FULL_DISK_ERRORS:
            raise
        sys.exit(DISK_FULL)
