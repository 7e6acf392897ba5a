"""A minimal Debian in a folder, with one ordinary user."""

import os
import shutil

from tests.installed.machine import Machine, clean
from tests.installed.steps import run, step

HOME = "/home/ada"
# The mounts are private to each command, so none is left behind.
_ENTER = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$@"'


class Root(Machine):
    """Xvfb stays outside, so that its libraries can't stand in for ones that Clew forgot to ask for."""

    def __init__(self, work, name, release="bookworm", keep=False):
        """With `keep`, a root that is there already is used as it is."""
        base, self.path = work / release, work / name
        super().__init__(self.path / HOME[1:], work / "screenshots" / name)
        if keep and self.home.exists():
            return
        if not base.exists():
            step(f"debootstrap makes a minimal Debian {release}")
            run("debootstrap", "--variant=minbase", release, work / "base.part")
            (work / "base.part").rename(base)
        shutil.rmtree(self.path, ignore_errors=True)
        run("cp", "--archive", base, self.path)
        for file in ("etc/hosts", "etc/resolv.conf"):
            shutil.copy(f"/{file}", self.path / file)
        self.as_root("apt-get", "update")
        self.as_root("useradd", "--create-home", "--uid", "1000", "ada")

    def command(self, *words):
        return self._enter("1000:1000", clean(HOME, f"HOME={HOME}", f"DISPLAY={self.display}", *words))

    def as_root(self, *words):
        return run(*self._enter("0:0", clean("/", "DEBIAN_FRONTEND=noninteractive", *words)))

    def install(self, *packages):
        self.as_root("apt-get", "install", "--yes", "--no-install-recommends", *packages)

    def hand_over(self, folder=None):
        """Gives the user what was put in their home from outside."""
        run("chown", "-R", "1000:1000", folder or self.home)

    def trust_for_pip(self):
        """The variables with which pip in there trusts the certificates that it trusts out here."""
        if not (certificates := os.environ.get("PIP_CERT")):
            return []
        shutil.copy(certificates, self.path / "etc/pip-certificates")
        return ["PIP_CERT=/etc/pip-certificates"]

    def _enter(self, who, command):
        return ["unshare", "--mount", "sh", "-c", _ENTER, self.path, f"--userspec={who}", self.path, *command]
