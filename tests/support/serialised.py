"""An Api whose every call, result, error and event goes through its serialised form, as over a pipe."""

from engine.api import Actor, Api
from engine.api.core import serialised
from engine.api.core.context import OpenProfile
from engine.api.core.local import LocalConnection
from engine.errors import ClewError

PERSON = Actor("person")


def api_of(workspace, actor=PERSON):
    """It shares the workspace, so that a test can set things up and look at them behind the API's back."""
    return Api(SerialisedConnection(local_api_of(workspace).connection), actor)


def local_api_of(workspace, actor=PERSON):
    """As the program itself has it, for benchmarks and pictures."""
    return Api(LocalConnection(OpenProfile(workspace.home, workspace)), actor)


class SerialisedConnection:
    def __init__(self, inner):
        self._inner = inner
        self.address, self.now, self.reconnect = inner.address, inner.now, inner.reconnect
        self.stop_task, self.local_file, self.close = inner.stop_task, inner.local_file, inner.close

    def call(self, request):
        try:
            result = self._inner.call(serialised.decode_request(serialised.encode_request(request)))
        except ClewError as error:
            raise serialised.decode_error(serialised.encode_error(error)) from error
        return serialised.decode_result(request.name, serialised.encode_result(result))

    def subscribe(self, kind, actor, listener):
        return self._inner.subscribe(
            kind, actor, lambda event: listener(serialised.decode_event(kind, serialised.encode_event(event)))
        )

    def open_profile(self, name):
        return SerialisedConnection(self._inner.open_profile(name))
