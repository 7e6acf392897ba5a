"""Listing and adding the secrets of a profile's .env."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.api import secrets
from engine.errors import Conflict, InvalidInput
from engine.home.env_edit import _quoted
from engine.home.env_file import read_env, variables_in
from tests.support.windows import IS_WINDOWS


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b"KEY=new\n"),
        (b"\xef\xbb\xbf# caf\xe9\r\nA=1", b"\xef\xbb\xbf# caf\xe9\r\nA=1\r\nKEY=new\r\n"),
        (b"KEY=1\n\nexport KEY='2\n2'\n# KEY=3\nbad line\n", b"KEY=1\n\nexport KEY=new\n# KEY=3\nbad line\n"),
        ("\ufeffA=1\n".encode("utf-16-le"), "\ufeffA=1\nKEY=new\n".encode("utf-16-le")),
    ],
)
def test_the_other_bytes_are_kept(api, home, before, after):
    (file := home / ".env").write_bytes(before)
    file.chmod(0o640)
    mode = file.stat().st_mode
    secrets.add(api, "KEY", " new\n", replace=True)
    assert (file.read_bytes(), file.stat().st_mode) == (after, mode)


def test_a_value_is_replaced_only_when_asked_and_is_stored_nowhere_else(api, home):
    secrets.add(api, "ZED", "first value")
    secrets.add(api, "ABC", "other")
    with pytest.raises(Conflict):
        secrets.add(api, "ZED", "second")
    assert (secrets.names(api), read_env(home)["ZED"]) == (["ABC", "ZED"], "first value")
    assert [path.name for path in home.rglob("*") if path.is_file() and b"first value" in path.read_bytes()] == [".env"]
    assert IS_WINDOWS or (home / ".env").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "value"), [("A B", "x"), ("1A", "x"), ("PATH", "x"), ("A", ""), ("A", "x\nB=1"), ("A", "${HOME}")]
)
def test_what_can_not_be_stored_changes_nothing(api, home, name, value):
    with pytest.raises(InvalidInput):
        secrets.add(api, name, value)
    assert not (home / ".env").exists()


@given(st.text("ab \\'\"#$=né`", min_size=1))
def test_any_value_is_read_back(value):
    assert variables_in(f"A={_quoted(value)}\nB=1\n".encode()) == {"A": value, "B": "1"}
