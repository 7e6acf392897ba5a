"""Commands through a Windows Hermes, which runs them in Git Bash."""

import pytest

from engine.flow.quoting import fill_shell
from tests.support.flows import run
from tests.support.tool_flows import chain, step
from tests.support.windows import IS_WINDOWS

pytestmark = pytest.mark.skipif(not IS_WINDOWS, reason="It is about Git Bash.")


@pytest.mark.parametrize("value", [r"\\nas\it's \$(echo run) é 世界\\", "x " * 5_000, "a\r\nb"], ids=len)
def test_a_value_arrives_as_it_is(live, tmp_path, value):
    command = fill_shell("printf %s V > seen", [(10, 11)], [value])
    node = run(live, chain(step(command, tmp_path)))["nodes"]["s0"]
    assert node["status"] == "done", node["error"]
    assert (tmp_path / "seen").read_bytes() == value.encode()


def test_the_folder_that_a_command_ends_in_is_a_path_of_windows(live, tmp_path):
    (tmp_path / "below").mkdir()
    node = run(live, chain(step("cd below", tmp_path)))["nodes"]["s0"]
    assert node["outputs"].get("cwd") == str(tmp_path / "below"), node["error"]
