"""The connection to an engine on another machine."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from engine.api import profiles
from engine.api.core import serialised
from engine.api.core.actor import Actor
from engine.api.core.client import AnyEvent, Api, Request, Subscription
from engine.api.core.use_case import use_case_named
from engine.errors import InvalidInput
from engine.remote.address import parse_address
from engine.remote.dialling import Dialler
from engine.remote.fetched_files import FetchedFiles
from engine.remote.link import LinkTimes, RemoteLink
from engine.remote.messages import CallUseCase, ProfileHandle, ReadPiece, Subscribe
from engine.storage.files import Mark, digest

if TYPE_CHECKING:
    from engine.remote.askpass import SshPrompt

_WHILE_TYPING_S = 150
_WINDOW_KEPT_S = 3600


def open_remote(
    actor: Actor,
    address: str,
    home: str | None = None,
    profile: str | None = None,
    demo: bool = False,
    for_window: bool = False,
    answer: Callable[["SshPrompt"], str | None] | None = None,
) -> Api:
    """Open a profile on another machine. It returns at once, and calls wait for the link or raise why there is none.

    `answer` gets ssh's questions, on a thread of its own, and gives None to refuse. Else ssh asks at the terminal.
    """
    parsed, owned, environment = parse_address(address), ExitStack(), {}
    if answer:
        from engine.remote.askpass import Askpass

        environment = owned.enter_context(Askpass(answer)).environment
    usual = LinkTimes()
    times = LinkTimes(
        greeting_s=_WHILE_TYPING_S if answer or (parsed.kind == "ssh" and os.isatty(2)) else usual.greeting_s,
        keep_s=_WINDOW_KEPT_S if for_window else usual.keep_s,
    )
    return api_over(RemoteLink(Dialler(parsed, environment), home, profile, demo, times), actor, owned)


def api_over(link: RemoteLink, actor: Actor, owned: ExitStack | None = None) -> Api:
    """`owned` is closed with the link."""
    return Api(RemoteConnection(_Shared(link, owned or ExitStack()), ProfileHandle(0)), actor)


class _Shared:
    """What the connections to the profiles of one home share. It is closed with the last of them."""

    def __init__(self, link: RemoteLink, owned: ExitStack) -> None:
        self.link, self.files, self.owned = link, FetchedFiles(), owned
        self.profiles: set[ProfileHandle] = set()
        owned.callback(self.files.close)
        owned.callback(link.close)


class RemoteConnection:
    def __init__(self, shared: _Shared, profile: ProfileHandle) -> None:
        self._shared, self._link, self._profile = shared, shared.link, profile
        self.address = str(shared.link.address)
        shared.profiles.add(profile)

    def call(self, request: Request) -> Any:
        try:
            content = serialised.encode_request(request)
        except UnicodeEncodeError:
            raise InvalidInput("A text that is not UTF-8 can't be sent to another machine.") from None
        message, changes = CallUseCase(next(self._link.ids), self._profile), use_case_named(request.name).changes
        result = serialised.decode_result(request.name, self._link.ask(message, content, changes, request.task))
        if isinstance(result, profiles.ProfileInfo):
            # The key names files on this machine, and two servers may have a home at the same path.
            return replace(result, key=digest([self.address, result.key])[:20], address=self.address)
        return result

    def subscribe(self, kind: type[AnyEvent], actor: Actor, listener: Callable[[AnyEvent], object]) -> Subscription:
        message = Subscribe(next(self._link.ids), self._profile, serialised.name_of(kind), actor)
        self._link.subscribe(message, kind, listener)
        listening = ExitStack()
        listening.callback(self._link.unsubscribe, message.id)
        return listening

    def stop_task(self, task: str) -> None:
        self._link.stop_task(self._profile, task)

    def local_file(self, file_id: str) -> Path:
        files, key = self._shared.files, (self._profile.name, file_id)
        if self._link.state.status != "online" and (copy := files.at_hand(key)):
            return copy
        return files.fetch(key, file_id, partial(self._read_piece, file_id))

    def open_profile(self, name: str) -> "RemoteConnection":
        opened = RemoteConnection(self._shared, ProfileHandle(next(self._link.ids), name))
        try:
            profiles.current(Api(opened, Actor("nobody")))
        except BaseException:
            opened.close()
            raise
        return opened

    def now(self) -> float:
        self._link.was_tried.wait()
        return time.time() + self._link.clock_offset_s

    def reconnect(self) -> None:
        self._link.reconnect()

    def close(self) -> None:
        if self._profile in self._shared.profiles:
            self._shared.profiles.remove(self._profile)
            self._link.close_profile(self._profile)
            if not self._shared.profiles:
                self._shared.owned.close()

    def _read_piece(self, file_id: str, offset: int, unless_mark: Mark | None) -> tuple[Mark, bytes]:
        message = ReadPiece(next(self._link.ids), self._profile, file_id, offset, unless_mark)
        mark, _, piece = self._link.ask(message, b"", changes=False, task="").partition(b"\n")
        return serialised.decode_reply(mark, Mark), piece
