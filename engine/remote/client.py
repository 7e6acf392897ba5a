"""The connection to an engine on another machine."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from engine.api import profiles
from engine.api.core import serialised
from engine.api.core.actor import Actor
from engine.api.core.client import AnyEvent, Api, Request, Subscription
from engine.api.core.use_case import use_case_named
from engine.errors import ClewError, InvalidInput
from engine.remote.address import parse_address
from engine.remote.dialling import Dialler
from engine.remote.errors import UnknownStandIn
from engine.remote.fetched_files import FetchedFiles
from engine.remote.link import LinkTimes, RemoteLink
from engine.remote.messages import CallUseCase, ProfileHandle, ReadPiece, Subscribe
from engine.storage.files import Mark, digest
from engine.storage.redact import STAND_IN, STAND_IN_PREFIX

if TYPE_CHECKING:
    from engine.remote.askpass import SshPrompt

_WHILE_TYPING_S = 150
_WINDOW_KEPT_S = 3600
_SOURCES_REMEMBERED = 1000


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
    The calls of a window never fail for the link: they wait until it is back, or is closed.
    """
    parsed, owned = parse_address(address), ExitStack()
    dialler = Dialler(parsed, {})
    if answer:
        owned.enter_context(dialler.asking(answer))
    usual = LinkTimes()
    times = LinkTimes(
        greeting_s=_WHILE_TYPING_S if answer or (parsed.kind == "ssh" and os.isatty(2)) else usual.greeting_s,
        is_patient=for_window,
        keep_s=_WINDOW_KEPT_S if for_window else usual.keep_s,
    )
    return api_over(RemoteLink(dialler, home, profile, demo, times), actor, owned)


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
        self._lock = threading.Lock()
        self._sources: dict[tuple[str, bytes], set[str]] = {}
        """The queries whose results held stand-ins, by name and content, with those stand-ins."""
        shared.profiles.add(profile)

    def call(self, request: Request) -> Any:
        try:
            content = serialised.encode_request(request)
        except UnicodeEncodeError:
            raise InvalidInput("A text that is not UTF-8 can't be sent to another machine.") from None
        try:
            reply = self._ask(request.name, content, request.task)
        except UnknownStandIn as error:
            if not self._read_again(set(error.stand_ins)):
                raise
            reply = self._ask(request.name, content, request.task)
        result = serialised.decode_result(request.name, reply)
        if isinstance(result, profiles.ProfileInfo):
            # The key names files on this machine, and two servers may have a home at the same path.
            key = digest([self.address, result.key])[:20]
            return replace(result, key=key, address=self.address, place=self._link.address.name)
        return result

    def _ask(self, name: str, content: bytes, task: str = "") -> bytes:
        changes = use_case_named(name).changes
        reply = self._link.ask(CallUseCase(next(self._link.ids), self._profile), content, changes, task)
        if not changes and STAND_IN_PREFIX.encode() in reply and (new := _stand_ins(reply) - _stand_ins(content)):
            with self._lock:
                self._sources[name, content] = self._sources.pop((name, content), set()) | new
                if len(self._sources) > _SOURCES_REMEMBERED:
                    del self._sources[next(iter(self._sources))]
        return reply

    def _read_again(self, stand_ins: set[str]) -> bool:
        """A new engine learns what these stand for by reading once more where they came from."""
        with self._lock:
            sources = [source for source, held in self._sources.items() if held & stand_ins]
        for name, content in sources:
            with suppress(ClewError):
                self._ask(name, content)
        return bool(sources)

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
        if self._link.state.status != "connecting" and name == self._link.profile:
            return opened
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


def _stand_ins(content: bytes) -> set[str]:
    return set(STAND_IN.findall(content.decode(errors="replace")))
