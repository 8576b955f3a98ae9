"""Servers for the tests, and a way to write a test once for both threads and asyncio."""

import asyncio
import contextlib
import inspect
import logging
import os
import random
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import redis
import redis.asyncio
import redis.asyncio.cluster
import redis.asyncio.sentinel

import delayq
from delayq._runtime import finish, resolved
from delayq.testing import Server

TOP = Path(__file__).parents[2]
PROGRAM = TOP / os.environ.get("BUILD", "build") / "delayq-server"
START = datetime(2027, 1, 1, tzinfo=UTC)
PATIENCE = 20


def free_port() -> int:
    """It and the next are free, and below those that the system gives to clients."""
    while True:
        port = random.randrange(10000, 32000)
        with (
            contextlib.suppress(OSError),
            socket.create_server(("127.0.0.1", port)),
            socket.create_server(("127.0.0.1", port + 1)),
        ):
            return port


async def eventually(check: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (value := await resolved(check())):
        assert time.monotonic() < deadline, "it never came true"
        await asyncio.sleep(0.005)
    return value


class RealServer:
    """On the real clock and a TCP port, and with data that outlasts a kill."""

    def __init__(self, *flags: str) -> None:
        self.home = tempfile.TemporaryDirectory()
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.flags = flags if "--postgres" in flags else ("--appendfsync", "no", *flags)
        self.start()

    def start(self) -> None:
        log = Path(self.home.name, "log")
        command = [PROGRAM, "--port", str(self.port), "--segment-size", "256kb", *self.flags]
        with log.open("w") as output:
            self.process = subprocess.Popen(command, cwd=self.home.name, stderr=output)
        deadline = time.monotonic() + PATIENCE
        while ": ready, " not in log.read_text():
            assert self.process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.005)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def resign(self) -> None:
        self.process.terminate()
        self.process.wait()

    def stop(self) -> None:
        self.kill()
        self.home.cleanup()


class LossyProxy:
    """Passes all on, but hangs up in place of the reply to the first request that has `word`.

    `silently`, it stays on the line and says nothing more.
    """

    def __init__(self, port: int, word: bytes, *, silently: bool = False) -> None:
        self.silently = silently
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        self.word = word
        self.seen = 0
        threading.Thread(target=self.accept, args=[port], daemon=True).start()

    def accept(self, port: int) -> None:
        with contextlib.suppress(OSError), self.listener:
            while True:
                client = self.listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", port))
                lose = threading.Event()
                for way in (client, server, lose, True), (server, client, lose, False):
                    threading.Thread(target=self.copy, args=way, daemon=True).start()

    def copy(self, source: socket.socket, to: socket.socket, lose: Any, is_request: bool) -> None:
        with source, contextlib.suppress(OSError):
            while (data := source.recv(1 << 20)) and (is_request or not lose.is_set()):
                if is_request and self.word in data:
                    self.seen += 1
                    if self.seen == 1:
                        lose.set()
                to.sendall(data)
            while self.silently and data:
                data = source.recv(1 << 20)
            to.shutdown(socket.SHUT_WR)

    def stop(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)


class Awaited:
    """An object for threads, with the interface of its twin for asyncio."""

    def __init__(self, inner: Any, twin: type, run: Callable[..., Awaitable[Any]]) -> None:
        self.inner, self.twin, self.call_with = inner, twin, run

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.inner, name)
        if not inspect.iscoroutinefunction(getattr(self.twin, name, None)):
            return value
        return lambda *args, **kwargs: self.call_with(value, *args, **kwargs)


async def call_here(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


class Case(unittest.IsolatedAsyncioTestCase):
    """`self.mail` is a queue on `self.server`, whose clock stands at START."""

    threads: bool

    async def asyncSetUp(self) -> None:
        asyncio.get_running_loop().set_debug(False)
        asyncio.get_running_loop().slow_callback_duration = PATIENCE
        self.redis = redis if self.threads else redis.asyncio
        self.logged: list[str] = []
        listener = logging.Handler()
        listener.emit = lambda record: self.logged.append(record.getMessage())
        logging.getLogger("delayq").handlers = [listener]
        self.server = self.enterContext(
            Server(START, program=PROGRAM, flags=["--max-payload", "8kb"])
        )
        self.mail = self.queue("mail")

    def owning(self, thing: Any) -> Any:
        self.addCleanup(thing.stop)
        return thing

    def queue(self, name: str, **options: Any) -> Any:
        options.setdefault("client", self.server.url)
        if self.threads:
            queue = Awaited(delayq.Queue(name, **options), delayq.AsyncQueue, asyncio.to_thread)
        else:
            queue = delayq.AsyncQueue(name, **options)

        async def close() -> None:
            await queue.close()

        self.addAsyncCleanup(close)
        return queue

    def bare(self, queue: Any) -> Any:
        return getattr(queue, "inner", queue)

    def worker(self, queues: Any, handler: Callable[[Any], Any], **options: Any) -> Any:
        """The handler is async, and awaits only its job's methods."""
        queues = [self.bare(each) for each in (queues if isinstance(queues, list) else [queues])]
        if not self.threads:
            return delayq.AsyncWorker(queues, handler, signals=(), **options)

        def in_thread(job: delayq.Job) -> Any:
            return finish(handler(Awaited(job, delayq.AsyncJob, call_here)))

        worker = delayq.Worker(queues, in_thread, **options)
        return Awaited(worker, delayq.AsyncWorker, asyncio.to_thread)

    def start(self, *args: Any, **options: Any) -> Callable[..., Awaitable[None]]:
        """Runs a worker, and gives the function that stops it."""
        worker = self.worker(*args, **options)
        task = asyncio.ensure_future(worker.run())

        async def stop(grace: float = 0) -> None:
            worker.stop(grace)
            await asyncio.wait_for(task, PATIENCE)

        self.addAsyncCleanup(stop)
        return stop

    async def reaches(self, queue: Any, id: str, state: str) -> delayq.JobInfo:
        async def look() -> Any:
            job = await queue.get(id)
            return job if job.state == state else None

        return await eventually(look)

    async def has_waiter(self, queue: Any) -> None:
        async def look() -> int:
            return (await queue.stats())["waiters"]

        await eventually(look)

    def has_logged(self, text: str) -> bool:
        return any(text in line for line in self.logged)


def both(tests: type) -> tuple[type, type]:
    """The test cases for threads and for asyncio."""
    return tuple(
        type(name, (tests, Case), {"threads": name == "Threads", "__module__": tests.__module__})
        for name in ("Threads", "Asyncio")
    )
