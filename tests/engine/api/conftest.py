"""The API's tests run twice: in process, and through the pipe that reaches another machine."""

import pytest

from tests.support.piped import PipedServer
from tests.support.serialised import api_of


@pytest.fixture(params=["in_process", "piped"])
def api(request, workspace):
    with api_of(workspace) if request.param == "in_process" else PipedServer(workspace).api() as opened:
        yield opened
