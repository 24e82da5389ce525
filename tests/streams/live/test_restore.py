"""The documented steps for the Compose stack's Redis, on a local server with the same options."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import redis

from tests.services.local import LocalRedis, redis_program
from tests.services.waiting import wait_until

ROOT = Path(__file__).parents[3]
PASSWORD = "hunter2"


def compose_options():
    [options] = re.findall(r"command: \[redis-server, (.*)\]", (ROOT / "docker-compose.yml").read_text())
    return re.sub(r"\$\{.*\}", PASSWORD, options).replace('"', "").split(", ")


def run_step(verb, server, given=b""):
    """What `docker compose VERB` runs inside the container."""
    [script] = re.findall(
        rf"docker compose {verb} .* sh -c '(.*)'", (ROOT / "docs/deployment.md").read_text()
    )
    script = script.replace("redis-cli", f"redis-cli -p {server.port}").replace(
        "/tmp/", f"{server.folder}/tmp-"
    )
    path = f"{Path(redis_program()).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {"PATH": path, "REDISCLI_AUTH": PASSWORD}
    return subprocess.run(
        ["sh", "-c", script], cwd=server.folder, env=environment, input=given, capture_output=True
    )


@pytest.mark.parametrize("whole", [True, False])
def test_a_whole_backup_is_restored_for_good_and_a_cut_one_changes_nothing(own, whole):
    server = own(LocalRedis(*compose_options(), "--repl-diskless-sync-delay", 0))

    def stored():
        server.kill()
        server.start()
        return wait_until(lambda: client.get("written"), "Redis to load", seconds=10)

    with redis.Redis("127.0.0.1", server.port, password=PASSWORD) as client:
        client.set("written", "before")
        backup = run_step("exec", server).stdout
        client.set("written", "after")
        server.kill()
        assert (run_step("run", server, backup if whole else backup[:-12]).returncode == 0) == whole
        assert stored() == (b"before" if whole else b"after")
        client.set("written", "since")
        assert stored() == b"since"
