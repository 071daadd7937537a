"""A proxy in front of a test's daemon, which keeps all that is sent to it."""

import contextlib
import select
import socket
import socketserver
import threading
from collections.abc import Iterator
from pathlib import Path

HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
HTTP2_HEADER_SIZE = 9
HTTP2_DATA = 0
GRPC_HEADER_SIZE = 5
REPORT_TAG = bytes([9 << 3 | 2])


class Wiretap(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path: Path, daemon: str) -> None:
        super().__init__(str(path), _Forwarder)
        self.address = f"unix:{path}"
        self.daemon_socket = daemon.removeprefix("unix:")
        self.connections: list[bytearray] = []

    def sessions(self) -> list[bytes]:
        """The messages of each gRPC call, oldest first, without HTTP/2's frames around them.

        Reports are left out, since the relay sends them by the clock.
        """
        calls: dict[tuple[int, bytes], bytes] = {}
        for number, connection in enumerate(self.connections):
            sent = bytes(connection).removeprefix(HTTP2_PREFACE)
            while len(sent) >= HTTP2_HEADER_SIZE:
                end = HTTP2_HEADER_SIZE + int.from_bytes(sent[:3])
                if sent[3] == HTTP2_DATA:
                    call = (number, sent[5:HTTP2_HEADER_SIZE])
                    calls[call] = calls.get(call, b"") + sent[HTTP2_HEADER_SIZE:end]
                sent = sent[end:]
        return [b"".join(_without_reports(call)) for call in calls.values()]


def _without_reports(call: bytes) -> Iterator[bytes]:
    while call:
        end = GRPC_HEADER_SIZE + int.from_bytes(call[1:GRPC_HEADER_SIZE])
        if not call.startswith(REPORT_TAG, GRPC_HEADER_SIZE):
            yield call[:end]
        call = call[end:]


class _Forwarder(socketserver.BaseRequestHandler):
    server: Wiretap

    def handle(self) -> None:
        sent = bytearray()
        self.server.connections.append(sent)
        with socket.socket(socket.AF_UNIX) as daemon, contextlib.suppress(ConnectionError):
            daemon.connect(self.server.daemon_socket)
            while True:
                source = select.select([self.request, daemon], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                if source is daemon:
                    self.request.sendall(data)
                else:
                    sent += data
                    daemon.sendall(data)


@contextlib.contextmanager
def wiretap(path: Path, daemon: str) -> Iterator[Wiretap]:
    with Wiretap(path, daemon) as tap:
        threading.Thread(target=tap.serve_forever, args=(0.01,)).start()
        try:
            yield tap
        finally:
            tap.shutdown()
