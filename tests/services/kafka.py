"""Apache Kafka as a local program on loopback."""

import os
import subprocess
import tempfile
from pathlib import Path

from tests.services.local import Server, free_port, program

KAFKA_VERSION = "4.1.1"
_POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>sojourn</groupId><artifactId>broker</artifactId><version>0</version>
<dependencies><dependency>
<groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version>
</dependency></dependencies></project>"""
# A small heap and the quick compiler alone: tests want a broker that starts fast.
_JVM = ["-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


class LocalKafka(Server):
    """One broker in KRaft mode."""

    def __init__(self):
        super().__init__()
        self.address = f"127.0.0.1:{self.port}"
        controller = f"127.0.0.1:{free_port()}"
        self.storage_options = []
        self.properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "log.dirs": self.folder / "data",
            "log.index.size.max.bytes": 1 << 18,
            "log.cleaner.dedupe.buffer.size": 1 << 23,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
        }

    def prepare(self):
        lines = [f"{name}={value}\n" for name, value in self.properties.items()]
        (self.folder / "server.properties").write_text("".join(lines))
        storage = ["format", "--cluster-id", "c29qb3Vybi10ZXN0cy0wMQ", "--config", "server.properties"]
        storage += self.storage_options
        subprocess.run(
            _java("kafka.tools.StorageTool", *storage), cwd=self.folder, check=True, capture_output=True
        )

    def cut(self, topic, keep):
        """Lose the tail of each of a topic's logs, as in a power cut. The broker must be down."""
        for segment in (self.folder / "data").glob(f"{topic}-*/*.log"):
            os.truncate(segment, int(keep * segment.stat().st_size))

    def command(self):
        return _java("kafka.Kafka", "server.properties")


def _java(*arguments):
    return [program("java"), *_JVM, "-cp", f"{_kafka_jars()}/*", *arguments]


def _kafka_jars():
    """Apache's own broker, resolved once by Maven into the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sojourn"
    jars = cache / f"kafka-{KAFKA_VERSION}"
    if not jars.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            Path(folder, "pom.xml").write_text(_POM)
            resolve = [program("mvn"), "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
            subprocess.run(resolve, cwd=folder, check=True, stdout=2)
            if not jars.exists():
                Path(folder, "jars").rename(jars)
    return jars
