"""A real sshd on loopback, with keys and a config of its own, that lets in a second user."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock

from engine.remote.address import SERVER_FOLDER
from tests.support.hermes import REPO

USER = "clew-test"
SSHD = "/usr/sbin/sshd"


class NoSshServer(Exception):
    """Says what this machine lacks."""


class SshServer:
    """`home` is the second user's HOME. With `path` first on PATH, `ssh` knows the server and has the key."""

    def __init__(self, home_name="home", has_clew=True):
        if sys.platform != "linux" or os.geteuid() or not Path(SSHD).exists():
            raise NoSshServer("A second user and an sshd need root and openssh-server, on Linux.")
        self.uid = _second_user()
        self.python = _python_for_second_user()
        # pytest's own folders are closed to other users.
        self.folder = Path(tempfile.mkdtemp(prefix="clew-ssh-"))
        self.folder.chmod(0o755)
        self.home, self.path = self.folder / home_name, self.folder / "bin"
        self.hermes_home, self.known_hosts = self.home / ".hermes", self.folder / "known_hosts"
        for folder in (self.hermes_home, self.path):
            folder.mkdir(parents=True)
        for name in ("host_key", "key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name], check=True)
        self.known_hosts.write_text(f"test-server {(self.folder / 'host_key.pub').read_text()}")
        self.configure_client()
        script(self.path / "ssh", f'exec {shutil.which("ssh")} -F {self.folder}/ssh_config "$@"')
        if has_clew:
            self.install_clew()
        self.hand_over()
        self._start()

    def address(self, port=None):
        return f"ssh://{USER}@127.0.0.1:{port or self.port}"

    def configure_client(self, key=None, known_hosts=None):
        settings = {
            "IdentityFile": key or self.folder / "key",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "HostKeyAlias": "test-server",
            "UserKnownHostsFile": known_hosts or self.known_hosts,
            "GlobalKnownHostsFile": os.devnull,
        }
        (self.folder / "ssh_config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))

    def install_clew(self, first=""):
        """Where `clew remote setup` puts it. `first` is a line of sh to run before it."""
        python = self.home / "python"
        if not python.exists():
            subprocess.run([self.python, "-m", "venv", "--without-pip", python], check=True)
            (packages,) = python.glob("lib/*/site-packages")
            (packages / "clew.pth").write_text(f"{REPO}\n{sysconfig.get_path('purelib')}\n")
        self.program = self.home / SERVER_FOLDER / "bin" / "clew"
        script(self.program, f'{first}\nexec {python}/bin/python -P -m app "$@"')
        self.hand_over()

    def hand_over(self):
        """Makes what the test has put into the home the second user's."""
        subprocess.run(["chown", "-hR", f"{USER}:", self.home], check=True)

    def processes(self, word):
        """This server's own `clew serve` or `clew engine` processes."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                command = process.cmdline()
                if command and command[0].startswith(str(self.home)) and word in command:
                    found.append(process)
        return found

    def kill(self, word):
        for process in self.processes(word):
            with suppress(psutil.Error):
                process.kill()

    def close(self):
        self.kill("engine")
        self.kill("serve")
        self._sshd.terminate()
        self._sshd.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _start(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.folder / "host_key",
            "AuthorizedKeysFile": self.folder / "key.pub",
            "AllowUsers": USER,
            "AuthenticationMethods": "publickey",
            "PidFile": "none",
            "StrictModes": "no",
            "SetEnv": f'"HOME={self.home}" "TMPDIR={self.home}" "CLEW_HERMES_PYTHON={self.home}/no-hermes"',
        }
        config, log = self.folder / "sshd_config", self.folder / "sshd.log"
        config.write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        self._sshd = subprocess.Popen([SSHD, "-D", "-E", log, "-f", config])
        while not (log.exists() and "Server listening" in log.read_text()):
            with suppress(subprocess.TimeoutExpired):
                self._sshd.wait(0.02)
                raise AssertionError(log.read_text())


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def _second_user():
    """It has no password and no home, so only a server that is given a key for it lets it in."""
    import pwd

    with FileLock(Path(tempfile.gettempdir()) / f"{USER}.lock"):
        with suppress(KeyError):
            return pwd.getpwnam(USER).pw_uid
        command = ["useradd", "--system", "--no-create-home", "-d", "/", "-s", "/bin/sh", "-p", "*", USER]
        if subprocess.run(command, check=False).returncode:
            raise NoSshServer(f"The user {USER} could not be made.")
    return pwd.getpwnam(USER).pw_uid


def _python_for_second_user():
    """The tests' own may lie in root's home. The system's does as well if it is the same version."""
    reads = f"test -r {shlex.quote(str(REPO))}/app/__main__.py -a -r {shlex.quote(sysconfig.get_path('purelib'))}"
    for python in (os.path.realpath(sys.executable), f"/usr/bin/python3.{sys.version_info.minor}"):
        if not subprocess.run(["sh", "-c", f"{reads} -a -x {shlex.quote(python)}"], user=USER, check=False).returncode:
            return python
    raise NoSshServer(f"The user {USER} can't read this checkout, or run a Python of its version.")
