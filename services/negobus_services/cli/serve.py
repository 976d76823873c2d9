"""`negobus serve`: one standing service, on a broker that is already running."""

import os
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from negobus.errors import InputError
from negobus.transport.connection import Connection
from negobus_schemas.topics import Peer
from negobus_services.cli import options, serve_openenv
from negobus_services.cli.operations import Operations, operated
from negobus_services.cli.seats import hosting_player
from negobus_services.runs.entrants import Entrant
from negobus_services.system import output, portable

app = options.subcommands(
    "Run one service until it is stopped.", "negobus serve referee --broker mqtt://127.0.0.1:1883"
)

Name = Annotated[
    str | None, Option("--name", metavar="NAME", help="Its name on the broker; NAME.2 for a replica.")
]


@app.command(epilog=options.example("negobus serve referee --broker mqtt://127.0.0.1:1883"))
@operated
def referee(
    broker: options.BrokerUrl = None,
    topic_root: options.TopicRoot = None,
    name: Name = None,
    journal: Annotated[Path | None, Option(metavar="FILE", help="By default NAME.journal, here.")] = None,
    forget_recorder: Annotated[
        list[str] | None, Option(metavar="NAME", help="Keep no more endings for this retired recorder.")
    ] = None,
    forget_referee: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Give up the keys of a referee, or of this one's ledger, that is gone for good.",
        ),
    ] = None,
    *,
    operations: Operations,
) -> None:
    """Referee whatever is assigned. It begins with what the journal holds open."""
    from negobus_services.referee.service import serve_referee

    connection = Connection.parse(broker, topic_root)
    name = name or connection.username or "referee.1"
    journal = journal or Path(f"{name}.journal")
    if not journal.parent.is_dir() or journal.is_dir():
        raise InputError(f"--journal {journal} must name a file in a folder that exists")
    operations.serve(
        serve_referee(
            connection,
            name,
            journal,
            forget_recorders=forget_recorder or (),
            forget_referees=forget_referee or (),
        )
    )


@app.command(epilog=options.example("negobus serve recorder --out runs/history"))
@operated
def recorder(
    out: Annotated[Path, Option(metavar="RUN", help="A new folder, or one that a recorder has written to.")],
    broker: options.BrokerUrl = None,
    topic_root: options.TopicRoot = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Referees keep endings for this name.")
    ] = None,
    *,
    operations: Operations,
) -> None:
    """Keep every negotiation that ends on the broker. `results`, `trace` and the monitor read its run."""
    from negobus_services.recorder.service import serve_recorder

    connection = Connection.parse(broker, topic_root)
    operations.serve(serve_recorder(connection, name or connection.username or "recorder", out.expanduser()))


@app.command(
    epilog=options.example(
        "negobus serve agent my_agent.py:Stubborn --name alice --broker mqtt://127.0.0.1:1883"
    )
)
@operated
def agent(
    agent: Annotated[
        str,
        Argument(
            metavar="AGENT",
            help="A built-in name, human, http, FILE.py[:Class], module:Class, exec:COMMAND or stdio:COMMAND.",
        ),
    ],
    broker: options.BrokerUrl = None,
    topic_root: options.TopicRoot = None,
    name: Name = None,
    profile: Annotated[
        str | None,
        Option(
            metavar="SCENARIO:PROFILE", help="Take private seats, with preferences that stay in this process."
        ),
    ] = None,
    port: Annotated[int | None, Option(metavar="N", help="The port of the seat of human or http.")] = None,
    host: options.Host = None,
    public_url: options.PublicUrl = None,
    *,
    operations: Operations,
) -> None:
    """Host an agent, for runs to seat as remote:NAME."""
    from negobus_services.cli.own_profile import own_profile, relaying
    from negobus_services.processes.launcher.hosting import label_output, make_host
    from negobus_services.processes.launcher.programs import command_of

    connection = Connection.parse(broker, topic_root)
    entrant = Entrant.parse(agent)
    if entrant.uses_language:
        raise InputError(
            "a run supplies models and voices: enter llm:FILE or remote:NAME+VOICE in the run itself"
        )
    name = (
        name
        or connection.name
        or re.sub(r"[^A-Za-z0-9.]+", "-", entrant.name.rpartition(":")[2])[-64:].strip("-.")
    )
    connection.check_name(name)
    connection = connection.as_peer(Peer("agent", name))
    own = None if profile is None else own_profile(profile, entrant)
    if entrant.kind.is_person:
        operations.serve(hosting_player(entrant, connection, name, host, port, public_url, own))
        return
    for flag, value in (("--port", port), ("--host", host), ("--public-url", public_url)):
        if value is not None:
            raise InputError(f"{flag} is for the seat of human or http")
    program = command_of(entrant)
    if program and entrant.params:
        raise InputError("an exec: agent gets its parameters from the run: give them as remote:NAME{...}")
    hosted = None if program else make_host(entrant, connection, name, own=own)
    output.note(f"{name} takes private seats" if own else f"Seat this agent as remote:{name}")
    if hosted is None and own is not None:
        operations.serve(relaying(entrant, connection, name, own))
        return
    if hosted is None:
        operations.watch_program(connection.port)
        portable.become(program, os.environ | connection.environment() | {"NEGOBUS_NAME": name})
    label_output()
    operations.serve(hosted.run())


@app.command(epilog=options.example("negobus serve broker secrets"))
@operated
def broker(
    folder: Annotated[Path, Argument(metavar="DIR", help="What `negobus credentials init` made.")],
    *,
    operations: Operations,
) -> None:
    """Run the secured Mosquitto. Logins that are issued or revoked take effect at once."""
    portable.require("the secured broker")
    from negobus_services.processes.security.broker import become_broker

    operations.watch_program()
    become_broker(folder)


app.command(epilog=serve_openenv.EXAMPLE)(serve_openenv.openenv)


@app.command(epilog=options.example("negobus serve predictor --broker mqtt://127.0.0.1:1883"))
@operated
def predictor(
    broker: options.BrokerUrl = None,
    topic_root: options.TopicRoot = None,
    name: Name = None,
    model: options.Model = None,
    *,
    operations: Operations,
) -> None:
    """Estimate reservation values for any agent that asks."""
    from negobus_services.predictor.service import serve_predictor

    connection = Connection.parse(broker, topic_root)
    name = name or connection.username or "predictor.1"
    connection.check_name(name)
    operations.serve(serve_predictor(connection, name, Path(model).expanduser() if model else None))
