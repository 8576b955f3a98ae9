"""A worker's second connection, which extends leases and carries answers and handlers' calls.

All that is waiting goes as one pipeline, so that many answers share one commit.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

from ._channel import Channel, Request, backoff
from ._endpoint import Address, Endpoint
from ._errors import Error, ServerError, Unavailable
from ._runtime import Mailbox

log = logging.getLogger("delayq")

_LEAST_PATIENCE = 2


class Trouble:
    """Logs a lasting failure when it begins, changes its kind and ends."""

    def __init__(self, work: str) -> None:
        self._work = work
        self._kind: object = None
        self.failures = 0
        self.since = inf

    def note(self, error: Error) -> float:
        """Gives how long to wait before the next try."""
        if type(error) is not self._kind and not str(error).startswith("MOVED "):
            log.warning("cannot %s, and will keep trying: %s", self._work, error)
            self._kind = type(error)
        self.since = min(self.since, time.monotonic())
        self.failures += 1
        return backoff(self.failures - 1)

    def end(self) -> None:
        if self._kind:
            log.warning("can %s again", self._work)
        self._kind, self.failures, self.since = None, 0, inf


@dataclass
class _Call:
    request: Request
    on_reply: Callable[[Any], None]
    give_up_at: float


class Responder:
    def __init__(self, endpoint: Endpoint, lease: float) -> None:
        self._endpoint = endpoint
        self._interval = min(lease / 3, 1)
        # A connection that has gone silent must be replaced while the leases still hold.
        self._channel = Channel(endpoint, max(lease / 2, _LEAST_PATIENCE))
        self._turn: Mailbox[None] = endpoint.runtime.mailbox()
        self._turn.put(None)
        self._calls: Mailbox[_Call | None] = endpoint.runtime.mailbox()
        self._leases: dict[tuple[str, bytes], Callable[[], None]] = {}
        self._trouble = Trouble("answer or extend jobs")
        self._extension_trouble = Trouble("extend leases, so jobs may run twice")
        self._stopped = False

    def hold(self, queue: str, receipt: bytes, on_loss: Callable[[], None]) -> None:
        self._leases[queue, receipt] = on_loss

    def let_go(self, queue: str, receipt: bytes) -> bool:
        """True for only one caller, who must answer."""
        return self._leases.pop((queue, receipt), None) is not None

    def submit(
        self, request: Request, on_reply: Callable[[Any], None], give_up_at: float = inf
    ) -> None:
        """The request must be safe to repeat. `on_reply` gets its reply or an Error."""
        self._calls.put(_Call(request, on_reply, give_up_at))

    async def call(self, request: Request) -> Any:
        replies: Mailbox[Any] = self._endpoint.runtime.mailbox()
        self.submit(request, replies.put, time.monotonic() + self._endpoint.retry_for)
        while not (came := await replies.take(1)):
            if self._stopped:
                raise Unavailable("the worker has stopped")
        if isinstance(came[0], Error):
            raise came[0]
        return came[0]

    async def connect(self, address: Address | None) -> None:
        """Raises unless the node that jobs come from can be answered."""
        in_use = self._channel.is_open and self._channel.address == address
        if await self._turn.take(0 if in_use else None):
            try:
                await self._channel.open(address)
            finally:
                self._turn.put(None)

    def stop(self) -> None:
        self._stopped = True
        self._calls.put(None)

    def _extensions(self) -> list[_Call]:
        def extension(queue: str, receipt: bytes, on_loss: Callable[[], None]) -> _Call:
            def on_reply(reply: Any) -> None:
                if isinstance(reply, ServerError):
                    self._extension_trouble.note(reply)
                elif reply == 1:
                    self._extension_trouble.end()
                elif reply == 0:
                    on_loss()

            return _Call(Request([["EXTEND", queue, receipt]]), on_reply, 0)

        return [extension(*lease, on_loss) for lease, on_loss in self._leases.copy().items()]

    async def _send(self, calls: list[_Call]) -> list[_Call]:
        """Gives those to try again."""
        await self._turn.take()
        try:
            replies = await self._channel.exchange([call.request for call in calls])
        finally:
            self._turn.put(None)
        left, failure = [], None
        for call, reply in zip(calls, replies, strict=True):
            if isinstance(reply, Error) and not isinstance(reply, ServerError):
                failure = reply
                if time.monotonic() < call.give_up_at:
                    left.append(call)
                    continue
            call.on_reply(reply)
        if failure:
            await self._endpoint.runtime.sleep(min(self._trouble.note(failure), self._interval))
        else:
            self._trouble.end()
        return left

    async def run(self) -> None:
        calls: list[_Call] = []
        extend_at = time.monotonic() + self._interval
        try:
            while not self._stopped:
                came = await self._calls.take(0 if calls else extend_at - time.monotonic())
                calls += [call for call in came if call]
                if time.monotonic() >= extend_at or self._trouble.failures:
                    extend_at = time.monotonic() + self._interval
                    calls[:0] = self._extensions()
                if calls:
                    calls = await self._send(calls)
        finally:
            await self._channel.close()
