"""The client's side of one session: keeps a pipe open to it, and matches replies to calls."""

import itertools
import logging
import os
import platform
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Protocol

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine import VERSION
from engine.api.core import serialised
from engine.api.core.events import ConnectionState, Event
from engine.errors import Cancelled, ClewError, Disconnected, NotFound
from engine.remote import handshake, messages
from engine.remote.address import Address
from engine.remote.channel import Channel, Outgoing
from engine.remote.dialling import setup_advice
from engine.remote.errors import CannotConnect, Offline, OutcomeUnknown
from engine.remote.handshake import HELLO_MARK, PROTOCOL, WELCOME_MARK, Hello, Welcome, greeting, read_greeting
from engine.remote.messages import CallEnded, EventHappened, FromClient, ProfileHandle, Subscribe, pack
from engine.remote.pipes import Pipe
from engine.storage.redact import mask_from_now_on

# Trying again would not help, and a server may ban whoever keeps failing to log in.
_FOR_THE_USER = ("login", "host_key", "version", "home", "not_installed", "program")
_FIRST_TRIES = 3
_ENGINES_PER_CALL = 3
_STOPS_REMEMBERED = 100
_SECRETS_AT_ONCE = 1000
_GOODBYE_S = 1
_log = logging.getLogger(__name__)


class LinkTimes(Struct, frozen=True):
    """How long a link waits for things, in seconds."""

    greeting_s: float = 20
    silence_s: float = 8
    pauses_s: tuple[float, ...] = (0, 0.2, 0.5, 1, 2, 4)
    """Before each new try. The last repeats."""
    offline_s: float = 60
    """Calls wait this long for a lost link, and then fail."""
    is_patient: bool = False
    """Calls wait for as long as it takes, also through a fault that the user must mend. For a window."""
    keep_s: float = 120
    """The engine waits this long for a lost client. Its runs go on in any case."""


class PipeSource(Protocol):
    address: Address

    def dial(self) -> Any: ...

    def explain(self, pipe: Any, printed: bytes) -> CannotConnect: ...

    def silence(self, seconds: float, printed: bytes) -> CannotConnect: ...


class _Waiting(Struct):
    """A call that has had no reply."""

    profile: ProfileHandle
    task: str
    data: bytes
    changes: bool
    outgoing: Outgoing
    reply: Future[tuple[bool, bytes]]
    engines: int = 1


class _Listener(Struct):
    message: Subscribe
    kind: type[Event]
    hear: Callable[[Any], object]


