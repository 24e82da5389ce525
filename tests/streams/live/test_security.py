"""TLS, SASL and passwords, against real servers."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.services import Services
from tests.services.kafka import LocalKafka
from tests.services.local import LocalRedis, free_port
from tests.services.waiting import wait_until
from tests.streams.live.deployment import wander
from tests.streams.live.verifier import FLAWLESS

PASSWORD = "correct-horse"
PROTOCOLS = "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL"
LOGIN = "org.apache.kafka.common.security.{} required{};"


@pytest.fixture
def pem(tmp_path):
    """A key and its self-signed certificate for 127.0.0.1, which serves as its own authority."""
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    made = subprocess.run([*request.split(), "-keyout", "-"], check=True, capture_output=True)
    (tmp_path / "both.pem").write_bytes(made.stdout)
    return tmp_path / "both.pem"


def secure_kafka(pem):
    """SASL over TLS on the main port, and mutual TLS on a second one."""
    kafka, mutual, inside = LocalKafka(), f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    listeners = kafka.properties["listeners"].replace("PLAINTEXT", "SASL_SSL")
    kafka.storage_options = ["--add-scram", f"SCRAM-SHA-512=[name=sojourn,password={PASSWORD}]"]
    kafka.properties |= {
        "listeners": f"{listeners},SSL://{mutual},PLAINTEXT://{inside}",
        "listener.security.protocol.map": PROTOCOLS,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": pem,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": pem,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": LOGIN.format("scram.ScramLoginModule", ""),
        "listener.name.sasl_ssl.plain.sasl.jaas.config": LOGIN.format(
            "plain.PlainLoginModule", f' user_sojourn="{PASSWORD}"'
        ),
    }
    return kafka, mutual


@pytest.mark.slow
def test_a_worker_runs_over_tls_with_passwords_and_no_message_shows_one(own, deploy, pem):
    kafka, mutual = secure_kafka(pem)
    port = free_port()
    files = ["--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no"]
    own(LocalRedis("--tls-port", port, *files, "--requirepass", PASSWORD))
    url = f"rediss://:{PASSWORD}@127.0.0.1:{port}?ssl_ca_certs={pem}"
    login = {"kafka_ca_file": str(pem), "kafka_username": "sojourn", "kafka_password": PASSWORD}
    live = deploy(Services(own(kafka).address, url), refit_seconds=1, **login)

    worker = live.start_worker().ready()
    live.send(wander(500))
    assert live.verdict() == FLAWLESS
    assert wait_until(lambda: live.status().homes, "a refit", seconds=300)
    assert PASSWORD not in worker.log()
    worker.kill()

    by_certificate = {"kafka": mutual, "kafka_username": None, "kafka_password": None}
    logins = [{"kafka_mechanism": "PLAIN"}, {"kafka_cert_file": pem, **by_certificate}]
    mistakes = [
        ("Kafka", {"kafka_password": "wrong-horse"}),
        ("Kafka", {"kafka_ca_file": None, "kafka_tls": True}),
        ("Kafka", by_certificate),
        ("Redis", {"redis": url.replace(PASSWORD, "wrong-horse")}),
        ("Redis", {"redis": url.partition("?")[0]}),
        ("--redis", {"redis": url.replace(PASSWORD, "slashed/horse")}),
    ]
    with ThreadPoolExecutor(3) as pool:
        refusals = [(service, pool.submit(live.run, "status", **mistake)) for service, mistake in mistakes]
        assert [live.run("status", **login).returncode for login in logins] == [0, 0]
    for service, refusal in refusals:
        [line] = refusal.result().stderr.splitlines()
        assert service in line
        assert "horse" not in line
