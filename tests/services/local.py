"""Servers as local programs on loopback, which a test can kill and bring back."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.services.waiting import wait_until


class NotInstalled(Exception):
    pass


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name):
    if not (path := shutil.which(name)):
        raise NotInstalled(f"needs {name}: install redis-server, Java 17 or later, and Maven")
    return path


def redis_program():
    """`TEST_REDIS_SERVER` names another build to test on, such as Valkey's."""
    return program(os.environ.get("TEST_REDIS_SERVER") or "redis-server")


class Server:
    """A process with a port and a folder of its own. Both outlive `kill`, for the next `start`."""

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="sojourn-"))
        self.process = None

    def __enter__(self):
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=log, stderr=log)
        wait_until(self._listens, f"{type(self).__name__} to listen")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _listens(self):
        if self.process.poll() is not None:
            raise RuntimeError((self.folder / "log").read_text()[-2000:])
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class LocalRedis(Server):
    def __init__(self, *options):
        super().__init__()
        self.options = list(options)
        self.url = f"redis://127.0.0.1:{self.port}"

    def command(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [redis_program(), *address, "--save", "", *map(str, self.options)]
