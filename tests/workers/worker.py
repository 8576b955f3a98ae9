"""The Python library, under the contract in README.md. The first argument is threads or asyncio."""

import asyncio
import sys
from pathlib import Path
from typing import Any

import redis
import redis.asyncio
import redis.asyncio.cluster
import redis.cluster

from delayq import AsyncJob, AsyncWorker, Cancelled, Job, Worker

runtime, discovery, addresses, lease_ms = sys.argv[1:]


def record(event: str, job: Job | AsyncJob) -> None:
    with open("events", "a") as events:
        events.write(f"{event} {job.id} {job.attempt}\n")


def end(job: Job | AsyncJob) -> Any:
    record("end", job)
    if job.payload == "fail":
        raise OSError("out of paper")
    return job.payload


def may_end(job: Job | AsyncJob) -> bool:
    return Path(f"{job.id}.go").exists()


def handle(job: Job) -> Any:
    record("start", job)
    try:
        while not may_end(job):
            job.sleep(0.02)
    except Cancelled:
        record("stopped", job)
        raise
    return end(job)


async def handle_async(job: AsyncJob) -> Any:
    record("start", job)
    try:
        while not may_end(job):
            await asyncio.sleep(0.02)
    except asyncio.CancelledError:
        record("stopped", job)
        raise
    return end(job)


def options(package: Any) -> dict[str, Any]:
    """With several nodes, it is a stock client that finds the leader."""
    client = f"redis://worker@{addresses}"
    places = [(host, int(port)) for host, port in (a.split(":") for a in addresses.split(","))]
    login = {"username": "worker", "password": Path("password").read_text().strip()}
    if discovery == "cluster":
        nodes = [package.cluster.ClusterNode(*place) for place in places]
        client = package.cluster.RedisCluster(startup_nodes=nodes, **login)
    elif discovery == "sentinel":
        sentinel = package.Sentinel(places, sentinel_kwargs={"socket_timeout": 1, **login})
        client = sentinel.master_for("delayq", socket_timeout=2, **login)
    lease = int(lease_ms) / 1000
    return {"client": client, "password_file": "password", "concurrency": 2, "lease": lease}


async def main() -> None:
    await AsyncWorker("jobs", handle_async, **options(redis.asyncio)).run()


if runtime == "threads":
    Worker("jobs", handle, **options(redis)).run()
else:
    asyncio.run(main())
