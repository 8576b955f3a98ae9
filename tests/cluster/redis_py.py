"""Works until its input ends: redis_py.py cluster|sentinel HOST:PORT,... QUEUE..."""

import select
import sys
import time

import redis
from redis.cluster import ClusterNode, RedisCluster
from redis.sentinel import Sentinel

kind, addresses, *queues = sys.argv[1:]
places = [(host, int(port)) for host, port in (each.split(":") for each in addresses.split(","))]


def connect() -> redis.Redis | RedisCluster:
    if kind == "cluster":
        nodes = [ClusterNode(*place) for place in places]
        return RedisCluster(startup_nodes=nodes, socket_timeout=5)
    return Sentinel(places, socket_timeout=5).master_for("delayq", socket_timeout=5)


client = None
while not select.select([sys.stdin], [], [], 0.01)[0]:
    for queue in queues:
        try:
            client = client or connect()
            client.execute_command("ENQUEUE", queue, "x")
            job = client.execute_command("BTAKE", queue, "TIMEOUT", "1s")
            if job and client.execute_command("ACK", queue, job[3]) == 1:
                print(queue, flush=True)
        except redis.RedisError as error:
            print(repr(error), file=sys.stderr)
            time.sleep(0.1)
        except redis.exceptions.RedisClusterException as error:
            # Before 4.4, RedisCluster cannot read the slots again once it has lost its first node.
            print(repr(error), file=sys.stderr)
            client = None
