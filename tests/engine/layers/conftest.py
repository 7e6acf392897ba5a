import pytest

from tests.support.layers import Bench


@pytest.fixture
def bench(home):
    return Bench(home)
