"""The hosts and containers that the window offers."""

import os
import sys
from pathlib import Path

import pytest

from engine.errors import ClewError
from engine.remote.known_places import containers, ssh_hosts
from tests.support.crons import put
from tests.support.ssh_server import script


def test_hosts_come_from_the_config_and_what_it_includes(tmp_path):
    assert ssh_hosts() == []
    folder = Path.home() / ".ssh"
    lines = [
        "\ufeffHost box *.example !other pi? # not this",
        "  HostName ignored.example",
        'include conf.d/* "~/my hosts" missing',
        f'Include "{put(tmp_path / "far", "Host far")}"',
        'HOST = "quoted" box -oProxyCommand=x',
        "#Host commented",
    ]
    put(folder / "config", "\r\n".join(lines))
    put(folder / "conf.d" / "b", "Host=second\nInclude config")
    put(folder / "conf.d" / "a", "Host\tfirst")
    put(Path.home() / "my hosts", "Match all\nHost mine")
    assert ssh_hosts() == ["box", "first", "second", "mine", "far", "quoted"]


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a script of sh.")
def test_containers_come_from_docker_ps(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    with pytest.raises(ClewError, match="no `docker`"):
        containers()
    script(tmp_path / "docker", '[ "$1" = ps ] && echo hermes && echo db,web/db')
    assert containers() == ["hermes", "db"]
    script(tmp_path / "docker", "echo Cannot connect to the Docker daemon >&2; exit 1")
    with pytest.raises(ClewError, match="Docker daemon"):
        containers()
