"""The server's side: carries out one client's calls, whichever pipe they come by."""

import importlib
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine import VERSION
from engine.api.core import serialised
from engine.api.core.actor import Actor
from engine.api.core.client import Subscription
from engine.api.core.context import WATCHERS
from engine.api.core.events import Event
from engine.api.core.local import LocalConnection
from engine.api.core.masking import masked_error
from engine.api.core.use_case import PACKAGE, use_case_named
from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, InvalidInput, Refused, explain
from engine.remote import handshake, messages
from engine.remote.channel import Channel
from engine.remote.handshake import HELLO_MARK, PROTOCOL, WELCOME_MARK, Hello, Welcome, greeting, read_greeting
from engine.remote.messages import CallEnded, CallUseCase, EventHappened, ProfileHandle, ReadPiece, pack
from engine.remote.pipes import Pipe
from engine.remote.relay import CALLER_MARK
from engine.remote.stand_ins import StandIns
from engine.storage.files import change_mark, new_id
from engine.storage.redact import secrets_known_in

_CALLS_AT_ONCE = 256
_FIRST_HELLO_S = 30
# Longer than the client's, which is the one that can do something about it.
_SILENCE_S = 40
_log = logging.getLogger(__name__)


class _CallUnderWay(Struct):
    profile: ProfileHandle
    cancellation: Cancellation
    ended: threading.Event
    changes: bool = True


