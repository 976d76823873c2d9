"""Tells a disk that other machines may share from a local one."""

from pathlib import Path
from typing import NamedTuple

import psutil

_SHARED = (
    *("nfs", "cifs", "smb", "afp", "afs", "webdav", "lustre", "gpfs", "ceph", "beegfs", "panfs", "wekafs"),
    *("gfs2", "ocfs2", "pvfs2", "9p", "virtiofs", "vboxsf", "fuse.", "macfuse", "osxfuse"),
)
"""How the names of such file systems begin. One in user space, as sshfs is, may be anything."""
_LOCAL_LOCKS = {
    "nolock",
    "nolocks",
    "locallocks",
    "local_lock=all",
    "local_lock=flock",
    "local_lock=posix",
    "nobrl",
}
"""Mount options with which a lock holds only on the machine that takes it."""


class SharedDisk(NamedTuple):
    """If its locks `reach_all`, they are known to hold on every machine that has mounted it."""

    kind: str
    mount: str
    reach_all: bool


def shared_disk(folder: Path) -> SharedDisk | None:
    """The shared disk that holds the folder, or None if the folder is on a local disk."""
    folder = folder.resolve()
    if folder.drive.startswith("\\\\"):  # Windows resolves a mapped drive to its share too
        return SharedDisk("smb", folder.drive, True)
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    # Of two mounts in one place, as an automounter leaves them, the later one is seen.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    if mount is None or not (mount.fstype == "fuse" or mount.fstype.startswith(_SHARED)):
        return None
    options = set(mount.opts.split(","))
    has_server_locks = mount.fstype.startswith(("nfs", "cifs", "smb", "ceph")) or "flock" in options
    return SharedDisk(mount.fstype, mount.mountpoint, has_server_locks and _LOCAL_LOCKS.isdisjoint(options))
