"""Taking jobs, running handlers, and stopping.

A worker has `concurrency` slots. The taker asks for as many jobs as there are free slots, a runner
calls the handler, and a slot is free again once the responder has had the job's answer confirmed.
"""

import asyncio
import inspect
import signal
import socket
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from math import inf
from typing import Any, ClassVar, Generic, TypeVar, Unpack

from ._channel import Channel, Request
from ._endpoint import BLOCK_SECONDS, ConnectionOptions, Endpoint
from ._errors import Error, GiveUp, ServerError, Snooze, Unavailable
from ._job import AsyncJob, BaseJob, Job, after_refusal, failure, release, success
from ._queue import AsyncQueue, BaseQueue, Queue
from ._responder import Responder, Trouble, log
from ._runtime import Mailbox, blocking
from ._signals import listening
from ._words import Duration, Word, duration, seconds, to_bytes

Handler = TypeVar("Handler", bound=Callable[..., Any])

_MOST_AT_ONCE = 10000
_CLEAN_UP_SECONDS = 1
"""How long a cancelled handler has to end, before its job is handed back regardless."""


class BaseWorker(Generic[Handler]):
    _queue_class: ClassVar[type[BaseQueue]]
    _job_class: ClassVar[type[BaseJob]]

    def __init__(
        self,
        queues: str | BaseQueue | Sequence[str | BaseQueue],
        handler: Handler | None = None,
        *,
        concurrency: int = 1,
        lease: Duration = 30,
        fair: bool = False,
        grace: Duration = 25,
        signals: Iterable[int] = (signal.SIGTERM, signal.SIGINT),
        **options: Unpack[ConnectionOptions],
    ) -> None:
        """Given a queue object, it connects as that does, unless `options` say otherwise."""
        listed = [queues] if isinstance(queues, str | BaseQueue) else list(queues)
        if not listed:
            raise ValueError("a worker needs a queue")
        if not isinstance(concurrency, int):
            raise TypeError(f"concurrency must be a whole number, not {concurrency!r}")
        if not 1 <= concurrency <= _MOST_AT_ONCE:
            raise ValueError(f"concurrency must be from 1 to {_MOST_AT_ONCE}")
        if seconds(lease) <= 0:
            raise ValueError("lease must be above 0")
        first = next((each for each in listed if isinstance(each, BaseQueue)), None)
        self._options: ConnectionOptions = {**first._options, **options} if first else options
        # A password is meant for one server, so it is not passed on to another.
        if options.keys() & {"client", "password", "password_file"}:
            self._options["password"] = options.get("password")
            self._options["password_file"] = options.get("password_file")
        self._endpoint = Endpoint(self._queue_class._runtime, self._options)
        homes = [self._home_of(each, options) for each in listed]
        self._queues = {to_bytes(home.name): home for home in homes}
        self._concurrency = concurrency
        self._lease = seconds(lease)
        self._fair = fair
        self._grace = seconds(grace)
        self._signals = tuple(signals)
        self._stop_by = inf
        self._in_haste = False
        self._wake: Callable[[], object] | None = None
        self._handler: Handler | None = None
        if handler is not None:
            self.handler(handler)

    def _home_of(self, queue: str | BaseQueue, given: ConnectionOptions) -> BaseQueue:
        if not isinstance(queue, BaseQueue):
            return self._queue_class(queue, **self._options)
        if "client" not in given and queue._options.get("client") != self._options.get("client"):
            raise ValueError("a worker's queues must have the same client")
        options: ConnectionOptions = {**self._options, "codec": given.get("codec", queue.codec)}
        home = self._queue_class(queue.name, **options)
        home.defaults = queue.defaults
        return home

    def handler(self, function: Handler) -> Handler:
        """Sets the handler, as a decorator."""
        if not callable(function):
            raise TypeError(f"the handler must be a function, not {function!r}")
        if inspect.iscoroutinefunction(function) and self._job_class is Job:
            raise TypeError("an async handler needs AsyncWorker")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("the handler is a generator, so a call would not run it")
        self._handler = function
        return function

    def stop(self, grace: Duration | None = None) -> None:
        """Makes `run` end, and does not wait for that. Any thread or handler may call it."""
        grace = self._grace if grace is None else seconds(grace)
        self._stop_by = min(self._stop_by, time.monotonic() + grace)
        if wake := self._wake:
            wake()

    def _on_signal(self) -> None:
        self._in_haste = self._stop_by < inf
        self.stop(0 if self._in_haste else None)

    async def _call(self, job: BaseJob) -> Any:
        raise NotImplementedError

    async def _work(self, *, drains: bool) -> int:
        if self._handler is None:
            raise TypeError("the worker has no handler")
        if self._wake:
            raise RuntimeError("the worker is already running")
        run = _Run(self, drains)
        self._wake = self._endpoint.runtime.from_anywhere(run.wake)
        try:
            with listening(() if drains else self._signals, self._on_signal):
                return await run.supervise()
        finally:
            self._wake, self._stop_by, self._in_haste = None, inf, False


