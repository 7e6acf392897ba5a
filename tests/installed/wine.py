"""Windows under Wine, in a minimal Debian 13: Python, Clew's libraries, and Hermes 0.22 in a Python of its own."""

import os
import re
import shutil
import subprocess
import tomllib

from tests.installed.root import HOME, Root
from tests.installed.steps import run, step
from tests.support.hermes import REPO

PYTHON = r"C:\python\python.exe"
HERMES_PYTHON = r"C:\hermes\Scripts\python.exe"
CHECKOUT = r"C:\clew"
_PACKAGES = (
    "wine wine64 nsis binutils-mingw-w64-x86-64 fonts-dejavu-core libgnutls30t64 libgl1 "
    "libxcomposite1 libxcursor1 libxfixes3 libxi6 libxinerama1 libxrandr2 libxrender1"
)
_VARIABLES = (
    "WINEDEBUG=-all",
    # numpy needs Microsoft's C runtime. Wine would offer to download .NET and a browser.
    "WINEDLLOVERRIDES=ucrtbase,mscms,icuuc=n,b;mscoree,mshtml=",
    "PIP_DISABLE_PIP_VERSION_CHECK=1",
    # Wine lacks the call with which pip checks a certificate against those of Windows. It then uses its own.
    "PIP_USE_DEPRECATED=legacy-certs",
)


class Wine(Root):
    """It is made once, and kept in the work folder."""

    def __init__(self, work):
        super().__init__(work, "windows", "trixie", keep=True)
        self.drive, self._mamba = self.home / ".wine/drive_c", work / "mamba"
        self.path_folders = [r"C:\python\Library\bin", r"C:\bash\Library\usr\bin"]
        self._once(self._install_wine)
        # Wine's own services would inherit the pipes of the first command, and hold them open.
        for words in (["wineserver", "-p120"], ["wineboot"]):
            subprocess.run(self.command(*words), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for part in (self._install_pythons, self._install_libraries, self._stand_in_for_dlls, self._install_hermes):
            self._once(part)

    def __enter__(self):
        return self

    def __exit__(self, *fault):
        # Wine's services would outlive their display.
        subprocess.run(self.command("wineserver", "-k"))

    def command(self, *words):
        return super().command(*_VARIABLES, f"WINEPATH={';'.join(self.path_folders)}", *words)

    def focus(self, window):
        """With no window manager, Wine gives a window the keys only after a click. This one is on the header."""
        super().focus(window)
        self.xdotool("sleep", 2, "mousemove", "--window", window, 400, 8, "click", 1)

    def forget(self, *folders):
        """Removes these folders of drive C, which an earlier try-out left."""
        for folder in folders:
            shutil.rmtree(self.drive / folder, ignore_errors=True)

    def copy_checkout(self):
        """Puts the checkout's files at CHECKOUT, as they are now."""
        names = run("git", "-C", REPO, "ls-files", "--cached", "--others", "--exclude-standard", "-z").split("\0")
        shutil.rmtree(self.drive / "clew", ignore_errors=True)
        for name in names:
            if (REPO / name).is_file():
                (self.drive / "clew" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(REPO / name, self.drive / "clew" / name)
        run("chown", "-R", "1000:1000", self.drive / "clew")

    def pip(self, python, *words):
        return self.as_user(*self.trust_for_pip(), "wine", python, "-m", "pip", "install", "--quiet", *words)

    def _once(self, part):
        if not (done := self.path / f"var/lib{part.__name__}").exists():
            step(part.__doc__)
            part()
            done.touch()

    def _install_wine(self):
        """Wine is installed"""
        self.install(*_PACKAGES.split())

    def _install_pythons(self):
        """conda-forge gives Windows' Pythons, and a bash for Hermes"""
        wanted = {"python": "python=3.11 pip icu", "python-3.14": "python=3.14 pip", "bash": "m2-bash"}
        channel = ("--platform", "win-64", "--override-channels", "--channel", "conda-forge")
        for folder, packages in wanted.items():
            shutil.rmtree(self.drive / folder, ignore_errors=True)
            places = ("--root-prefix", self._mamba, "--prefix", self.drive / folder)
            variables = os.environ | {"CONDA_OVERRIDE_WIN": "10"}
            run("micromamba", "create", "--yes", "--always-copy", *places, *channel, *packages.split(), env=variables)
            # Made on Linux, this holds the packages that suit any system, and would hide Lib from Wine.
            for packages_folder in (self.drive / folder).glob("lib/python3*/site-packages"):
                shutil.copytree(packages_folder, self.drive / folder / "Lib/site-packages", dirs_exist_ok=True)
            shutil.rmtree(self.drive / folder / "lib", ignore_errors=True)
        self.hand_over()

    def _install_libraries(self):
        """pip installs Clew's libraries and pytest"""
        self.copy_checkout()
        project = tomllib.loads((REPO / "pyproject.toml").read_text("utf-8"))["project"]
        for_tests = ("grimp", "httpx", "hypothesis", "pytest", "pytest-qt", "pytest-timeout", "pytest-xdist")
        constraints = ("--constraint", rf"{CHECKOUT}\packaging\constraints.txt")
        self.pip(PYTHON, "--no-compile", *constraints, *project["dependencies"], *for_tests)

    def _stand_in_for_dlls(self):
        """Two DLLs stand in for parts of Windows that Qt needs and Wine lacks. They are never shipped"""
        icu = next(self.drive.glob("python/Library/bin/icuuc[0-9]*.dll"))
        version = icu.stem.removeprefix("icuuc")
        for name in ("icuuc", "icudt"):
            shutil.copy(icu.with_name(f"{name}{version}.dll"), self.drive / "windows/system32")
        # This one has Windows' name, but not its functions' names.
        icu.with_name("icuuc.dll").unlink(missing_ok=True)
        forwards = [f"{name}={icu.stem}.{name}_{version}" for name in self._imports("Qt6Core.dll", "icuuc.dll")]
        self._link("icuuc", forwards)
        self._link("mscms", [f"{name}=zero" for name in self._imports("plugins/platforms/qwindows.dll", "mscms.dll")])

    def _imports(self, qt_file, dll):
        path = f"{HOME}/.wine/drive_c/python/Lib/site-packages/PySide6/{qt_file}"
        table = self.as_user("x86_64-w64-mingw32-objdump", "-p", path).partition(f"DLL Name: {dll}")[2]
        return re.findall(r"^\t[0-9a-f]+\s.*\s(\w+)$", table.partition("\n\n")[0], re.MULTILINE)

    def _link(self, name, exports):
        (self.home / "dll.def").write_text("\n".join(["EXPORTS", *exports, ""]))
        (self.home / "dll.s").write_text(".globl zero\nzero: xor %eax, %eax\nret\n")
        self.as_user("x86_64-w64-mingw32-as", "dll.s", "-o", "dll.o")
        dll = f".wine/drive_c/windows/system32/{name}.dll"
        self.as_user("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "dll.o", "dll.def", "-o", dll)

    def _install_hermes(self):
        """pip installs the Hermes 0.22 that packaging/setup-hermes pinned"""
        pinned = REPO / ".tools/hermes-0.22/pinned.txt"
        shutil.copy(pinned, self.drive)
        self.as_user("wine", r"C:\python-3.14\python.exe", "-m", "venv", r"C:\hermes")
        self.pip(HERMES_PYTHON, "--no-compile", "--no-deps", "--require-hashes", "--requirement", r"C:\pinned.txt")
        self.pip(HERMES_PYTHON, "--no-compile", pinned.read_text("utf-8").split()[0], "aiohttp")
