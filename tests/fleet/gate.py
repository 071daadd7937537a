"""A proxy in front of Valkey, which stands for the network and for a name that can move."""

import contextlib
import socket
import threading
import time


class Gate:
    def __init__(self, target: int) -> None:
        # The port on loopback that new connections lead to.
        self.target = target
        # Seconds that replies take once the greeting is over, or that each of their bytes does.
        self.delay = 0.0
        self.trickles = False
        # The most bytes of commands that pass in a second, or 0.
        self.bandwidth = 0
        # Replies pass only while this is set.
        self.is_open = threading.Event()
        self.is_open.set()
        self._sent = b""
        self._listener = socket.create_server(("127.0.0.1", 0))
        # The kernel must not take what the network could not carry.
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        self.port = int(self._listener.getsockname()[1])
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def lookups(self) -> int:
        return self._sent.count(b"GETEX\r\n$") - self._sent.count(b"tierup:probe")

    def close(self) -> None:
        self.is_open.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with (contextlib.suppress(OSError), client,
              socket.create_connection(("127.0.0.1", self.target)) as server):
            threading.Thread(target=self._carry_replies, args=(server, client), daemon=True).start()
            while data := client.recv(self.bandwidth // 20 or 65536):
                time.sleep(self.bandwidth and len(data) / self.bandwidth)
                self._sent += data
                server.sendall(data)

    def _carry_replies(self, server: socket.socket, client: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := server.recv(1 if self.trickles else 65536):
                time.sleep(self.delay if b"tierup:probe" in self._sent else 0)
                self.is_open.wait()
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)
