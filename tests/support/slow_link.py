"""A relay on loopback that delays, counts and cuts what passes to a port of the test's own."""

import socket
import threading
import time
from contextlib import suppress
from queue import SimpleQueue


class SlowLink:
    def __init__(self, port, round_trip_s=0.0, bytes_per_s=float("inf")):
        self._target, self.round_trip_s, self.bytes_per_s = port, round_trip_s, bytes_per_s
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.bytes_passed = 0
        self._open = []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        while self._open:
            with suppress(OSError):
                self._open.pop().shutdown(socket.SHUT_RDWR)

    def close(self):
        self._open.append(self._listener)
        self.cut()
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                # TCP's own greeting.
                time.sleep(self.round_trip_s)
                far = socket.create_connection(("127.0.0.1", self._target))
                self._open += [near, far]
                for source, sink in ((near, far), (far, near)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    under_way = SimpleQueue()
                    threading.Thread(target=self._take, args=(source, under_way), daemon=True).start()
                    threading.Thread(target=self._give, args=(sink, under_way), daemon=True).start()

    def _take(self, source, under_way):
        sent_at = 0
        with suppress(OSError):
            while data := source.recv(65536):
                self.bytes_passed += len(data)
                sent_at = max(sent_at, time.monotonic()) + len(data) / self.bytes_per_s
                under_way.put((sent_at + self.round_trip_s / 2, data))
        under_way.put(None)

    def _give(self, sink, under_way):
        with suppress(OSError):
            while piece := under_way.get():
                due, data = piece
                time.sleep(max(0, due - time.monotonic()))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
