import errno
import fcntl
import os

import pytest

from negobus.errors import InputError
from negobus.transport.connection import Connection
from negobus.transport.login import hold_login

CLEAN = "NEGOBUS_BROKER=mqtts://h:1\nNEGOBUS_NAME=ann\nNEGOBUS_USERNAME=ann\nNEGOBUS_PASSWORD=s3cret\n"
VARIABLES = dict(line.split("=") for line in CLEAN.split())


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n"),
        "# NEGOBUS_NAME=old\n\n" + "".join(f'export {name}="{value}"\n' for name, value in VARIABLES.items()),
    ],
)
def test_a_login_reads_the_same_however_it_was_saved(text, tmp_path):
    (tmp_path / "ann.env").write_bytes(text.encode())
    with hold_login(tmp_path) as variables:
        assert variables == VARIABLES


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no login in"), (b"hello", "no line NEGOBUS_USERNAME"), (CLEAN.encode("utf-16"), "not UTF-8")],
)
def test_what_is_no_login_is_refused(content, cause, tmp_path):
    if content:
        (tmp_path / "ann.env").write_bytes(content)
    with pytest.raises(InputError, match=cause), hold_login(tmp_path):
        pass


def test_each_holder_claims_a_free_replica(tmp_path):
    for name in ("ann.2", "ann.10"):
        (tmp_path / f"{name}.env").write_text(CLEAN.replace("ann", name))
    with hold_login(tmp_path) as first, hold_login(tmp_path) as second:
        assert (first["NEGOBUS_NAME"], second["NEGOBUS_NAME"]) == ("ann.2", "ann.10")
        with pytest.raises(InputError, match="is in use"), hold_login(tmp_path):
            pass
    with hold_login(tmp_path) as again:
        assert again == first


@pytest.fixture
def nfs(monkeypatch):
    """As flock(2) describes NFS: an exclusive lock needs a file that is open for writing."""
    real = fcntl.flock

    def flock(descriptor, operation):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")
        real(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", flock)


def test_a_login_on_nfs_is_locked(tmp_path, nfs):
    (tmp_path / "ann.env").write_text(CLEAN)
    with hold_login(tmp_path), pytest.raises(InputError, match="is in use"), hold_login(tmp_path):
        pass
    assert (tmp_path / "ann.env").read_text() == CLEAN


def test_a_login_on_read_only_nfs_works(tmp_path, nfs, monkeypatch):
    (tmp_path / "ann.env").write_text(CLEAN)
    monkeypatch.setattr(os, "access", lambda *_: False)
    with hold_login(tmp_path) as variables:
        assert variables == VARIABLES


def test_the_files_that_macos_adds_are_not_logins(tmp_path):
    (tmp_path / "ann.10.env").write_text(CLEAN)
    (tmp_path / "._a.env").write_bytes(b"\x00\x05\x16\x07")
    with hold_login(tmp_path) as variables:
        assert variables == VARIABLES


def test_a_deleted_login_or_authority_may_have_been_revoked(tmp_path):
    with pytest.raises(InputError, match="has been revoked"), hold_login(tmp_path / "gone"):
        pass
    with pytest.raises(InputError, match="has been revoked"):
        Connection.parse(None, None, VARIABLES | {"NEGOBUS_CA_FILE": str(tmp_path / "ca.crt")})


def test_a_login_is_not_sent_in_the_clear_or_used_where_the_broker_would_ignore_it():
    with pytest.raises(InputError, match="only over TLS"):
        Connection.parse("mqtt://h", None, VARIABLES)
    with pytest.raises(InputError, match="only under the topic root cup"):
        Connection.parse(None, "other", VARIABLES | {"NEGOBUS_TOPIC_ROOT": "cup"})
    connection = Connection.parse(None, None, VARIABLES)
    with pytest.raises(InputError, match="under the name bob"):
        connection.check_name("bob")
    assert "s3cret" not in repr(connection)
