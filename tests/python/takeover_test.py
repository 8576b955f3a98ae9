"""Each way to name a cluster's nodes, through a change of leader."""

import os
import subprocess
import tempfile
import unittest
from typing import Any

import redis
from support import PATIENCE, TOP, RealServer, both, eventually, free_port

environment = dict(os.environ)


def cluster(*words: str) -> str:
    return subprocess.check_output([TOP / "scripts/cluster", *words], env=environment, text=True)


def setUpModule() -> None:
    environment["CLUSTER_DIR"] = tempfile.mkdtemp()
    environment["CLUSTER_PORT"] = str(free_port())
    unittest.addModuleCleanup(cluster, "down")
    cluster("up", "0")


def listed(asked: RealServer, node: RealServer) -> bool:
    with redis.Redis("127.0.0.1", asked.port) as client:
        return f", {node.port}," in str(client.execute_command("CLUSTER", "SLOTS"))


async def echo(job: Any) -> Any:
    return job.payload


class Tests:
    def nodes(self, discovery: str) -> list[RealServer]:
        flags = ["--postgres", cluster("conninfo").strip(), "--discovery", discovery]
        nodes = [self.owning(RealServer(*flags)) for _ in range(2)]
        self.addCleanup(lambda: [node.resign() for node in nodes])
        return nodes

    async def ride_out_a_takeover(self, leader: RealServer, clients: list[Any]) -> None:
        queues = [self.queue(f"{self.id()}{i}", client=each) for i, each in enumerate(clients)]
        for queue in queues:
            self.start(queue, echo)
        for stage in "before", "after":
            for queue in queues:
                id = await queue.enqueue(stage, keep=60)
                self.assertEqual(await queue.result(id, PATIENCE), stage)
            leader.resign()

    async def test_cluster(self) -> None:
        leader, standby = self.nodes("cluster")
        await eventually(lambda: listed(leader, standby))
        # Given one node, a cluster client must learn of the other.
        clients = [self.redis.cluster.RedisCluster("127.0.0.1", leader.port), standby.url]
        await self.ride_out_a_takeover(leader, clients)

    async def test_sentinel(self) -> None:
        leader, standby = self.nodes("sentinel")
        places = [("127.0.0.1", node.port) for node in (standby, leader)]
        master = self.redis.sentinel.Sentinel(places, socket_timeout=5).master_for("delayq")
        await self.ride_out_a_takeover(leader, [master, f"{standby.url},127.0.0.1:{leader.port}"])


Threads, Asyncio = both(Tests)