class ServedSession:
    def __init__(
        self, open_home: Callable[[Hello], LocalConnection], is_known: Callable[[str], bool], by_agent: bool = False
    ) -> None:
        """`is_known` says whether a Hello's secret is that of this session's client."""
        self._open_home, self._is_known = open_home, is_known
        self._id = new_id("engine", 16)
        self._channel = Channel(self._receive)
        self._pool = ThreadPoolExecutor(_CALLS_AT_ONCE, "call")
        self._changed = threading.Condition()
        self._attaching = threading.Lock()
        self._pipes, self._keep_s, self._has_left = 0, float(_FIRST_HELLO_S), False
        self._by_agent = by_agent
        self._home: LocalConnection | None = None
        self._stand_ins = StandIns("")
        self._profiles: dict[ProfileHandle, LocalConnection] = {}
        self._leaving: dict[LocalConnection, threading.Thread] = {}
        self._calls: dict[int, _CallUnderWay] = {}
        self._subscriptions: dict[int, tuple[ProfileHandle, Subscription]] = {}

    def attach(self, pipe: Pipe) -> None:
        """Serve the client through this pipe, in place of any other, until it breaks."""
        self._count_pipes(1)
        try:
            arrived = bytearray()
            caller, line = read_greeting(pipe, CALLER_MARK, arrived), read_greeting(pipe, HELLO_MARK, arrived)
            with suppress(OSError, ValueError, msgspec.DecodeError):
                hello = msgspec.json.decode(line or b"", type=Hello)
                if self._is_known(hello.session):
                    with self._attaching:
                        # Once an agent has held the secret, it could be behind any pipe.
                        self._by_agent |= caller != b"other"
                        welcome = self._welcome(hello)
                    pipe.write(greeting(WELCOME_MARK, welcome))
                    if not welcome.fault:
                        received = hello.received if hello.engine == self._id else 0
                        self._channel.carry(pipe, received, bytes(arrived), _SILENCE_S)
        finally:
            pipe.close()
            self._count_pipes(-1)

    def wait_until_left(self) -> None:
        """Until the client has said goodbye, or has been away for as long as it asked to be waited for."""
        with self._changed:
            while not self._has_left:
                keep_s = self._keep_s if self._channel.received else min(self._keep_s, _FIRST_HELLO_S)
                if not self._changed.wait(None if self._pipes else keep_s) and not self._pipes:
                    self._has_left = True

    def finish(self) -> None:
        """Returns once the client's commands and runs have ended."""
        self._channel.detach()
        for profile in list(self._profiles):
            self._close_profile(profile)
        for thread in list(self._leaving.values()):
            thread.join()
        self._pool.shutdown(wait=False)

    def close(self) -> None:
        """Stops whatever is still under way."""
        for connection in [*self._profiles.values(), *self._leaving]:
            connection.close()

    def _count_pipes(self, more: int) -> None:
        with self._changed:
            self._pipes += more
            self._hold_drafts(bool(self._pipes))
            self._changed.notify_all()

    def _hold_drafts(self, is_client_here: bool) -> None:
        """This process outlives its window, and the next window must still find the unsaved work."""
        for connection in [*self._profiles.values(), *self._leaving]:
            with suppress(ClewError, OSError):
                if connection.profile.has_workspace:
                    library = connection.profile.workspace.library
                    (library.take_drafts_back if is_client_here else library.release_drafts)()

    def _welcome(self, hello: Hello) -> Welcome:
        welcome = Welcome(protocol=PROTOCOL, version=VERSION)
        if self._has_left:
            return replace(welcome, fault="lost", refusal="The engine is closing.")
        if not self._home:
            self._keep_s = 0
            if (hello.protocol, hello.version) != (PROTOCOL, VERSION):
                return replace(welcome, fault="version")
            try:
                self._home = self._open_home(hello)
            except (ClewError, OSError) as error:
                return replace(welcome, fault="home", refusal=explain(error))
            self._stand_ins = StandIns(hello.session)
        self._keep_s = hello.keep_s
        self._channel.detach()
        is_same = hello.sources and hello.sources == handshake.sources_digest()
        return replace(
            welcome,
            signatures="" if is_same else handshake.signatures_digest(),
            engine=self._id,
            received=self._channel.received,
            profile=self._home.profile.home.profile,
            time=time.time(),
        )

    def _receive(self, data: bytes) -> None:
        message, content = messages.unpack(data)
        # What has no reply can only fail for a profile that is gone, which the next call reports.
        with suppress(ClewError, OSError):
            match message:
                case CallUseCase():
                    self._begin(message, partial(self._call, content))
                case ReadPiece():
                    self._begin(message, partial(self._read_piece, message))
                case messages.CancelCall() if call := self._calls.get(message.id):
                    call.cancellation.cancel()
                case messages.StopTask():
                    self._connection(message.profile).stop_task(message.task)
                case messages.Subscribe():
                    self._subscribe(message)
                case messages.Unsubscribe() if message.id in self._subscriptions:
                    self._subscriptions.pop(message.id)[1].close()
                case messages.CloseProfile():
                    self._close_profile(message.profile)
                case messages.Goodbye():
                    with self._changed:
                        self._has_left = True
                        self._changed.notify_all()

    def _connection(self, profile: ProfileHandle) -> LocalConnection:
        assert self._home
        if profile not in self._profiles:
            self._profiles[profile] = self._home.open_profile(profile.name) if profile.name else self._home
        return self._profiles[profile]

    def _judged(self, actor: Actor) -> Actor:
        """A client may claim less than it is, but no more."""
        return replace(actor, kind="agent") if self._by_agent else actor

    def _begin(self, message: CallUseCase | ReadPiece, work: Callable[[LocalConnection, _CallUnderWay], bytes]) -> None:
        def carry_out() -> None:
            try:
                self._channel.send(pack(CallEnded(message.id), work(connection, call)))
            except Exception as error:
                self._fail(message.id, error)
            finally:
                del self._calls[message.id]
                call.ended.set()

        try:
            connection = self._connection(message.profile)
        except (ClewError, OSError) as error:
            self._fail(message.id, error)
            return
        call = self._calls[message.id] = _CallUnderWay(message.profile, Cancellation(), threading.Event())
        self._pool.submit(carry_out)

    def _fail(self, call_id: int, error: Exception) -> None:
        if not isinstance(error, ClewError | OSError):
            _log.error("Unexpected error", exc_info=error)
            error = ClewError(f"Something went wrong in Clew on the server: {explain(error)}. Its clew.log says more.")
            error.code = "internal"
        if isinstance(error, OSError) or error.code == "internal":
            error = masked_error(error, Actor("nobody"))
        try:
            self._channel.send(pack(CallEnded(call_id, failed=True), serialised.encode_error(error)))
        except Exception:
            # Its details can't be sent, and the caller must still hear.
            plain = ClewError(str(error)[:2000].encode(errors="replace").decode())
            self._channel.send(pack(CallEnded(call_id, failed=True), serialised.encode_error(plain)))

    def _call(self, content: bytes, connection: LocalConnection, call: _CallUnderWay) -> bytes:
        request = serialised.decode_request(content)
        call.changes = use_case_named(request.name).changes
        request = replace(request, actor=self._judged(request.actor))
        leaving = partial(self._withheld, connection, request.actor)
        if request.actor.is_person:
            request = replace(request, options=self._stand_ins.put_back(request.options))
        try:
            given = connection.call(request, call.cancellation)
        except ClewError as error:
            vars(error).update({name: leaving(detail) for name, detail in vars(error).items()})
            raise
        result = serialised.encode_result(leaving(given))
        self._point_out_secrets(result, request.actor)
        return result

    def _withheld(self, connection: LocalConnection, actor: Actor, value: Any) -> Any:
        if actor.takes_stand_ins and actor.masking_in_force == "none":
            return self._stand_ins.withhold(value, lambda: connection.profile.workspace.catalog)
        return value

    def _point_out_secrets(self, content: bytes, actor: Actor) -> None:
        is_revealed = actor.masking_in_force == "none" and not actor.takes_stand_ins
        if is_revealed and (found := secrets_known_in(msgspec.json.decode(content))):
            self._channel.send(pack(messages.MaskThese(sorted(found))), in_order=True)

    def _read_piece(self, message: ReadPiece, connection: LocalConnection, call: _CallUnderWay) -> bytes:
        if self._by_agent:
            raise Refused("An agent can't fetch a run's files, since they are not masked.")
        path = connection.local_file(message.file_id)
        mark, piece = change_mark(path), b""
        if not path.is_file():
            raise InvalidInput(f"{message.file_id} is not a file.")
        if mark != message.unless_mark:
            with path.open("rb") as stream:
                stream.seek(message.offset)
                piece = stream.read(messages.PIECE_BYTES)
        return b"\n".join((msgspec.json.encode(mark), piece))

    def _subscribe(self, message: messages.Subscribe) -> None:
        actor, connection = self._judged(message.actor), self._connection(message.profile)

        def hear(event: Event) -> None:
            try:
                content = serialised.encode_event(self._withheld(connection, actor, event))
                self._point_out_secrets(content, actor)
                data = pack(EventHappened(message.id), content)
                # A watcher says the same again and again, which must not pile up while the client is away.
                self._channel.send(data, in_order=True, replaces=data if type(event) in WATCHERS else None)
            except (ClewError, ValueError):
                _log.exception("%s could not be sent", message.kind)

        if (module := message.kind.partition(":")[0]).startswith(f"{PACKAGE}."):
            with suppress(ImportError):
                importlib.import_module(module)
        if kind := serialised.known_subclasses(Event).get(message.kind):
            subscription = connection.subscribe(kind, actor, hear)
            self._subscriptions[message.id] = (message.profile, subscription)

    def _close_profile(self, profile: ProfileHandle) -> None:
        for key in [key for key, (of, _) in self._subscriptions.items() if of == profile]:
            self._subscriptions.pop(key)[1].close()
        if connection := self._profiles.pop(profile, None):
            calls = [call for call in list(self._calls.values()) if call.profile == profile]
            thread = threading.Thread(target=self._wind_down, args=(connection, calls), name="leaving", daemon=True)
            self._leaving[connection] = thread
            thread.start()

    def _wind_down(self, connection: LocalConnection, calls: list[_CallUnderWay]) -> None:
        for call in calls:
            if not call.changes:
                call.cancellation.cancel()
        for call in calls:
            call.ended.wait()
        try:
            with self._changed:
                self._hold_drafts(bool(self._pipes))
            connection.profile.leave()
            if connection.profile.has_workspace:
                _wait_for_runs(connection)
        finally:
            connection.close()
            del self._leaving[connection]


def _wait_for_runs(connection: LocalConnection) -> None:
    from engine.api.runs.attempts import RunAttempts

    for attempt in connection.profile.part(RunAttempts).all_going_on():
        attempt.ended.wait()
