"""A broker that asks for OAuth tokens and enforces ACLs, and a worker with only the documented ones."""

import base64
import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from aiokafka.protocol.admin import CreateAclsRequest

from sojourn.infra.kafka.topics import Topic
from tests.services.kafka import LocalKafka
from tests.services.local import free_port
from tests.services.waiting import wait_until
from tests.streams.live.administration import administer
from tests.streams.live.deployment import Deployment, wander
from tests.streams.live.verifier import FLAWLESS

SECRET = "correct-horse"
OAUTH = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
PROTOCOLS = "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT"
# As Kafka's protocol numbers them.
RESOURCES = {"topic": 2, "group": 3}
OPERATIONS = {"Read": 3, "Write": 4, "Create": 5, "DescribeConfigs": 10}
PREFIXED, ALLOW = 4, 3


def token(subject):
    """Unsigned, as Kafka's built-in validator wants it."""
    parts = {"alg": "none"}, {"sub": subject, "exp": time.time() + 3600}
    return "".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
    )


@contextmanager
def token_server():
    """Yields its URL, and the forms of the requests that it granted."""
    granted = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            client, secret = base64.b64decode(self.headers["Authorization"].split()[1]).decode().split(":")
            self.send_response(200 if secret == SECRET else 401)
            self.end_headers()
            if secret == SECRET:
                granted.append(form)
                self.wfile.write(json.dumps({"access_token": token(client), "expires_in": 2}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token", granted
        server.shutdown()


def guarded_kafka():
    """The main port is the administrator's. The second asks for a token, and for a new one every 10 s."""
    kafka, guarded = LocalKafka(), f"127.0.0.1:{free_port()}"
    kafka.properties |= {
        "listeners": f"{kafka.properties['listeners']},SASL_PLAINTEXT://{guarded}",
        "listener.security.protocol.map": PROTOCOLS,
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config": f"{OAUTH} required;",
        "connections.max.reauth.ms": 10_000,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    return kafka, guarded


def allow_as_documented(admin, principal):
    page = (Path(__file__).parents[3] / "docs/kafka.md").read_text()
    commands = re.findall(r"^acls --(topic|group) sojourn\.? (.*)$", page, re.MULTILINE)
    assert len(commands) == 2
    for kind, flags in commands:
        for operation in re.findall(r"--operation (\w+)", flags):
            acl = RESOURCES[kind], admin.prefix, PREFIXED, principal, "*", OPERATIONS[operation], ALLOW
            [(code, _)] = administer(admin, "_send_request", CreateAclsRequest(*acl)).creation_responses
            assert not code


@pytest.mark.slow
def test_every_command_runs_on_oauth_tokens_with_just_the_documented_acls(own, deploy, services, tmp_path):
    kafka, guarded = guarded_kafka()
    own(kafka)
    url, granted = own(token_server())
    login = {"kafka_token_url": url, "kafka_username": "sojourn", "kafka_password": SECRET}
    live = deploy(services._replace(kafka=guarded), kafka_scope="kafka", kafka_extensions="pool=a", **login)
    assert "check the ACLs" in live.run("worker").stderr

    admin = Deployment(services._replace(kafka=kafka.address), live.prefix, tmp_path)
    allow_as_documented(admin, "User:sojourn")
    worker = live.start_worker().ready()
    live.send(wander(500))
    assert live.verdict() == FLAWLESS
    wait_until(
        lambda: administer(admin, "list_consumer_group_offsets", f"{live.prefix}.judged"), "the last group"
    )
    (tmp_path / "one.csv").write_text("user_id,timestamp,lat,lon,venue_id\nann,2020-03-01T12:00Z,48,2,v\n")
    for command in (["feed", tmp_path / "one.csv"], ["tail", Topic.GAPS, "--exit"], ["forget", "u1"]):
        assert live.run(*command).returncode == 0
    assert granted[-1] == {"grant_type": ["client_credentials"], "scope": ["kafka"]}
    wait_until(lambda: live.redis.keys(f"{live.prefix}:*:erased:*") and live.settle().users == 40, "ann")
    assert SECRET not in worker.ready().log()

    (tmp_path / "token").write_text(token("sojourn") + "\n")
    by_file = dict.fromkeys(login) | {"kafka_token_file": tmp_path / "token"}
    assert live.run("status", **by_file).returncode == 0
    (tmp_path / "token").write_text(token("stranger"))
    assert "check the ACLs" in live.run("status", **by_file).stderr
    [line] = live.run("status", kafka_password="wrong-horse").stderr.splitlines()
    assert line.endswith("--kafka-token-url answered 401")
