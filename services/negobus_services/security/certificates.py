"""A private certificate authority, and the broker's certificate from it. OpenSSL's command makes both."""

import ipaddress
import re
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from negobus.errors import InputError, RunError

DAYS = 825
AUTHORITY_DAYS = 3650
_HOST = re.compile(r"[A-Za-z0-9]([A-Za-z0-9.-]{0,251}[A-Za-z0-9])?")
_SETTINGS = """
[req]
distinguished_name = subject
[subject]
[authority]
basicConstraints = critical, CA:true, pathlen:0
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[broker]
basicConstraints = critical, CA:false
keyUsage = critical, digitalSignature
extendedKeyUsage = serverAuth
authorityKeyIdentifier = keyid
"""
_NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key")


class Pair(NamedTuple):
    key: str
    certificate: str


def alternative_name(host: str) -> str:
    """The host as a certificate names it."""
    try:
        return f"IP:{ipaddress.ip_address(host.partition('%')[0])}"
    except ValueError:
        if not _HOST.fullmatch(host):
            raise InputError(
                f"--host {host!r} must be a host name or an IP address, with no scheme or port"
            ) from None
        return f"DNS:{host}"


def make_authority() -> Pair:
    subject = f"/CN=negobus authority {secrets.token_hex(4)}"
    request = ["req", "-x509", *_NEW_KEY, "-config", "settings", "-extensions", "authority", "-subj", subject]
    return _openssl({"settings": _SETTINGS}, [*request, "-days", str(AUTHORITY_DAYS), "-out", "certificate"])


def make_certificate(authority: Pair, hosts: Sequence[str]) -> Pair:
    settings = f"{_SETTINGS}subjectAltName = {', '.join(map(alternative_name, hosts))}\n"
    signer = [
        "-CA",
        "ca.crt",
        "-CAkey",
        "ca.key",
        "-set_serial",
        str(secrets.randbits(63)),
        "-days",
        str(DAYS),
    ]
    return _openssl(
        {"settings": settings, "ca.key": authority.key, "ca.crt": authority.certificate},
        ["req", "-new", *_NEW_KEY, "-config", "settings", "-subj", "/CN=negobus broker", "-out", "request"],
        [
            "x509",
            "-req",
            "-in",
            "request",
            *signer,
            "-extfile",
            "settings",
            "-extensions",
            "broker",
            "-out",
            "certificate",
        ],
    )


def _openssl(files: dict[str, str], *commands: list[str]) -> Pair:
    program = shutil.which("openssl")
    if program is None:
        raise InputError("making certificates needs the openssl command: install it")
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in files.items():
            Path(scratch, name).write_text(text)
        for command in commands:
            done = subprocess.run([program, *command], cwd=scratch, capture_output=True, text=True)
            if done.returncode:
                raise RunError(f"openssl failed: {done.stderr.strip()}")
        return Pair(Path(scratch, "key").read_text(), Path(scratch, "certificate").read_text())
