"""Lists each backup with its age, for the agent to judge."""

import time
from pathlib import Path

BACKUPS = Path("/mnt/nas/backups")


def describe(archive: Path) -> str:
    status = archive.stat()
    hours = (time.time() - status.st_mtime) / 3600
    return f"{archive.name}: {status.st_size / 1e9:.1f} GB, {hours:.0f} h old"


def main() -> None:
    print(f"Backups in {BACKUPS}:")
    for archive in sorted(BACKUPS.iterdir()):
        if archive.is_file():
            print(describe(archive))


if __name__ == "__main__":
    main()