class RemoteLink:
    def __init__(self, source: PipeSource, home: str | None, profile: str | None, demo: bool, times: LinkTimes) -> None:
        """It begins to connect, and returns at once."""
        self._source, self._times = source, times
        self.address = source.address
        self._hello = Hello(
            protocol=PROTOCOL,
            version=VERSION,
            session=os.urandom(24).hex(),
            machine=platform.node() or "client",
            home=home,
            profile=profile,
            demo=demo,
            keep_s=times.keep_s,
        )
        self.ids = itertools.count(1)
        self.state = ConnectionState("connecting")
        self.clock_offset_s = 0.0
        """How far the server's clock is ahead of this machine's."""
        self.was_tried = threading.Event()
        """Set once the link has first come up, or failed to."""
        self._lock = threading.RLock()
        self._channel = Channel(self._receive)
        self._waiting: dict[int, _Waiting] = {}
        self._listeners: dict[int, _Listener] = {}
        self._closed_profiles: set[ProfileHandle] = set()
        self._stops: list[bytes] = []
        self._failure: ClewError | None = None
        self._offline_since: float | None = None
        self._is_closed = False
        self._wake = threading.Event()
        self._pipe: Pipe | None = None
        threading.Thread(target=self._keep_connected, name="link", daemon=True).start()

    @property
    def profile(self) -> str | None:
        """The name of the profile that it was opened on."""
        return self._hello.profile

    def ask(
        self, message: messages.CallUseCase | messages.ReadPiece, content: bytes, changes: bool, task: str
    ) -> bytes:
        """Send a call, and wait for its result. Raises its error."""
        data = pack(message, content)
        with self._lock:
            if self._is_closed or message.profile in self._closed_profiles:
                raise Disconnected("The connection is closed.")
            if refusal := self._refusal():
                raise refusal
            call = _Waiting(message.profile, task, data, changes, self._channel.send(data), Future())
            self._waiting[message.id] = call
        try:
            failed, reply = self._reply_to(message.id, call)
        except KeyboardInterrupt:
            self.tell(messages.StopTask(message.profile, task) if task else messages.CancelCall(message.id))
            raise
        if failed:
            raise serialised.decode_error(reply)
        return reply

    def tell(self, message: FromClient) -> None:
        with self._lock:
            self._channel.send(pack(message))

    def stop_task(self, profile: ProfileHandle, task: str) -> None:
        with self._lock:
            self._stops = [*self._stops[-_STOPS_REMEMBERED:], pack(messages.StopTask(profile, task))]
            self._channel.send(self._stops[-1])
            if self.state.status != "online":
                self._abandon(lambda call: bool(task) and call.task == task, Cancelled("Stopped."))

    def subscribe(self, message: Subscribe, kind: type[Event], hear: Callable[[Any], object]) -> None:
        with self._lock:
            self._listeners[message.id] = listener = _Listener(message, kind, hear)
            if kind is ConnectionState:
                self._announce(listener, self.state)
            else:
                self.tell(message)

    def unsubscribe(self, subscription: int) -> None:
        with self._lock:
            if self._listeners.pop(subscription, None):
                self.tell(messages.Unsubscribe(subscription))

    def close_profile(self, profile: ProfileHandle) -> None:
        with self._lock:
            self._closed_profiles.add(profile)
            self._listeners = {key: each for key, each in self._listeners.items() if each.message.profile != profile}
            self._abandon(lambda call: call.profile == profile, Disconnected("The connection was closed."))
            self.tell(messages.CloseProfile(profile))

    def reconnect(self) -> None:
        """Try now, also after a fault that only the user can mend."""
        with self._lock:
            if self.state.status == "failed":
                self._failure = self._offline_since = None
                self._become(ConnectionState("connecting"))
            self._wake.set()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self.was_tried.set()
            self.tell(messages.Goodbye())
            self._wake.set()
        self._channel.flush(_GOODBYE_S)
        self._channel.detach()
        if self._pipe:
            self._pipe.close()

    def _reply_to(self, call_id: int, call: _Waiting) -> tuple[bool, bytes]:
        while True:
            with suppress(TimeoutError):
                return call.reply.result(min(1, self._times.offline_s))
            with self._lock:
                if refusal := self._refusal():
                    self._abandon(lambda other: other is call, refusal)

    def _refusal(self) -> ClewError | None:
        """Why calls no longer wait for the link."""
        if self._times.is_patient:
            return None
        if self._failure:
            return self._failure
        if self._offline_since is not None and time.monotonic() - self._offline_since >= self._times.offline_s:
            return Offline(f"{self.state.detail} Runs go on over there.")
        return None

    def _abandon(self, is_meant: Callable[[_Waiting], bool], error: ClewError) -> None:
        for key, call in list(self._waiting.items()):
            if is_meant(call):
                del self._waiting[key]
                never_arrives = self._channel.withdraw(call.outgoing)
                call.reply.set_exception(_unknown(str(error)) if call.changes and not never_arrives else error)

    def _receive(self, data: bytes) -> None:
        message, content = messages.unpack(data)
        if isinstance(message, CallEnded):
            with self._lock:
                if call := self._waiting.pop(message.id, None):
                    call.reply.set_result((message.failed, content))
        elif isinstance(message, messages.MaskThese):
            for secret in message.secrets[:_SECRETS_AT_ONCE]:
                mask_from_now_on(secret)
        elif isinstance(message, EventHappened):
            listener = self._listeners.get(message.subscription)
            if listener and listener.kind is not ConnectionState:
                with suppress(ClewError):
                    self._announce(listener, serialised.decode_event(listener.kind, content))

    def _announce(self, listener: _Listener, event: Event) -> None:
        try:
            listener.hear(event)
        except Exception:
            _log.exception("A listener for %s failed", listener.kind.__name__)

    def _become(self, state: ConnectionState) -> None:
        with self._lock:
            if state != self.state:
                self.state = state
                self.was_tried.set()
                for listener in list(self._listeners.values()):
                    if listener.kind is ConnectionState:
                        self._announce(listener, state)

    def _keep_connected(self) -> None:
        failures = 0
        while not self._is_closed:
            began = time.monotonic()
            try:
                cause = self._use_a_pipe()
                self._go_offline(CannotConnect("lost", f"The link to {self.address.name} is down. {cause}"))
                failures = 0 if time.monotonic() - began > self._times.pauses_s[-1] else min(failures + 1, 2)
            except CannotConnect as error:
                failures += 1
                is_new = not self._hello.engine
                if error.fault in _FOR_THE_USER or (is_new and (error.fault != "lost" or failures >= _FIRST_TRIES)):
                    self._fail(error, error)
                elif not is_new:
                    self._go_offline(error)
            except NotFound as error:
                self._fail(error, CannotConnect("home", str(error)))
            except OSError as error:
                fault = CannotConnect("program", f"Could not connect to {self.address.name}: {error}.")
                self._fail(fault, fault)
            pauses = self._times.pauses_s
            self._wake.wait(None if self._failure else pauses[min(failures, len(pauses) - 1)])
            self._wake.clear()

    def _go_offline(self, error: CannotConnect) -> None:
        with self._lock:
            self._offline_since = self._offline_since or time.monotonic()
            self._become(ConnectionState("offline", error.fault, str(error)))
            if refusal := self._refusal():
                self._abandon(lambda call: True, refusal)

    def _fail(self, error: ClewError, cause: CannotConnect) -> None:
        with self._lock:
            self._failure = error
            if not self._times.is_patient:
                self._abandon(lambda call: True, error)
            self._become(ConnectionState("failed", cause.fault, str(error)))

    def _use_a_pipe(self) -> str:
        """Gives why it ended."""
        pipe = self._pipe = self._source.dial()
        try:
            arrived = bytearray()
            welcome = self._greet(pipe, arrived)
            self._judge(welcome)
            with self._lock:
                if self._is_closed:
                    return ""
                was_connected, is_other = bool(self._hello.engine), welcome.engine != self._hello.engine
                if was_connected and is_other:
                    self._start_over()
                # Another engine must open the same profile, even if the home's active one has changed.
                self._hello = replace(self._hello, engine=welcome.engine, profile=welcome.profile)
                down_since, heard, began = self._offline_since, self._channel.received, time.monotonic()
                self.clock_offset_s, self._offline_since = welcome.time - time.time(), None
                self._become(ConnectionState("online", engine_restarted=was_connected and is_other))
                if was_connected:
                    self._have_listeners_catch_up()
            cause = self._channel.carry(pipe, welcome.received, bytes(arrived), self._times.silence_s)
            if self._channel.received == heard and time.monotonic() - began < 2 * self._times.silence_s:
                # A link that greets and then carries nothing was never up, and a command must not try it for ever.
                self._offline_since = down_since
            return cause
        finally:
            pipe.close()

    def _greet(self, pipe: Pipe, arrived: bytearray) -> Welcome:
        hello = replace(self._hello, sources=handshake.sources_digest(), received=self._channel.received)
        line: Future[bytes | None] = Future()

        def exchange() -> None:
            with suppress(OSError, ValueError):
                pipe.write(greeting(HELLO_MARK, hello))
            line.set_result(read_greeting(pipe, WELCOME_MARK, arrived))

        threading.Thread(target=exchange, name="greeting", daemon=True).start()
        try:
            return msgspec.json.decode(line.result(self._times.greeting_s) or b"", type=Welcome)
        except TimeoutError:
            raise self._source.silence(self._times.greeting_s, bytes(arrived).partition(HELLO_MARK)[0]) from None
        except (ValueError, msgspec.DecodeError, RecursionError):
            # Neither an echo of the secret nor a greeting that was cut short is worth quoting.
            printed = bytes(arrived).partition(HELLO_MARK)[0].partition(WELCOME_MARK)[0]
            raise self._source.explain(pipe, printed) from None

    def _judge(self, welcome: Welcome) -> None:
        name, advice = self.address.name, setup_advice(self.address)
        if welcome.fault == "home":
            raise NotFound(
                f"On {name}: {welcome.refusal[:1000]} --home and --profile name a folder and a profile there."
            )
        if welcome.fault == "lost":
            raise CannotConnect("lost", f"The engine on {name} was closing.")
        if welcome.version != VERSION:
            difference = f"This is Clew {VERSION}, and {name} has Clew {welcome.version[:40]}."
        elif welcome.protocol != PROTOCOL or welcome.fault or _has_other_signatures(welcome):
            difference = f"This Clew and the one on {name} are both {VERSION}, but are different builds."
        else:
            return
        raise CannotConnect("version", f"{difference} They can't work together, and nothing was changed. {advice}")

    def _start_over(self) -> None:
        """The engine has ended, and a new one knows nothing of what was said."""
        self._channel = Channel(self._receive)
        for listener in self._listeners.values():
            if listener.kind is not ConnectionState:
                self.tell(listener.message)
        for stop in self._stops:
            self._channel.send(stop)
        ended = f"Clew's engine on {self.address.name} ended before it answered."
        for key, call in list(self._waiting.items()):
            call.engines += call.outgoing.has_left
            if (call.changes and call.outgoing.has_left) or call.engines > _ENGINES_PER_CALL:
                del self._waiting[key]
                call.reply.set_exception(_unknown(ended) if call.changes else Offline(ended))
            else:
                call.outgoing = self._channel.send(call.data)

    def _have_listeners_catch_up(self) -> None:
        """What they asked while the link was down may have failed."""
        for listener in list(self._listeners.values()):
            if event := listener.kind.to_catch_up():
                self._announce(listener, event)


def _has_other_signatures(welcome: Welcome) -> bool:
    return bool(welcome.signatures) and welcome.signatures != handshake.signatures_digest()


def _unknown(cause: str) -> OutcomeUnknown:
    return OutcomeUnknown(f"{cause} The outcome is unknown: look whether it was done before you do it again.")
