"""`negobus credentials`: the certificates and logins of a secured broker. No secret is ever printed."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from negobus.transport import connection
from negobus_services.cli import options
from negobus_services.system import output, portable

app = options.subcommands(
    "Set up a secured broker, and issue and revoke its logins.",
    "negobus credentials init secrets --host broker.example.org",
)

Folder = Annotated[Path, Argument(metavar="DIR", help="The folder of secrets.")]
Names = Annotated[list[str], Argument(metavar="NAME...")]


@app.command(epilog=options.example("negobus credentials init secrets --host broker.example.org"))
def init(
    folder: Folder,
    host: Annotated[
        list[str], Option(metavar="NAME", help="A name or address of the broker. Logins use the first.")
    ],
    port: Annotated[int, Option(metavar="N")] = 8883,
    bind: Annotated[
        str | None, Option(metavar="ADDRESS", help="Listen only here, not on every address.")
    ] = None,
    topic_root: options.TopicRoot = None,
) -> None:
    """Write the broker's settings and certificate. Run again, it renews both and keeps the logins."""
    portable.require("the secured broker")
    from negobus_services.processes.security import credentials

    credentials.initialise(folder, host, port, bind, connection.topic_root(topic_root))
    output.show(f"Wrote {folder}. Start the broker with: negobus serve broker {folder}")


@app.command(epilog=options.example("negobus credentials issue secrets alice bob --role agent"))
def issue(
    folder: Folder,
    names: Names,
    role: Annotated[
        str, Option(metavar="R", help="agent, referee, predictor, requester, recorder, watcher or spectator.")
    ] = "agent",
    replicas: Annotated[
        int | None, Option(metavar="N", help="Issue NAME.1 to NAME.N, one a process.")
    ] = None,
) -> None:
    """Write a folder to hand to each user. A login that exists is left as it is."""
    portable.require("the secured broker")
    from negobus_services.processes.security import credentials

    for login, count in credentials.issue(folder, names, role, replicas).items():
        state = "Issued" if count else "Already issued"
        place = output.plain(folder / "logins" / login)
        print(f"{state}: the {role} {login}. Use it with NEGOBUS_LOGIN={place}")


@app.command(epilog=options.example("negobus credentials revoke secrets alice"))
def revoke(folder: Folder, names: Names) -> None:
    """Withdraw logins or single replicas. `negobus serve broker` disconnects them within a second."""
    portable.require("the secured broker")
    from negobus_services.processes.security import credentials

    print(f"Revoked {', '.join(credentials.revoke(folder, names))}.")


@app.command("list", epilog=options.example("negobus credentials list secrets"))
def list_logins(folder: Folder, json: options.Json = False) -> None:
    """Show who has a login."""
    portable.require("the secured broker")
    from negobus_services.processes.security import credentials

    users = credentials.users(folder)
    if json:
        output.print_json({"name": name, "role": user.role} for name, user in users.items())
    else:
        print("\n".join(f"{user.role:<10} {name}" for name, user in users.items()) or "No logins are issued.")
