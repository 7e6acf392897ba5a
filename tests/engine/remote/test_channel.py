"""Messages arrive whole and once, whatever happens to the pipes; and nothing that arrives can exhaust the reader."""

import os
import random
import socket
import threading
import zlib
from queue import SimpleQueue
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InvalidInput
from engine.remote import channel
from engine.remote.channel import Channel
from engine.remote.pipes import SocketPipe
from tests.support.piped import FragilePipe

PATIENCE_S = 30


def join(sender, receiver, budget=None, they_received=None):
    """Gives the threads that carry both ends, and the bytes that reach the receiver."""
    near, far = socket.socketpair()
    seen = SimpleNamespace(traffic=bytearray())
    fragile = FragilePipe(far, seen)
    fragile.budget = budget
    ends = (
        (sender, SocketPipe(near), receiver.received if they_received is None else they_received),
        (receiver, fragile, sender.received),
    )
    threads = [
        threading.Thread(target=side.carry, args=(pipe, count, b"", PATIENCE_S), daemon=True)
        for side, pipe, count in ends
    ]
    for thread in threads:
        thread.start()
    return threads, seen.traffic


@settings(max_examples=40)
@given(
    sizes=st.lists(st.sampled_from([0, 1, 900, 5000, 65_536, 65_537, 300_000]), min_size=1, max_size=9),
    cuts=st.lists(st.floats(0, 0.9), max_size=5),
    forgets=st.booleans(),
)
def test_each_message_arrives_once_and_small_ones_in_order(sizes, cuts, forgets):
    arrived, dice = SimpleQueue(), random.Random(1)
    sender, receiver = Channel(print), Channel(arrived.put)
    sent = [dice.randbytes(size) for size in sizes]
    for message in sent:
        sender.send(message)
    for share in cuts:
        # A sender that is not told what has arrived sends it all a second time.
        threads, _ = join(sender, receiver, int(share * sum(sizes) / len(cuts)), 0 if forgets else None)
        for thread in threads:
            thread.join(PATIENCE_S)
    join(sender, receiver)
    got = [arrived.get(timeout=PATIENCE_S) for _ in sent]
    sender.send(b"end")
    assert arrived.get(timeout=PATIENCE_S) == b"end"
    assert sorted(got) == sorted(sent)
    assert [each for each in got if len(each) <= 65_536] == [each for each in sent if len(each) <= 65_536]
    sender.detach()


def test_a_small_message_passes_a_large_one_and_text_is_compressed():
    arrived = SimpleQueue()
    sender, receiver = Channel(print), Channel(arrived.put)
    large = b"a line of a long result\n" * 200_000
    sender.send(large)
    sender.send(b"small")
    _, traffic = join(sender, receiver)
    assert [arrived.get(timeout=PATIENCE_S) for _ in range(2)] == [b"small", large]
    assert len(traffic) < len(large) / 20
    sender.detach()


def test_news_that_is_repeated_while_nobody_listens_is_sent_once():
    arrived = SimpleQueue()
    sender, receiver = Channel(print), Channel(arrived.put)
    for message in (b"busy", b"idle") * 1000 + (b"busy", b"end"):
        sender.send(message, replaces=message)
    join(sender, receiver)
    assert [arrived.get(timeout=PATIENCE_S) for _ in range(3)] == [b"idle", b"busy", b"end"]
    sender.detach()


def frame(number, body, lane=0, flags=1):
    head = channel._HEAD.pack(number, 0, lane, flags, len(body))
    return head + channel._CHECKSUM.pack(zlib.crc32(head + body)) + body


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        (b"You have new mail in /var/mail/hermes\n", "too long"),
        (frame(1, b"message")[:-1] + b"!", "checksum"),
        (frame(2, b"message"), "missing"),
        (frame(1, zlib.compress(bytes(10_000_000)), flags=3), "too long"),
        (b"".join(frame(n, b"part", lane=n, flags=0) for n in range(1, 9)), "too many"),
        (b"".join(frame(n, os.urandom(600), flags=0) for n in range(1, 9)), "message is too long"),
    ],
    ids=["noise", "damage", "gap", "bomb", "lanes", "endless"],
)
def test_what_is_not_a_bounded_frame_ends_the_pipe(stream, cause, monkeypatch):
    monkeypatch.setattr(channel, "MAX_MESSAGE_BYTES", 2000)
    arrived = []
    near, far = socket.socketpair()
    with far:
        assert cause in Channel(arrived.append).carry(SocketPipe(near), 0, stream, PATIENCE_S)
    assert not arrived
    with pytest.raises(InvalidInput, match="limit"):
        Channel(print).send(bytes(2001))
