"""A TCP proxy on loopback: an address that can move to another server, and lose a reply."""

import socket
import socketserver
import threading
from contextlib import suppress


class Proxy(socketserver.ThreadingTCPServer):
    """New connections go to the port `target`. Open ones stay where they are, as after a change in DNS."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port, self.target = self.server_address[1], target
        self.lose_reply_to = None  # a request with these bytes is carried out, and gets no answer
        self.spared = 0  # such requests that are answered first
        self.replies_lost = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    losing = False

    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            for end in (self.request, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._carry_requests, args=[upstream], daemon=True).start()
            while reply := upstream.recv(1 << 16):
                if self.losing and not reply.startswith(b"-"):
                    self.server.lose_reply_to = None
                    self.server.replies_lost += 1
                    return
                self.losing = False
                self.request.sendall(reply)

    def _carry_requests(self, upstream):
        with suppress(OSError):
            while request := self.request.recv(1 << 16):
                if (wanted := self.server.lose_reply_to) and wanted in request:
                    self.server.spared -= 1
                    self.losing = self.server.spared < 0
                upstream.sendall(request)
            upstream.shutdown(socket.SHUT_WR)
