"""A Redis cluster that can both reshard and fail over."""

from contextlib import suppress

from redis import RedisError

from tests.services.local import LocalRedis, free_port
from tests.services.redis_groups import LocalCluster, ask
from tests.services.waiting import wait_until


class LocalReplicatedCluster(LocalCluster):
    """`replicas[n]` follows the primary `nodes[n]`."""

    def start(self):
        super().start()
        self.replicas = [self._add_replica(primary) for primary in self.nodes]
        for node in (*self.nodes, *self.replicas):
            ask(node, "CONFIG", "SET", "repl-diskless-sync-delay", 0)
        self.settle()

    def fail_over(self, shard):
        """Kill a primary and promote its replica. The old primary comes back as the new one's replica."""
        primary, replica = self.nodes[shard], self.replicas[shard]
        primary.kill()
        ask(replica, "CLUSTER", "FAILOVER", "TAKEOVER")
        self.nodes[shard], self.replicas[shard] = replica, primary
        primary.start()
        self.settle()

    def settle(self):
        """Wait until every replica follows its primary, and all nodes agree on who has each slot."""

        def settled():
            with suppress(RedisError):
                links = [ask(replica, "INFO", "replication") for replica in self.replicas]
                followed = [(link.get("master_port"), link.get("master_link_status")) for link in links]
                views = {_owners(node) for node in (*self.nodes, *self.replicas)}
                return (
                    followed == [(node.port, "up") for node in self.nodes]
                    and len(views) == 1
                    and self._formed()
                )

        wait_until(settled, "the cluster to settle")

    def _add_replica(self, primary):
        bus, primary_id = free_port(), ask(primary, "CLUSTER", "MYID")
        replica = self.enter_context(LocalRedis("--cluster-enabled", "yes", "--cluster-port", bus))
        ask(primary, "CLUSTER", "MEET", "127.0.0.1", replica.port, bus)
        wait_until(lambda: primary_id in ask(replica, "CLUSTER", "NODES"), "the replica to join")
        ask(replica, "CLUSTER", "REPLICATE", primary_id)
        return replica


def _owners(node):
    return frozenset((first, last, owner[1]) for first, last, owner, *_ in ask(node, "CLUSTER", "SLOTS"))
