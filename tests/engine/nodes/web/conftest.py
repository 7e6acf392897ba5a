import pytest

from tests.support.web import ALLOW_PRIVATE, Site


@pytest.fixture
def site(home):
    """The home lets its flows read it."""
    (home / "config.yaml").write_text(ALLOW_PRIVATE)
    with Site() as server:
        yield server


@pytest.fixture
def other_site():
    with Site() as server:
        yield server
