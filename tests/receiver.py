"""A webhook receiver on loopback, which checks signatures with no help from the signing library."""

import base64
import hmac
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_KEY = b"thirty-two bytes for tests alone"
SECRET = "whsec_" + base64.b64encode(_KEY).decode()


class Post(NamedTuple):
    path: str
    id: str
    message: dict
    status: int
    time: float


class Receiver(ThreadingHTTPServer):
    """`answer` turns a message into a status and headers. A wrong or stale signature gets 401."""

    request_queue_size = 64

    def __init__(self, port):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.answer = lambda message: (204, {})
        self.posts = []

    def taken(self):
        return [post for post in self.posts if post.status == 204]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        message = json.loads(body)
        status, headers = self.server.answer(message) if self._is_signed(body) else (401, {})
        self.server.posts.append(
            Post(self.path, self.headers["webhook-id"], message, status, time.monotonic())
        )
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def _is_signed(self, body):
        message_id, stamp = self.headers["webhook-id"], self.headers["webhook-timestamp"]
        digest = hmac.digest(_KEY, f"{message_id}.{stamp}.".encode() + body, "sha256")
        fresh = abs(time.time() - int(stamp)) < 60
        return fresh and self.headers["webhook-signature"] == "v1," + base64.b64encode(digest).decode()

    def log_message(self, *_):
        pass


@contextmanager
def receiving(port=0):
    with Receiver(port) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
