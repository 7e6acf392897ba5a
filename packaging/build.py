#!/usr/bin/env python3
"""Builds this system's installers: a .deb and a tarball, a Windows installer, or a macOS disk image."""

import argparse
import platform
import shutil
import subprocess
import sys
import tomllib
import venv
from functools import partial
from pathlib import Path
from string import Template

from bundle import APP_ID, HERE, ROOT

sys.path.append(str(ROOT))
from engine import VERSION

PYINSTALLER = "pyinstaller==6.22.3"
MAX_DOWNLOAD = 120_000_000


def run(*command: object) -> None:
    subprocess.run([str(part) for part in command], check=True)


def freeze(work: Path) -> Path:
    """In an environment of its own, so that no development tool finds its way into the bundle."""
    python = work / "env" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(work / "env", with_pip=True, symlinks=sys.platform != "win32")
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    run(python, "-m", "pip", "install", "--quiet", "--constraint", HERE / "constraints.txt", PYINSTALLER, *needs)
    folders = ("--workpath", work / "analysis", "--distpath", work / "frozen")
    run(python, "-m", "PyInstaller", "--noconfirm", "--clean", "--log-level=WARN", *folders, HERE / "clew.spec")
    return work / "frozen"


def for_linux(frozen: Path, work: Path, into: Path, level: int) -> list[Path]:
    program, tree = frozen / "clew", work / "deb"
    # Wheels come stripped, or with patched headers that strip would damage. Python's own libraries do not.
    run("strip", "--strip-unneeded", *program.glob("_internal/libpython*"), *program.glob("**/lib-dynload/*.so"))
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(program, tree / "opt/clew", symlinks=True)
    for source, target in {
        HERE / "linux/clew.desktop": "usr/share/applications/clew.desktop",
        HERE / "linux/metainfo.xml": f"usr/share/metainfo/{APP_ID}.metainfo.xml",
        ROOT / "LICENSE": "usr/share/doc/clew/copyright",
        HERE / "linux/prerm": "DEBIAN/prerm",
        ROOT / "resources/icons/clew.svg": "usr/share/icons/hicolor/scalable/apps/clew.svg",
    }.items():
        (tree / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tree / target)
    (tree / "usr/bin").mkdir()
    (tree / "usr/bin/clew").symlink_to("/opt/clew/clew")
    (tree / "usr/share/doc/clew/THIRD-PARTY.txt").symlink_to("/opt/clew/_internal/THIRD-PARTY.txt")
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    kib = sum(path.lstat().st_size for path in tree.rglob("*")) // 1024
    control = Template((HERE / "linux/control").read_text("utf-8"))
    (tree / "DEBIAN/control").write_text(
        control.substitute(version=VERSION, architecture=architecture, kib=kib, glibc=platform.libc_ver()[1]), "utf-8"
    )
    for source in (ROOT / "LICENSE", HERE / "linux/clew.desktop", HERE / "linux/add-to-menu"):
        shutil.copy(source, program)
    run("chmod", "-R", "u+w,go-w,a+rX", tree, program)
    deb, tarball = (
        into / f"clew_{VERSION}_{architecture}.deb",
        into / f"clew-{VERSION}-linux-{platform.machine()}.tar.xz",
    )
    run("dpkg-deb", "--root-owner-group", "-Zxz", f"-z{level}", "--build", tree, deb)
    run(
        "tar",
        "--create",
        "--owner=0",
        "--group=0",
        "--sort=name",
        f"-Ixz -T0 -{level}",
        "-f",
        tarball,
        "-C",
        frozen,
        "clew",
    )
    return [deb, tarball]


def for_windows(frozen: Path, work: Path, into: Path) -> list[Path]:
    installer = into / f"clew-{VERSION}-windows-setup.exe"
    compiler = shutil.which("makensis") or r"C:\Program Files (x86)\NSIS\makensis.exe"
    defines = (f"-DVERSION={VERSION}", f"-DPROGRAM={frozen / 'clew'}", f"-DINSTALLER={installer}")
    run(compiler, "-V2", "-WX", *defines, HERE / "windows" / "clew.nsi")
    return [installer]


def for_macos(frozen: Path, work: Path, into: Path) -> list[Path]:
    image, tree = into / f"clew-{VERSION}-macos-{platform.machine()}.dmg", work / "dmg"
    shutil.rmtree(tree, ignore_errors=True)
    run("ditto", frozen / "Clew.app", tree / "Clew.app")
    (tree / "Applications").symlink_to("/Applications")
    run("hdiutil", "create", "-volname", "Clew", "-srcfolder", tree, "-format", "ULMO", "-ov", image)
    return [image]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "installers", help="for what is made on the way")
    parser.add_argument("--into", type=Path, default=ROOT / "dist", help="for the installers")
    parser.add_argument("--quick", action="store_true", help="on Linux, compress lightly: for a try-out, not a release")
    parser.add_argument("--freeze-only", action="store_true", help="stop at the program's folder, WORK/frozen")
    options = parser.parse_args()
    work, into = options.work.resolve(), options.into.resolve()
    into.mkdir(parents=True, exist_ok=True)
    linux = partial(for_linux, level=0 if options.quick else 6)
    package = {"linux": linux, "win32": for_windows, "darwin": for_macos}[sys.platform]
    frozen = freeze(work)
    installers = [] if options.freeze_only else package(frozen, work, into)
    for path in installers:
        print(f"{path}  {path.stat().st_size / 1e6:.1f} MB")
    if not options.quick and (large := [path.name for path in installers if path.stat().st_size > MAX_DOWNLOAD]):
        sys.exit(f"Larger than {MAX_DOWNLOAD // 10**6} MB: {', '.join(large)}")


if __name__ == "__main__":
    main()
