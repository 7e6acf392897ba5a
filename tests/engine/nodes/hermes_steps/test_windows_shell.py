"""Commands for a Windows Hermes, which runs them in Git Bash."""

import shutil
import subprocess

import pytest

from engine.flow.quoting import fill_shell
from engine.in_hermes.shell import _from_a_file, own_shell
from tests.support.agent import grant_all
from tests.support.flows import run
from tests.support.tool_flows import chain, step
from tests.support.windows import IS_WINDOWS, needs_hermes_shell

pytestmark = pytest.mark.skipif(not IS_WINDOWS, reason="It is about Git Bash.")


@pytest.mark.parametrize("value", [r"\\nas\it's \$(echo run) é 世界\\", "x " * 5_000, "a\r\nb"], ids=len)
def test_a_value_arrives_as_it_is(value):
    with own_shell("", {}) as state:
        command = _from_a_file(fill_shell("printf %s V", [(10, 11)], [value]), state)
        assert subprocess.run([shutil.which("bash"), "-c", command], capture_output=True).stdout == value.encode()


@needs_hermes_shell
def test_the_folder_that_a_command_ends_in_is_a_path_of_windows(live, tmp_path):
    (tmp_path / "below").mkdir()
    grant_all(live, flow := chain(step("cd below", tmp_path)))
    assert run(live, flow)["nodes"]["s0"]["outputs"]["cwd"] == str(tmp_path / "below")
