"""Messages that arrive whole and once, over one pipe after another.

A message is cut into numbered frames. Each side keeps a frame until the other has acknowledged it, and sends it again
on the next pipe. Small messages keep their order and go first; large ones take turns in what room is left.
"""

import itertools
import struct
import threading
import time
import zlib
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from contextlib import suppress

from msgspec import Struct

from engine.errors import InvalidInput
from engine.remote.pipes import Pipe
from engine.storage.files import MIB, size_in_words

MAX_MESSAGE_BYTES = 256 * MIB
HEARTBEAT_S = 2.0

_FRAME_BYTES = 64 * 1024
_COMPRESSED_FROM = 1024
# Its number (0 if it only acknowledges), how many frames have arrived, its lane, its flags and its length.
_HEAD = struct.Struct(">QQIBI")
_CHECKSUM = struct.Struct(">I")
_LAST, _COMPRESSED = 1, 2
_ORDERED_LANE = 0
_LARGE_AT_ONCE = 4
# Otherwise it rides on the next frame: ssh leaves Nagle's algorithm on, so a lone one would hold up the reply.
_ACKNOWLEDGE_AFTER_BYTES = 32 * 1024
# The bytes of large messages that may be under way. More are allowed until they queue for longer than this.
_SMALLEST_WINDOW, _LARGEST_WINDOW = 128 * 1024, 8 * MIB
_QUEUEING_S = 0.08


class BrokenStream(Exception):
    """What arrived is not what a channel sends."""


class Outgoing:
    """A message on its way out."""

    def __init__(self, data: bytes, lane: int, key: Hashable) -> None:
        self.rest = memoryview(data)
        self.lane = lane
        self.key = key
        self.has_begun = False
        self.has_left = False
        """Its last frame was handed to a pipe, so the other side may have acted on it."""


class _Frame(Struct):
    number: int
    lane: int
    flags: int
    body: bytes
    sent_at: float


class _Attachment:
    """One pipe's time on the channel."""

    def __init__(self, pipe: Pipe) -> None:
        self.pipe = pipe
        self.ended = threading.Event()
        self.cause = ""
        self.heard_at = time.monotonic()


