"""One delivery as a handler sees it, and the answer that its outcome becomes."""

import traceback
from collections.abc import Callable
from datetime import datetime
from typing import Any, Unpack

from ._channel import Request, transaction
from ._errors import Cancelled, GiveUp, RateLimited, ServerError, Snooze
from ._maps import JobInfo, children_of
from ._queue import BaseQueue, Entry
from ._responder import Responder, log
from ._runtime import Mailbox, blocking
from ._words import Command, Duration, JobOptions, Word, duration, seconds, time_of, to_text

_ERROR_BYTES = 4096


class BaseJob:
    def __init__(self, delivery: list[Any], home: BaseQueue, responder: Responder) -> None:
        _, id, self._data, self._receipt, attempt, due = delivery
        self.queue: str = home.name
        self.id: str = to_text(id)
        self.payload: Any = None
        self.attempt: int = attempt
        self.due: datetime = time_of(due)
        self.cancelled = False
        """Whether the handler should stop. What it returns or raises no longer counts."""

        self._home = home
        self._responder = responder
        self._additions: list[Command] = []
        self._adds_children = False
        self._answered = False
        self._wake: Mailbox[None] = home._runtime.mailbox()
        self._interrupt: Callable[[], object] = lambda: None

    def __repr__(self) -> str:
        return f"<Job {self.id!r} in {self.queue!r}, attempt {self.attempt}>"

    def raise_if_cancelled(self) -> None:
        if self.cancelled:
            raise Cancelled

    def follow_up(
        self, queue: str | BaseQueue, payload: Any = None, **options: Unpack[JobOptions]
    ) -> None:
        """Enqueues a job in the commit that answers this one, if the handler returns."""
        if self._answered:
            self.raise_if_cancelled()
            raise RuntimeError("the job's handler has already ended")
        self._additions.append(Entry(self._home, queue, payload, options).command)

    def add_child(
        self, queue: str | BaseQueue, payload: Any = None, **options: Unpack[JobOptions]
    ) -> None:
        """If the handler returns, the child is added, and this job comes again after it."""
        options["parent"] = (self.queue, self.id)
        self.follow_up(queue, payload, **options)
        self._adds_children = True

    def _cancel(self) -> None:
        if not self.cancelled:
            self.cancelled = True
            self._wake.put(None)
            self._interrupt()

    def _decode(self) -> None:
        try:
            self.payload = self._home.codec.decode(self._data)
        except Exception as error:
            raise GiveUp(f"the queue's codec cannot decode the payload: {error}") from error


class AsyncJob(BaseJob):
    """One delivery. When it is cancelled, so is its handler's task."""

    async def info(self: BaseJob) -> JobInfo:
        """Asks for the job's group, saved progress, count of children and the rest."""
        reply = await self._responder.call(Request([["JOB", self.queue, self.id]]))
        if reply is None:
            self._cancel()
            raise Cancelled
        return JobInfo(reply, self._home.codec)

    async def save_progress(self: BaseJob, progress: Any) -> None:
        """Progress outlasts a failed attempt. Raises Cancelled if the handler should stop."""
        data = self._home.codec.encode(progress)
        command = ["EXTEND", self.queue, self._receipt, "PROGRESS", data]
        if not await self._responder.call(Request([command])):
            self._cancel()
        self.raise_if_cancelled()

    async def children(self: BaseJob, state: str | None = None) -> list[JobInfo]:
        return await children_of(self._responder.call, self._home.codec, self.queue, self.id, state)

    async def sleep(self: BaseJob, duration: Duration) -> None:
        """Raises Cancelled as soon as the handler should stop."""
        self.raise_if_cancelled()
        await self._wake.take(seconds(duration))
        self.raise_if_cancelled()


class Job(BaseJob):
    """One delivery."""

    info = blocking(AsyncJob.info)
    save_progress = blocking(AsyncJob.save_progress)
    children = blocking(AsyncJob.children)
    sleep = blocking(AsyncJob.sleep)


def _nack(job: BaseJob, *words: Word) -> Command:
    return ["NACK", job.queue, job._receipt, *words]


def release(job: BaseJob) -> Request:
    return Request([_nack(job, "RELEASE")])


def success(job: BaseJob, result: Any) -> Request:
    answer: Command = ["ACK", job.queue, job._receipt]
    if job._adds_children:
        answer = _nack(job, "SNOOZE")
    elif result is not None:
        try:
            answer = [*answer, "RESULT", job._home.codec.encode(result)]
        except Exception as error:
            # To fail the job would repeat work that has been done.
            log.error("the result of %r is left out: %s", job, error)
    return _with_additions(job, answer)


def _with_additions(job: BaseJob, answer: Command) -> Request:
    if not job._additions:
        return Request([answer])
    guard = ["GUARD", job.queue, job._receipt]
    # A child must be there before its parent waits, and an ACK frees its id for a follow-up.
    rest = [*job._additions, answer] if job._adds_children else [answer, *job._additions]
    return transaction([guard, *rest])


def failure(job: BaseJob, error: BaseException) -> Request:
    if isinstance(error, Snooze):
        pause = ["PAUSEGROUP"] if isinstance(error, RateLimited) and error.seconds > 0 else []
        return Request([_nack(job, "SNOOZE", "DELAY", duration(max(error.seconds, 0)), *pause)])
    log.error("%r failed", job, exc_info=error)
    # The summary comes first, as lists show only the start.
    summary = "".join(traceback.format_exception_only(error)).removeprefix("delayq._errors.")
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals.get("__package__") == __package__:
        trace = trace.tb_next
    frames = "".join(traceback.format_tb(trace, -10))
    text = (summary + frames).rstrip().encode(errors="backslashreplace")[:_ERROR_BYTES]
    dead = ["DEAD"] if isinstance(error, GiveUp) else []
    return Request([_nack(job, *dead, "ERROR", text.decode(errors="ignore"))])


def after_refusal(job: BaseJob, request: Request, refusal: ServerError) -> Request | None:
    """A simpler answer, if there is one: without its text, which may be too long, or a failure."""
    is_transaction = len(request.commands) > 1
    answer = request.commands[2 if is_transaction else 0]  # Only an ACK comes right after GUARD.
    if answer[0] != "ENQUEUE" and len(answer) > 3 and answer[-2] in ("RESULT", "ERROR"):
        log.error("the %s of %r is left out: %s", str(answer[-2]).lower(), job, refusal)
        return _with_additions(job, answer[:-2]) if is_transaction else Request([answer[:-2]])
    if is_transaction:
        what = "children" if job._adds_children else "follow-ups"
        log.error("the answer to %r was refused with its %s: %s", job, what, refusal)
        return Request([_nack(job, "ERROR", f"refused with its {what}: {refusal}")])
    log.error("the answer to %r was refused, so it stays leased: %s", job, refusal)
    return None
