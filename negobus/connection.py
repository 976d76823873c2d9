"""Where a broker is and how to log in to it."""

import os
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from negobus.errors import InputError
from negobus_schemas import topics


class Connection(Struct, frozen=True):
    """A broker, a login and a topic root. Its text form holds no secret."""

    host: str
    port: int
    root: str = topics.DEFAULT_ROOT
    tls: bool = False
    username: str | None = None
    password: str | None = None
    ca_file: str | None = None

    @classmethod
    def parse(cls, url: str | None = None, root: str | None = None) -> "Connection":
        """From mqtt://HOST:PORT or mqtts://HOST:PORT. The NEGOBUS_* variables give whatever is left out."""
        env = os.environ
        url = url or env.get("NEGOBUS_BROKER") or "mqtt://127.0.0.1"
        root = root or env.get("NEGOBUS_TOPIC_ROOT") or topics.DEFAULT_ROOT
        if not topics.NAME.fullmatch(root):
            raise InputError(f"the topic root {root!r} must be {topics.NAME_RULE}")
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            host, port = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host or parts.scheme not in ("mqtt", "mqtts"):
            raise InputError("the broker's URL must look like mqtt://HOST:PORT or mqtts://HOST:PORT")
        tls = parts.scheme == "mqtts"
        return cls(
            host,
            port or (8883 if tls else 1883),
            root,
            tls,
            unquote(parts.username) if parts.username else env.get("NEGOBUS_USERNAME"),
            unquote(parts.password) if parts.password else env.get("NEGOBUS_PASSWORD"),
            env.get("NEGOBUS_CA_FILE"),
        )

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"

    def environment(self) -> dict[str, str]:
        """The variables from which `parse` gives this connection in another process."""
        values = {
            "NEGOBUS_BROKER": self.url,
            "NEGOBUS_TOPIC_ROOT": self.root,
            "NEGOBUS_USERNAME": self.username,
            "NEGOBUS_PASSWORD": self.password,
            "NEGOBUS_CA_FILE": self.ca_file,
        }
        return {name: value for name, value in values.items() if value is not None}

    def __repr__(self) -> str:
        return f"Connection({self.url}, root={self.root})"