class _Run:
    """A worker from its start to its end."""

    def __init__(self, worker: BaseWorker[Any], drains: bool) -> None:
        self._worker = worker
        self._drains = drains
        self._runtime = runtime = worker._endpoint.runtime
        self._channel = Channel(worker._endpoint)
        self._responder = Responder(worker._endpoint, worker._lease)
        self._changes: Mailbox[None] = runtime.mailbox()
        self._freed: Mailbox[int] = runtime.mailbox()
        self._waiting: Mailbox[BaseJob | None] = runtime.mailbox()
        self._unanswered: set[BaseJob] = set()
        self._taking = self._responding = True
        self._ending = False
        self._handled = 0
        self._error: BaseException | None = None

    def wake(self) -> None:
        self._changes.put(None)

    @property
    def _stopping(self) -> bool:
        return self._worker._stop_by < inf or self._ending or not self._responding

    async def _until(self, done: Callable[[], object], deadline: Callable[[], float]) -> None:
        while not done() and (left := deadline() - time.monotonic()) > 0:
            await self._changes.take(min(left, 60))

    async def _guarded(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Exception as error:
            self._error = self._error or error
            self._ending = True
        finally:
            self.wake()

    async def supervise(self) -> int:
        ends = []
        try:
            for _ in range(self._worker._concurrency):
                ends.append(self._runtime.spawn(self._guarded(self._run_jobs())))
            ends.append(self._runtime.spawn(self._guarded(self._respond())))
            ends.append(self._runtime.spawn(self._guarded(self._take_jobs())))
            await self._until(lambda: self._stopping or not self._taking, lambda: inf)
        except BaseException:
            self._worker._in_haste = True
            self._worker.stop(0)
            raise
        finally:
            try:
                await self._shut_down()
            finally:
                self._responder.stop()
                for _ in range(self._worker._concurrency):
                    self._waiting.put(None)
                await self._wait(lambda: not self._responding, _CLEAN_UP_SECONDS)
                for end in ends:
                    end()
        if self._error:
            raise self._error
        return self._handled

    async def _wait(self, done: Callable[[], object], timeout: float) -> None:
        deadline = time.monotonic() + timeout
        await self._until(done, lambda: deadline)

    async def _shut_down(self) -> None:
        worker = self._worker
        worker.stop()
        self._ending = True  # For a thread that outlasts the run.
        self._freed.put(0)
        self._channel.interrupt(socket.SHUT_WR)
        await self._wait(lambda: not self._taking, 2 * BLOCK_SECONDS)
        self._channel.interrupt(socket.SHUT_RDWR)

        def is_idle() -> bool:
            return not self._unanswered or not self._responding

        await self._until(is_idle, lambda: worker._stop_by)
        for job in self._unanswered.copy():
            job._cancel()
        await self._wait(is_idle, _CLEAN_UP_SECONDS)
        for job in self._unanswered.copy():
            self._answer(job, release(job))
        now = time.monotonic()
        patience = max(worker._endpoint.retry_for, _CLEAN_UP_SECONDS)
        await self._until(
            is_idle, lambda: now + (_CLEAN_UP_SECONDS if worker._in_haste else patience)
        )
        if self._unanswered:
            log.error("%d jobs were not answered, and will come again", len(self._unanswered))

    async def _respond(self) -> None:
        try:
            await self._responder.run()
        finally:
            self._responding = False

    async def _take_jobs(self) -> None:
        trouble = Trouble("take jobs")
        free = slots = self._worker._concurrency
        must_wait = False
        try:
            while True:
                free += sum(await self._freed.take(None if must_wait else 0))
                if self._stopping:
                    return
                try:
                    taken = await self._take(free) if free else 0
                except Error as error:
                    if self._stopping:
                        return
                    self._raise_if_final(error, trouble)
                    free += sum(await self._freed.take(trouble.note(error)))
                    must_wait = False
                    continue
                trouble.end()
                if self._drains and not taken and free == slots:
                    return
                free -= taken
                must_wait = not free or (self._drains and not taken)
        finally:
            await self._channel.close()
            self._taking = False

    def _raise_if_final(self, error: Error, trouble: Trouble) -> None:
        """Rights, passwords and memory can change, but a malformed take stays so."""
        if isinstance(error, ServerError) and error.code in ("ERR", "CROSSSLOT"):
            raise error
        lasted = time.monotonic() - trouble.since
        if self._drains and (
            not isinstance(error, Unavailable) or lasted > self._worker._endpoint.retry_for
        ):
            raise error

    def _take_request(self, count: int) -> Request:
        worker = self._worker
        names = [word for name in worker._queues for word in (b"OR", name)][1:]
        words: list[Word] = [*names, "COUNT", count, "LEASE", duration(worker._lease)]
        words += ["FAIR"] if worker._fair else []
        if self._drains:
            return Request([["TAKE", *words]])
        return Request([["BTAKE", *words, "TIMEOUT", duration(BLOCK_SECONDS)]])

    async def _connect_responder(self, taken: list[BaseJob]) -> None:
        try:
            await self._responder.connect(self._channel.address)
        except Error:
            if taken:
                await self._channel.exchange([release(job) for job in taken])
            # If the node is short of connections, this may be the one that answers wait for.
            await self._channel.close()
            raise

    async def _take(self, count: int) -> int:
        await self._channel.open()
        await self._connect_responder([])
        if self._stopping:
            return 0
        [reply] = await self._channel.exchange([self._take_request(count)])
        if isinstance(reply, Error):
            raise reply
        worker = self._worker
        jobs = [
            worker._job_class(delivery, worker._queues[delivery[0]], self._responder)
            for delivery in reply or []
        ]
        if jobs:
            await self._connect_responder(jobs)  # Its connection may have gone during the wait.
        for job in jobs:
            self._unanswered.add(job)
            self._responder.hold(job.queue, job._receipt, job._cancel)
            if self._stopping:
                self._answer(job, release(job))
            else:
                self._handled += 1
                self._waiting.put(job)
        return len(jobs)

    async def _run_jobs(self) -> None:
        while job := (await self._waiting.take(most=1))[0]:
            self._answer(job, await self._outcome_of(job))

    async def _outcome_of(self, job: BaseJob) -> Request:
        try:
            job.raise_if_cancelled()
            job._decode()
            result = await self._worker._call(job)
            if isinstance(result, Snooze | GiveUp):
                raise result
        except BaseException as error:
            return release(job) if job.cancelled else failure(job, error)
        # A handler that was told to stop may have returned with its work half done.
        return release(job) if job.cancelled else success(job, result)

    def _answer(self, job: BaseJob, request: Request) -> None:
        if self._responder.let_go(job.queue, job._receipt):
            job._answered = True
            self._submit(job, request)

    def _submit(self, job: BaseJob, request: Request) -> None:
        def on_reply(reply: Any) -> None:
            if isinstance(reply, ServerError) and (simpler := after_refusal(job, request, reply)):
                self._submit(job, simpler)
                return
            if isinstance(reply, list) and job._adds_children and None in reply:
                log.warning("%r did not add a job, as its id is taken", job)
            self._unanswered.discard(job)
            self._freed.put(1)
            if self._stopping:
                self.wake()

        self._responder.submit(request, on_reply)


class AsyncWorker(BaseWorker[Callable[[AsyncJob], Awaitable[Any]]]):
    """Runs each job as a task."""

    _queue_class = AsyncQueue
    _job_class = AsyncJob

    async def run(self: BaseWorker[Any]) -> None:
        """Works until `stop` or a signal, through any trouble with the server."""
        await self._work(drains=False)

    async def drain(self: BaseWorker[Any]) -> int:
        """Works until no job is ready or running, and tells how many it ran."""
        return await self._work(drains=True)

    async def _call(self, job: Any) -> Any:
        async def call() -> Any:
            assert self._handler
            if not inspect.isawaitable(work := self._handler(job)):
                raise TypeError("a handler that is not async needs Worker")
            try:
                return await work
            except SystemExit as error:  # Out of a task, it would end the event loop.
                raise RuntimeError(f"the handler raised SystemExit: {error}") from error

        task = asyncio.create_task(call())
        job._interrupt = task.cancel
        result = await task
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError("the handler returned a coroutine; is an await missing?")
        return result


class Worker(BaseWorker[Callable[[Job], Any]]):
    """Runs jobs in threads."""

    _queue_class = Queue
    _job_class = Job

    run = blocking(AsyncWorker.run)
    drain = blocking(AsyncWorker.drain)

    async def _call(self, job: Any) -> Any:
        assert self._handler
        result = self._handler(job)
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError("an async handler needs AsyncWorker")
        return result
