import pytest

from engine.errors import InvalidInput, Refused
from engine.home.profiles import Home
from engine.home.scripts import MAX_SCRIPT_BYTES, Script, script_problems
from tests.support.crons import put


def test_a_save_keeps_the_mode_and_the_old_text(home):
    path = put(home / "scripts" / "sub" / "a.sh", "old\r\n", 0o750)
    mode = path.stat().st_mode
    Script(Home(home), "sub/a.sh").write("old\r\n", "new\r\n")
    assert (path.read_bytes(), path.stat().st_mode) == (b"new\r\n", mode)
    assert [version.content for version in Script(Home(home), str(path)).history()] == ["old\r\n"]


def test_nothing_outside_scripts_is_read_or_written(home):
    outside = put(home / "outside.py", "private")
    put(home / "scripts" / "a.py", "").with_name("link.py").symlink_to(outside)
    for reference in ("../outside.py", str(outside), "link.py"):
        script = Script(Home(home), reference)
        with pytest.raises(Refused):
            script.read()
        with pytest.raises(Refused):
            script.write("private", "changed")
    assert outside.read_text() == "private"


def test_the_size_limit_holds_both_ways(home):
    full = "x" * MAX_SCRIPT_BYTES
    path, script = put(home / "scripts" / "a.py", full), Script(Home(home), "a.py")
    with pytest.raises(InvalidInput, match="256 KiB"):
        script.write(script.read(), full + "x")
    put(path, full + "x")
    with pytest.raises(InvalidInput, match="256 KiB"):
        script.read()


def test_an_argument_after_the_name_is_explained(home):
    put(home / "scripts" / "remind.sh", "")
    (problem,) = script_problems(Home(home), "remind.sh evening")
    assert "passes no arguments" in problem.message
