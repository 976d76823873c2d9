"""A broker of our own on loopback: Mosquitto where it is installed, else amqtt."""

import os
import random
import shutil
import socket
import sys
from pathlib import Path

from negobus.errors import InputError
from negobus_services.bundled import bundled

HOST = "127.0.0.1"
KINDS = ("mosquitto", "amqtt")


def find_mosquitto() -> str | None:
    """Packages put it in an sbin folder, which an ordinary user's PATH leaves out."""
    folders = [os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"]
    return shutil.which("mosquitto", path=os.pathsep.join(folders))


def free_port() -> int:
    """A port below the range that outgoing connections use, so that it stays free while a broker restarts."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        if not _in_use(port):
            return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def broker_command(kind: str | None, port: int, scratch: Path) -> list[str]:
    mosquitto = None if kind == "amqtt" else find_mosquitto()
    if mosquitto is None:
        if kind == "mosquitto":
            raise InputError("Mosquitto is not installed: install it, or leave --broker out to use amqtt")
        return [sys.executable, "-Pm", "negobus_services.launcher.amqtt_broker", HOST, str(port)]
    config = scratch / "mosquitto.conf"
    shared = bundled("broker_config/limits.conf").read_text()
    config.write_text(f"{shared}\nlistener {port} {HOST}\nallow_anonymous true\n")
    return [mosquitto, "-c", str(config)]


def _in_use(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((HOST, port))
        except OSError:
            return True
    return False
