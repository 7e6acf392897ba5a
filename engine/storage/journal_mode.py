"""Whether SQLite's write-ahead log (WAL) is safe for a file. Where it is not, the rollback journal is used."""

import sqlite3
from pathlib import Path

# WAL needs memory that all users of the file share. Network, FUSE and VM-shared folders don't give that.
_LOCAL_FILE_SYSTEMS = frozenset(
    {"apfs", "bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "hfs", "ntfs", "overlay", "tmpfs", "xfs", "zfs"}
)


def wal_is_safe(folder: Path) -> bool:
    return not has_wal_race(sqlite3.sqlite_version_info) and is_on_local_disk(folder)


def has_wal_race(version: tuple[int, int, int]) -> bool:
    """These versions can lose writes when several connections write and checkpoint at once."""
    return not (version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51, 0) or (3, 44, 6) <= version < (3, 45, 0))


def is_on_local_disk(folder: Path) -> bool:
    import psutil

    real = folder.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    # Of two mounts on one folder, the later hides the earlier.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return mount is not None and mount.fstype.lower() in _LOCAL_FILE_SYSTEMS and "remote" not in mount.opts.split(",")
