from functools import partial

import pytest

from tests.engine.learning.runs import LearnedJob


@pytest.fixture
def learned(workspace):
    return partial(LearnedJob, workspace)
