"""Several Redis servers as one: a cluster to reshard, and primaries with replicas to fail over.

Each is a context manager with a `url` for Sojourn and a `client()` for the test.
"""

import subprocess
from contextlib import ExitStack, suppress

import redis

from tests.services.local import LocalRedis, free_port, program, redis_program
from tests.services.proxy import Proxy
from tests.services.waiting import wait_until

_SLOTS = 16384


def ask(server, *command):
    with redis.Redis("127.0.0.1", server.port, decode_responses=True, socket_timeout=60) as client:
        return client.execute_command(*command)


class _Group(ExitStack):
    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self


class LocalCluster(_Group):
    """Primaries that share the slots equally."""

    def __init__(self, size=2):
        super().__init__()
        self._size = size

    def start(self):
        buses = [free_port() for _ in range(self._size)]
        self.nodes = [
            self.enter_context(LocalRedis("--cluster-enabled", "yes", "--cluster-port", bus)) for bus in buses
        ]
        self.url = self.nodes[0].url
        for number, node in enumerate(self.nodes):
            first, end = (_SLOTS * share // self._size for share in (number, number + 1))
            ask(node, "CLUSTER", "ADDSLOTSRANGE", first, end - 1)
            ask(node, "CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for node, bus in zip(self.nodes[1:], buses[1:], strict=True):
            ask(self.nodes[0], "CLUSTER", "MEET", "127.0.0.1", node.port, bus)
        wait_until(self._formed, "the cluster to form")

    def client(self):
        return redis.RedisCluster.from_url(self.url)

    def reshard(self, key):
        """Move the slot of this key to the next node, with the commands of `redis-cli --cluster reshard`."""
        slot = ask(self.nodes[0], "CLUSTER", "KEYSLOT", key)
        with self.client() as client:
            owner = [node.port for node in self.nodes].index(client.get_node_from_key(key).port)
        source, target = self.nodes[owner], self.nodes[(owner + 1) % self._size]
        source_id, target_id = (ask(node, "CLUSTER", "MYID") for node in (source, target))
        ask(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
        ask(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
        while names := ask(source, "CLUSTER", "GETKEYSINSLOT", slot, 10):
            ask(source, "MIGRATE", "127.0.0.1", target.port, "", 0, 60_000, "KEYS", *names)
        for node in (target, source, *(node for node in self.nodes if node not in (source, target))):
            ask(node, "CLUSTER", "SETSLOT", slot, "NODE", target_id)

    def check(self):
        """Raises unless every slot is covered and none is left open."""
        command = [program("redis-cli"), "--cluster", "check", f"127.0.0.1:{self.nodes[0].port}"]
        subprocess.run(command, check=True, capture_output=True)

    def _formed(self):
        return all("cluster_state:ok" in ask(node, "CLUSTER", "INFO") for node in self.nodes)


class _Pair(_Group):
    def start(self):
        options = ["--repl-diskless-sync-delay", 0]
        self.primary = self.enter_context(LocalRedis(*options))
        self.replica = self.enter_context(LocalRedis(*options, "--replicaof", "127.0.0.1", self.primary.port))
        self._wait_for_the_replica()

    def _wait_for_the_replica(self):
        def online():
            replica = ask(self.primary, "INFO", "replication").get("slave0", {})
            return replica.get("state") == "online" and replica["port"] == self.replica.port

        wait_until(online, "the replica to be in step")


class LocalReplicated(_Pair):
    """A primary and a replica behind one address, as a managed service has them."""

    def start(self):
        super().start()
        self._address = self.enter_context(Proxy(self.primary.port))
        self.url = f"redis://127.0.0.1:{self._address.port}"

    def client(self):
        return redis.from_url(self.url)

    def fail_over(self):
        """The two change places and the address moves. Open connections now lead to a replica."""
        ask(self.primary, "FAILOVER")
        wait_until(lambda: ask(self.replica, "ROLE")[0] == "master", "the replica to take over")
        self.primary, self.replica = self.replica, self.primary
        self._address.target = self.primary.port
        self._wait_for_the_replica()


class _Sentinel(LocalRedis):
    def prepare(self):
        (self.folder / "sentinel.conf").write_text("\n".join([*self.options, ""]))

    def command(self):
        return [
            redis_program(),
            "sentinel.conf",
            "--sentinel",
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
        ]


class LocalSentinel(_Pair):
    """A primary and a replica, which one Sentinel watches under the name `main`."""

    def start(self):
        super().start()
        self.sentinel = self.enter_context(
            _Sentinel(
                f"sentinel monitor main 127.0.0.1 {self.primary.port} 1",
                "sentinel down-after-milliseconds main 2000",
                "sentinel failover-timeout main 4000",
            )
        )
        self.url = f"redis+sentinel://127.0.0.1:{self.sentinel.port}/main"

    def client(self):
        return redis.Sentinel([("127.0.0.1", self.sentinel.port)]).master_for("main")

    def fail_over(self):
        """Kill the primary. Once the replica has taken over, the old primary comes back as its replica."""
        wait_until(self._could_fail_over, "Sentinel to see the replica")
        self.primary.kill()
        wait_until(lambda: ask(self.replica, "ROLE")[0] == "master", "Sentinel to promote the replica")
        self.primary, self.replica = self.replica, self.primary
        self.replica.options += ["--replicaof", "127.0.0.1", self.primary.port]
        self.replica.start()
        self._wait_for_the_replica()

    def _could_fail_over(self):
        with suppress(redis.RedisError), redis.Redis("127.0.0.1", self.sentinel.port) as client:
            return any(seen["master-link-status"] == "ok" for seen in client.sentinel_slaves("main"))