class Channel:
    def __init__(self, deliver: Callable[[bytes], object]) -> None:
        """`deliver` gets each message, one at a time, and must not block."""
        self._deliver = deliver
        self._changed = threading.Condition()
        self._attachment: _Attachment | None = None
        self._lanes = itertools.count(1)
        self._ordered: OrderedDict[Hashable, Outgoing] = OrderedDict()
        self._large: deque[Outgoing] = deque()
        self._unacknowledged: deque[_Frame] = deque()
        self._numbered = self._bytes_under_way = self._bytes_to_acknowledge = 0
        self._window, self._quickest_s = _SMALLEST_WINDOW, float("inf")
        self._is_writing = False
        self._receiving = threading.RLock()
        self._parts: dict[int, bytearray] = {}
        self.received = 0
        """How many frames have arrived."""

    def send(self, message: bytes, in_order: bool = False, replaces: Hashable = None) -> Outgoing:
        """Queue a message. One that still waits with the same `replaces` is dropped."""
        if len(message) > MAX_MESSAGE_BYTES:
            size, limit = size_in_words(len(message)), size_in_words(MAX_MESSAGE_BYTES)
            raise InvalidInput(f"That is {size}, and the limit between two machines is {limit}.")
        is_small = len(message) <= _FRAME_BYTES
        with self._changed:
            lane = _ORDERED_LANE if is_small or in_order else next(self._lanes)
            outgoing = Outgoing(message, lane, replaces if replaces and is_small else object())
            if lane == _ORDERED_LANE:
                self._ordered.pop(outgoing.key, None)
                self._ordered[outgoing.key] = outgoing
            else:
                self._large.append(outgoing)
            self._changed.notify_all()
        return outgoing

    def withdraw(self, outgoing: Outgoing) -> bool:
        """Gives whether it is certain never to arrive."""
        with self._changed:
            if outgoing.has_begun:
                return False
            self._ordered.pop(outgoing.key, None)
            with suppress(ValueError):
                self._large.remove(outgoing)
            return True

    def flush(self, seconds: float) -> None:
        """Wait until the small messages are written, or there is no pipe."""
        with self._changed:
            self._changed.wait_for(lambda: not self._attachment or not (self._ordered or self._is_writing), seconds)

    def carry(self, pipe: Pipe, they_received: int, first: bytes, silence_s: float) -> str:
        """Use this pipe until it breaks or falls silent, and say which. `first` was read from it already."""
        attachment = _Attachment(pipe)
        with self._receiving, self._changed:
            self.detach()
            self._attachment = attachment
            self._acknowledged(they_received)
            self._window, self._quickest_s = _SMALLEST_WINDOW, float("inf")
            again = b"".join(map(self._packed, self._unacknowledged))
        threading.Thread(target=self._write, args=(attachment, again), name="channel writer", daemon=True).start()
        threading.Thread(target=self._read, args=(attachment, first), name="channel reader", daemon=True).start()
        while not attachment.ended.wait(silence_s / 4):
            if time.monotonic() - attachment.heard_at > silence_s:
                self._end(attachment, f"Nothing has arrived for {silence_s:g} s.")
        return attachment.cause

    def detach(self) -> None:
        """Leave the pipe. After this `received` stands still, and nothing is sent."""
        if attachment := self._attachment:
            self._end(attachment, "The connection was closed.")

    def _end(self, attachment: _Attachment, cause: str) -> None:
        with self._receiving, self._changed:
            if self._attachment is attachment:
                self._attachment, attachment.cause = None, cause
                attachment.pipe.close()
                attachment.ended.set()
                self._changed.notify_all()

    def _write(self, attachment: _Attachment, data: bytes) -> None:
        # The reader ends a broken pipe, once it has taken in all that came before the break.
        with suppress(OSError, ValueError):
            while True:
                if data:
                    attachment.pipe.write(data)
                with self._changed:
                    self._is_writing = False
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._attachment is not attachment or self._has_news(), HEARTBEAT_S)
                    if self._attachment is not attachment:
                        return
                    self._is_writing = True
                    data = b"".join(map(self._packed, self._next_frames() or [_Frame(0, 0, 0, b"", 0)]))

    def _has_news(self) -> bool:
        return bool(self._next_message()) or self._bytes_to_acknowledge >= _ACKNOWLEDGE_AFTER_BYTES

    def _next_message(self) -> Outgoing | None:
        if self._ordered and self._bytes_under_way < 2 * _LARGEST_WINDOW:
            return next(iter(self._ordered.values()))
        return self._large[0] if self._large and self._bytes_under_way < self._window else None

    def _next_frames(self) -> list[_Frame]:
        frames, size = [], 0
        while size < _FRAME_BYTES and (message := self._next_message()):
            body, message.rest = bytes(message.rest[:_FRAME_BYTES]), message.rest[_FRAME_BYTES:]
            size += len(body) + _HEAD.size
            message.has_begun, message.has_left = True, not message.rest
            if message.lane != _ORDERED_LANE:
                self._large.popleft()
                if message.rest:
                    self._large.insert(_LARGE_AT_ONCE - 1, message)
            elif message.has_left:
                del self._ordered[message.key]
            flags = _LAST if message.has_left else 0
            if len(body) >= _COMPRESSED_FROM and len(smaller := zlib.compress(body, 1)) < len(body):
                body, flags = smaller, flags | _COMPRESSED
            self._numbered += 1
            self._bytes_under_way += len(body)
            frames.append(_Frame(self._numbered, message.lane, flags, body, time.monotonic()))
        self._unacknowledged += frames
        return frames

    def _packed(self, frame: _Frame) -> bytes:
        self._bytes_to_acknowledge = 0
        head = _HEAD.pack(frame.number, self.received, frame.lane, frame.flags, len(frame.body))
        return b"".join((head, _CHECKSUM.pack(zlib.crc32(frame.body, zlib.crc32(head))), frame.body))

    def _acknowledged(self, count: int) -> None:
        now = time.monotonic()
        while self._unacknowledged and self._unacknowledged[0].number <= count:
            frame = self._unacknowledged.popleft()
            self._bytes_under_way -= len(frame.body)
            self._quickest_s = min(self._quickest_s, now - frame.sent_at)
            if frame.lane != _ORDERED_LANE:
                queued = now - frame.sent_at > self._quickest_s + _QUEUEING_S
                window = self._window + (-len(frame.body) // 2 if queued else len(frame.body))
                self._window = min(max(window, _SMALLEST_WINDOW), _LARGEST_WINDOW)

    def _read(self, attachment: _Attachment, first: bytes) -> None:
        arrived, cause = bytearray(first), "The connection broke."
        try:
            while self._take_frames(attachment, arrived) and (more := attachment.pipe.read()):
                attachment.heard_at = time.monotonic()
                arrived += more
        except (BrokenStream, zlib.error) as error:
            cause = f"What arrived was damaged: {error}."
        except (OSError, ValueError):
            pass
        finally:
            self._end(attachment, cause)

    def _take_frames(self, attachment: _Attachment, arrived: bytearray) -> bool:
        """Takes the whole frames off the front. False once the pipe is no longer the channel's."""
        start = _HEAD.size + _CHECKSUM.size
        while len(arrived) >= start:
            number, they_received, lane, flags, length = _HEAD.unpack_from(arrived)
            if length > _FRAME_BYTES:
                raise BrokenStream("a frame is too long")
            if len(arrived) < start + length:
                break
            body = bytes(arrived[start : start + length])
            if _CHECKSUM.unpack_from(arrived, _HEAD.size) != (zlib.crc32(body, zlib.crc32(arrived[: _HEAD.size])),):
                raise BrokenStream("a checksum is wrong")
            del arrived[: start + length]
            with self._receiving:
                if self._attachment is not attachment:
                    return False
                message = self._joined(number, lane, flags, body) if number > self.received else None
                with self._changed:
                    self.received = max(self.received, number)
                    self._bytes_to_acknowledge += length
                    self._acknowledged(they_received)
                    if self._has_news():
                        self._changed.notify_all()
                if message is not None:
                    self._deliver(message)
        return True

    def _joined(self, number: int, lane: int, flags: int, body: bytes) -> bytes | None:
        """The message that this frame completes, if any."""
        if number != self.received + 1:
            raise BrokenStream("a frame is missing")
        if flags & _COMPRESSED:
            unpacker = zlib.decompressobj()
            body = unpacker.decompress(body, _FRAME_BYTES + 1)
            if len(body) > _FRAME_BYTES or not unpacker.eof:
                raise BrokenStream("a frame is too long")
        if lane not in self._parts and len(self._parts) > _LARGE_AT_ONCE:
            raise BrokenStream("too many messages are under way")
        if len(self._parts.get(lane, b"")) + len(body) > MAX_MESSAGE_BYTES:
            raise BrokenStream("a message is too long")
        self._parts.setdefault(lane, bytearray()).extend(body)
        return bytes(self._parts.pop(lane)) if flags & _LAST else None
