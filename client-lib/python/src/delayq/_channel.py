"""Sending requests: following the leader, and sending again only what is safe to repeat."""

import contextlib
import random
import socket
import ssl
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import redis

from ._endpoint import Address, Endpoint
from ._errors import Error, LoginFailed, OutcomeUnknown, ServerError, Unavailable
from ._runtime import resolved
from ._words import Command, to_bytes, to_text

# redis-py takes the first word off the errors that it has a class for, which vary by release.
_CODE_OF_CLASS = {
    "BusyLoadingError": "LOADING",
    "ClusterCrossSlotError": "CROSSSLOT",
    "ClusterDownError": "CLUSTERDOWN",
    "ExecAbortError": "EXECABORT",
    "MovedError": "MOVED",
    "NoPermissionError": "NOPERM",
    "OutOfMemoryError": "OOM",
    "ReadOnlyError": "READONLY",
}
_CODES = {*_CODE_OF_CLASS.values(), "DEAD", "DENIED", "FULL", "NOJOB", "UNBLOCKED", "WRONGPASS"}
_NOT_THE_LEADER = ("MOVED", "READONLY", "CLUSTERDOWN", "LOADING")
_TROUBLE = (redis.RedisError, OSError)


@dataclass
class Request:
    """One command, or a transaction, which may be sent again within `safe_for` seconds."""

    commands: Sequence[Command]
    safe_for: float = inf


def transaction(commands: Sequence[Command], safe_for: float = inf) -> Request:
    return Request([["MULTI"], *commands, ["EXEC"]], safe_for)


def backoff(failures: int) -> float:
    return min(0.025 * 2.0 ** min(failures, 6), 1) * random.uniform(0.5, 1)


def server_error(error: Exception) -> ServerError:
    text = str(error)
    if text.partition(" ")[0] in _CODES:
        return ServerError(text)
    return ServerError(f"{_CODE_OF_CLASS.get(type(error).__name__, 'ERR')} {text}")


def _login_error(error: Exception) -> Error:
    if isinstance(error, redis.AuthenticationError) or (
        isinstance(error, redis.ResponseError) and server_error(error).code not in _NOT_THE_LEADER
    ):
        return LoginFailed(f"cannot log in: {error}")
    if isinstance(error.__context__, ssl.SSLError):  # redis.asyncio 4.3 gives only its number.
        error = error.__context__
    return Unavailable(f"cannot connect: {error}")


async def _disconnect(connection: Any) -> None:
    with contextlib.suppress(*_TROUBLE):
        await resolved(connection.disconnect())


class Channel:
    """One connection, made when it is needed, for one caller at a time."""

    def __init__(self, endpoint: Endpoint, longest_silence: float = inf) -> None:
        self._endpoint = endpoint
        self._longest_silence = longest_silence
        self._connection: Any = None
        self.address: Address | None = None

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await _disconnect(connection)

    def interrupt(self, how: int) -> None:
        """Ends another's wait. After SHUT_WR, a reply that is on its way is still read."""
        ours = getattr(self._connection, "_sock", None)
        if writer := getattr(self._connection, "_writer", None):
            ours = writer.get_extra_info("socket")
        if ours:
            # Through a copy, since a TLS socket's own shutdown would end its decryption.
            with (
                contextlib.suppress(OSError),
                socket.fromfd(ours.fileno(), ours.family, ours.type) as copy,
            ):
                copy.shutdown(how)

    def _was_closed(self) -> bool:
        if reader := getattr(self._connection, "_reader", None):
            return bool(reader.at_eof() or reader.exception())
        try:
            return bool(self._connection.can_read())
        except _TROUBLE:
            return True

    async def open(self, address: Address | None = None) -> None:
        """Has a live connection afterwards, to `address` if that is given."""
        if self._connection and self._was_closed():
            await self.close()
        if self._connection and address in (None, self.address):
            return
        address = address or self._endpoint.address
        connection = await self._endpoint.new_connection(address, self._longest_silence)
        try:
            await resolved(connection.connect())
            await self._greet(connection)
        except BaseException as error:
            await _disconnect(connection)
            if not isinstance(error, _TROUBLE):
                raise
            self._endpoint.pass_over(address)
            raise _login_error(error) from error
        await self.close()
        self._connection, self.address = connection, address

    async def _greet(self, connection: Any) -> None:
        """Finds a server that is full, or wants a password, before a request depends on it."""
        await resolved(connection.send_command("PING"))
        await resolved(connection.read_response())
        if self._endpoint.is_cluster:
            await resolved(connection.send_command("CLUSTER", "SLOTS"))
            for _, _, *nodes in await resolved(connection.read_response()):
                for host, port, *_ in nodes:
                    self._endpoint.learn(to_text(host), port)

    async def _read(self, request: Request) -> Any:
        """A transaction's reply is the first refusal, or else that of its EXEC."""
        replies = []
        for _ in request.commands:
            try:
                replies.append(await resolved(self._connection.read_response()))
            except redis.ResponseError as error:
                replies.append(server_error(error))
        return next((each for each in replies if isinstance(each, Error)), replies[-1])

    async def _send(self, requests: Sequence[Request]) -> list[Any]:
        commands = [tuple(map(to_bytes, each)) for one in requests for each in one.commands]
        replies: list[Any] = []
        try:
            packed = self._connection.pack_commands(commands)
            await resolved(self._connection.send_packed_command(packed))
            for request in requests:
                replies.append(await self._read(request))
        except BaseException as error:
            await self.close()
            if not isinstance(error, _TROUBLE):
                raise
            self._endpoint.pass_over(self.address)
            # redis-py reports these two refusals as lost connections.
            if isinstance(error, redis.BusyLoadingError) or "is now a slave" in str(error):
                replies.append(Unavailable(str(error)))
            replies += [OutcomeUnknown(f"no reply came: {error}")] * (len(requests) - len(replies))
        return replies

    async def exchange(self, requests: Sequence[Request], send_by: float = inf) -> list[Any]:
        """One try, as one pipeline. Gives for each request its reply or an Error."""
        try:
            await self.open()
            if time.monotonic() > send_by:
                raise Unavailable("it took too long to connect")
        except Error as error:
            return [error] * len(requests)
        replies = await self._send(requests)
        for i, reply in enumerate(replies):
            if isinstance(reply, ServerError) and reply.code in _NOT_THE_LEADER:
                replies[i] = Unavailable(str(reply))
                if reply.code == "MOVED":
                    self._endpoint.redirect(str(reply).split()[-1])
                else:
                    self._endpoint.pass_over(self.address)
                await self.close()
        return replies


