"""All that differs between threads and asyncio.

The rest of the library is written once, as coroutines that wait only through a Runtime. The one
for threads blocks where the other suspends, so `finish` runs such a coroutine with no event loop.
"""

import asyncio
import functools
import inspect
import os
import queue
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any, Generic, ParamSpec, Protocol, TypeVar

import redis
import redis.asyncio

P = ParamSpec("P")
T = TypeVar("T")


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    coroutine.close()
    raise TypeError("something of asyncio's was given to a class that is for threads")


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return finish(function(*args, **kwargs))

    return call


async def resolved(value: Any) -> Any:
    """The result of a call that is a coroutine in redis.asyncio, and a plain one in redis."""
    return await value if inspect.isawaitable(value) else value


class Mailbox(Protocol, Generic[T]):
    def put(self, item: T) -> None: ...

    async def take(self, timeout: float | None = None, most: int | None = None) -> list[T]:
        """Waits for an item, and gives those that are there: none if the time is up."""


class Runtime(Protocol):
    pool_class: Any

    def owner(self) -> object:
        """Connections can be used only while this stays the same."""

    def mailbox(self) -> Mailbox[Any]: ...

    async def sleep(self, seconds: float) -> None: ...

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> Callable[[], object]:
        """Gives a function that ends the work, where that can be done from outside."""

    def call_later(self, seconds: float, function: Callable[[], None]) -> Callable[[], None]:
        """Gives a function that cancels the call."""

    def from_anywhere(self, function: Callable[[], None]) -> Callable[[], object]:
        """Makes a function that only puts into mailboxes safe in other threads and signals."""


class ThreadMailbox(Generic[T]):
    def __init__(self) -> None:
        self._items: queue.SimpleQueue[T] = queue.SimpleQueue()

    def put(self, item: T) -> None:
        self._items.put(item)

    async def take(self, timeout: float | None = None, most: int | None = None) -> list[T]:
        items = []
        try:
            items.append(self._items.get(timeout=None if timeout is None else max(timeout, 0)))
            while len(items) != most:
                items.append(self._items.get_nowait())
        except queue.Empty:
            pass
        return items


class Threads:
    pool_class: Any = redis.ConnectionPool

    def owner(self) -> object:
        return os.getpid()

    def mailbox(self) -> Mailbox[Any]:
        return ThreadMailbox()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> Callable[[], object]:
        # A daemon, so that a handler which ignores its cancellation does not keep the process.
        threading.Thread(target=finish, args=[coroutine], name="delayq", daemon=True).start()
        return lambda: None

    def call_later(self, seconds: float, function: Callable[[], None]) -> Callable[[], None]:
        timer = threading.Timer(seconds, function)
        timer.daemon = True
        timer.start()
        return timer.cancel

    def from_anywhere(self, function: Callable[[], None]) -> Callable[[], object]:
        return function


class TaskMailbox(Generic[T]):
    """Its timeout cancels no task: redis-py 4.3 leaves tasks in a state that upsets that."""

    def __init__(self) -> None:
        self._items: deque[T] = deque()
        self._waiters: deque[asyncio.Future[None]] = deque()

    def put(self, item: T) -> None:
        self._items.append(item)
        self._wake_one()

    def _wake_one(self) -> None:
        while self._items and self._waiters:
            if not (waiter := self._waiters.popleft()).done():
                waiter.set_result(None)
                return

    async def take(self, timeout: float | None = None, most: int | None = None) -> list[T]:
        loop = asyncio.get_running_loop()
        deadline = None if timeout is None else loop.time() + timeout
        while not self._items and (deadline is None or loop.time() < deadline):
            waiter = loop.create_future()
            self._waiters.append(waiter)
            try:
                await asyncio.wait([waiter], timeout=deadline and deadline - loop.time())
            except asyncio.CancelledError:
                waiter.cancel()
                self._wake_one()
                raise
            if waiter.cancel():
                self._waiters.remove(waiter)
        return [self._items.popleft() for _ in range(min(len(self._items), most or sys.maxsize))]


class Tasks:
    pool_class: Any = redis.asyncio.ConnectionPool

    def owner(self) -> object:
        return asyncio.get_running_loop()

    def mailbox(self) -> Mailbox[Any]:
        return TaskMailbox()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> Callable[[], object]:
        return asyncio.create_task(coroutine, name="delayq").cancel

    def call_later(self, seconds: float, function: Callable[[], None]) -> Callable[[], None]:
        return asyncio.get_running_loop().call_later(seconds, function).cancel

    def from_anywhere(self, function: Callable[[], None]) -> Callable[[], object]:
        return functools.partial(asyncio.get_running_loop().call_soon_threadsafe, function)