class Pool:
    """Channels for any number of callers."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._idle: list[Channel] = []
        self._owner: object = None

    def _own_channels(self) -> list[Channel]:
        if self._owner != (owner := self._endpoint.runtime.owner()):
            self._idle, self._owner = [], owner
        return self._idle

    async def close(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                await self._own_channels().pop().close()

    @contextlib.asynccontextmanager
    async def _channel(self, deadline: float) -> AsyncIterator[Channel]:
        idle = self._own_channels()
        try:
            channel = idle.pop()
        except IndexError:
            channel = Channel(self._endpoint)
        cancel = deadline < inf and self._endpoint.runtime.call_later(
            deadline - time.monotonic(), lambda: channel.interrupt(socket.SHUT_RDWR)
        )
        try:
            yield channel
        finally:
            if cancel:
                cancel()
            if time.monotonic() >= deadline:  # The timer may be about to cut the next caller off.
                await channel.close()
            if channel.is_open:
                idle.append(channel)

    async def send_all(self, requests: Sequence[Request], deadline: float = inf) -> list[Any]:
        """Gives for each its reply or an Error. At `deadline` it hangs up, even on a wait."""
        started = time.monotonic()
        give_up_at = min(started + self._endpoint.retry_for, deadline)
        replies: list[Any] = [None] * len(requests)
        left = list(range(len(requests)))
        refusals: set[int] = set()
        failures = 0

        def send_by(i: int) -> float:
            if isinstance(replies[i], OutcomeUnknown):
                return started + requests[i].safe_for / 2  # The rest is for its way there.
            return inf if failures == 0 or isinstance(replies[i], Unavailable) else -inf

        while left:
            async with self._channel(deadline) as channel:
                news = await channel.exchange([requests[i] for i in left], min(map(send_by, left)))
            for i, reply in zip(left, news, strict=True):
                # A try that did nothing does not tell what became of an earlier one.
                did_nothing = isinstance(reply, Unavailable | LoginFailed)
                refused = isinstance(reply, ServerError) and requests[i].safe_for < inf
                if refused:
                    refusals.add(i)
                if not ((did_nothing or refused) and isinstance(replies[i], OutcomeUnknown)):
                    replies[i] = reply
            if any(isinstance(reply, Unavailable | OutcomeUnknown) for reply in news):
                await self.close()
            wait = backoff(failures) if failures else 0
            failures += 1
            then = time.monotonic() + wait
            left = [i for i in left if i not in refusals and then < min(give_up_at, send_by(i))]
            if left:
                await self._endpoint.runtime.sleep(wait)
        return replies

    async def send(self, request: Request, deadline: float = inf) -> Any:
        [reply] = await self.send_all([request], deadline)
        if isinstance(reply, Error):
            raise reply
        return reply
