"""Adding jobs to one queue, looking at them, and managing it."""

import time
import uuid
from collections.abc import Iterable, Mapping
from math import inf
from typing import Any, ClassVar, Self, Unpack

from . import _words as words
from ._channel import Pool, Request, server_error, transaction
from ._codecs import JSON
from ._endpoint import BLOCK_SECONDS, ConnectionOptions, Endpoint
from ._errors import BulkError, Error, JobFailed, OutcomeUnknown, ServerError, Unavailable
from ._maps import JobInfo, children_of, fields_of
from ._runtime import Runtime, Tasks, Threads, blocking
from ._words import Command, Duration, JobOptions, Limits, ScheduleOptions, Settings, Word

_BULK_SLICE = 1000
_TREE_PAUSE = "10s"


class NewJob:
    """A job with options of its own. As a child, it may have another `queue`, and `children`."""

    def __init__(
        self,
        payload: Any = None,
        *,
        queue: "str | BaseQueue | None" = None,
        children: Iterable[Any] = (),
        **options: Unpack[JobOptions],
    ) -> None:
        self.payload = payload
        self.queue = queue
        self.children = _new_jobs(children)
        self.options = options


class Entry:
    """An ENQUEUE. It is safe to repeat for as long as the server is sure to remember its id."""

    def __init__(
        self,
        home: "BaseQueue",
        queue: "str | BaseQueue | None",
        payload: Any,
        *layers: Mapping[str, Any],
        needs_id: bool = False,
    ) -> None:
        target = home if queue is None or queue == home.name else queue
        options: dict[str, Any] = dict(target.defaults) if isinstance(target, BaseQueue) else {}
        for layer in layers:
            options.update(layer)
        words.check_zones(options)
        keep = options.get("keep")
        self.made_id = None
        if options.get("id") is None and (needs_id or keep):
            self.made_id = options["id"] = uuid.uuid4().hex
        name, codec = (
            (target.name, target.codec)
            if isinstance(target, BaseQueue)
            else (words.queue_name(target), home.codec)
        )
        self.queue = name
        self.options = options
        self.command: Command = [
            "ENQUEUE",
            name,
            codec.encode(payload),
            *words.words_of(words.JOB, options),
        ]
        self.safe_for = words.seconds(keep) if keep and not options.get("replace") else 0

    def id_from(self, reply: bytes | None) -> str | None:
        """If an id that was made here is taken, an earlier try took it."""
        return self.made_id if reply is None else words.to_text(reply)


def _new_jobs(items: Iterable[Any]) -> list[NewJob]:
    if isinstance(items, str | bytes | Mapping):
        raise TypeError("expected a list of payloads, not one payload")
    return [item if isinstance(item, NewJob) else NewJob(item) for item in items]


def _tree_of(
    home: "BaseQueue", queue: "str | BaseQueue | None", job: NewJob, place: Mapping[str, Any]
) -> list[tuple[Entry, bool]]:
    """Each entry, and whether it is a parent.

    Parents come before their children, whose ids follow from theirs so that a repeat adds none.
    """
    queue = queue if job.queue is None else job.queue
    entry = Entry(home, queue, job.payload, job.options, place, needs_id=True)
    if entry.options.get("replace"):
        raise TypeError("replace cannot be used in a tree of jobs")
    id = entry.options["id"]
    home = queue if isinstance(queue, BaseQueue) else home
    tree = [(entry, bool(job.children))]
    for i, child in enumerate(job.children):
        own = child.options.get("id")
        place = {"id": f"{id}/{i}" if own is None else own, "parent": (entry.queue, id)}
        tree += _tree_of(home, queue, child, place)
    return tree


def _refusal_in(entries: list[Entry], replies: list[Any]) -> ServerError | None:
    """With None for the root, an earlier try added the tree, whose jobs may have run since."""
    is_repeat = replies[0] is None
    for entry, reply in zip(entries, replies, strict=False):
        if isinstance(reply, Exception):
            if (error := server_error(reply)).code in ("FULL", "OOM") or not is_repeat:
                return error
        elif reply is None and not is_repeat:
            return ServerError(f"ERR the child's id {entry.options['id']} is taken")
    return None


class BaseQueue:
    _runtime: ClassVar[Runtime]

    def __init__(
        self,
        name: str,
        *,
        defaults: JobOptions | None = None,
        **options: Unpack[ConnectionOptions],
    ) -> None:
        """Connects when it is first used. `defaults` are for each job that it adds."""
        self.name = words.queue_name(name)
        self.codec = options.get("codec", JSON)
        if isinstance(self.codec, str) or not hasattr(self.codec, "encode"):
            raise TypeError(f"codec: expected delayq.JSON, TEXT, BYTES or a Codec: {self.codec!r}")
        self.defaults: Mapping[str, Any] = defaults or {}
        words.words_of(words.JOB, self.defaults)
        self._options = options
        self._pool = Pool(Endpoint(self._runtime, options))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    async def _send(self, command: str, *rest: Word, safe_for: float = inf) -> Any:
        return await self._pool.send(Request([[command, self.name, *rest]], safe_for))

    async def _add_tree(self, tree: list[tuple[Entry, bool]]) -> str | None:
        """EXEC keeps the jobs that it accepts even if it refuses others. So parents start with a
        short pause, in which such a tree is taken back, and which ends even if this process does.
        """
        entries = [entry for entry, _ in tree]
        parents = [entry for entry, is_parent in tree if is_parent]
        root = entries[0]
        if not root.made_id and await self._is_taken(root.options["id"]):
            return None

        commands = [entry.command for entry in entries]
        commands += [["PAUSE", p.queue, "ID", p.options["id"], "FOR", _TREE_PAUSE] for p in parents]
        replies = await self._pool.send(transaction(commands, root.safe_for))
        if isinstance(replies[0], Exception):
            raise server_error(replies[0])
        if refusal := _refusal_in(entries, replies):
            await self._send("CANCEL", root.options["id"], "CHILDREN")
            raise refusal
        held = [parent for parent in parents if not parent.options.get("paused")]
        await self._pool.send_all(
            [Request([["RESUME", each.queue, "ID", each.options["id"]]]) for each in held]
        )
        return root.id_from(replies[0])

    async def _is_taken(self, id: str) -> bool:
        """A producer may run BRESULT where JOB is refused, and in a transaction it never waits."""
        [end] = await self._pool.send(transaction([["BRESULT", self.name, id]]))
        if isinstance(end, list) and end[0] == b"dead":
            raise ServerError(f"DEAD a dead job has the id {id}")
        return not (isinstance(end, Exception) and server_error(end).code == "NOJOB")


class AsyncQueue(BaseQueue):
    """A queue, for asyncio."""

    _runtime = Tasks()

    async def enqueue(
        self: BaseQueue,
        payload: Any = None,
        *,
        children: Iterable[Any] = (),
        **options: Unpack[JobOptions],
    ) -> str | None:
        """Gives the job's id, or None if `id` is taken. It waits for its `children`, if any."""
        job = NewJob(payload, children=children, **options)
        if job.children:
            return await self._add_tree(_tree_of(self, None, job, {}))
        entry = Entry(self, None, payload, options)
        return entry.id_from(await self._pool.send(Request([entry.command], entry.safe_for)))

    async def enqueue_many(
        self: BaseQueue, jobs: Iterable[Any], **options: Unpack[JobOptions]
    ) -> list[str | None]:
        """Each job is a payload or a NewJob. Gives what `enqueue` would, or raises BulkError."""
        entries = []
        for job in _new_jobs(jobs):
            if job.children:
                raise ValueError("enqueue_many adds no children; use enqueue")
            if job.queue not in (None, self, self.name):
                raise ValueError(f"enqueue_many adds only to its own queue, not to {job.queue!r}")
            entries.append(Entry(self, None, job.payload, options, job.options))
        replies: list[Any] = []
        for start in range(0, len(entries), _BULK_SLICE):
            part = entries[start : start + _BULK_SLICE]
            if replies and isinstance(replies[-1], Unavailable | OutcomeUnknown):
                replies += [Unavailable("it was not sent, as the server was lost")] * len(part)
            else:
                requests = [Request([each.command], each.safe_for) for each in part]
                replies += await self._pool.send_all(requests)
        outcomes: list[Any] = [
            reply if isinstance(reply, Error) else entry.id_from(reply)
            for entry, reply in zip(entries, replies, strict=True)
        ]
        if any(isinstance(reply, Error) for reply in replies):
            raise BulkError(outcomes)
        return outcomes

    async def schedule(
        self: BaseQueue, id: str, payload: Any = None, **options: Unpack[ScheduleOptions]
    ) -> None:
        """Declares a periodic job. Declaring it again keeps its phase."""
        if [options.get(name) for name in ("cron", "every", "calendar")].count(None) != 2:
            raise TypeError("a schedule needs one of cron, every and calendar")
        given = {name: value for name, value in self.defaults.items() if name in words.SCHEDULE}
        given.update(options)
        if given.get("tz") is None and given.get("every") is None:
            given["tz"] = getattr(getattr(given.get("at"), "tzinfo", None), "key", None)
        words.check_zones(given)
        rest: Command = ["ID", words.job_id(id), "REPLACE", *words.words_of(words.SCHEDULE, given)]
        await self._send("ENQUEUE", self.codec.encode(payload), *rest)

    async def result(self: BaseQueue, id: str, timeout: Duration | None = None) -> Any:
        """Waits for a job that has `keep`. Raises JobFailed unless it is done, or TimeoutError."""
        deadline = inf if timeout is None else time.monotonic() + words.seconds(timeout)
        word = words.job_id(id)
        reply = None
        while reply is None:
            wait = max(min(deadline - time.monotonic(), BLOCK_SECONDS), 0.001)
            command: Command = ["BRESULT", self.name, word, "TIMEOUT", words.duration(wait)]
            try:
                # The server's own timeout never comes if it is frozen, or on the test clock.
                reply = await self._pool.send(Request([command]), deadline + 0.5)
            except ServerError as error:
                if error.code != "NOJOB":
                    raise
                hint = "a job that is done stays only for as long as its keep"
                raise ServerError(f"{error}; {hint}") from None
            except (Unavailable, OutcomeUnknown):
                if time.monotonic() < deadline:
                    raise
            if reply is None and time.monotonic() >= deadline:
                raise TimeoutError(f"job {id!r} has not ended")
        state, value = reply
        if state != b"done":
            raise JobFailed(words.to_text(state), value and words.to_text(value))
        return None if value is None else self.codec.decode(value)

    async def get(self: BaseQueue, id: str) -> JobInfo | None:
        reply = await self._send("JOB", words.job_id(id))
        return None if reply is None else JobInfo(reply, self.codec)

    async def children(self: BaseQueue, id: str, state: str | None = None) -> list[JobInfo]:
        id = words.to_text(words.job_id(id))
        return await children_of(self._pool.send, self.codec, self.name, id, state)

    async def cancel(self: BaseQueue, id: str, *, children: bool = False) -> str | None:
        """Gives the state that the job was in, or None if there was none."""
        scope = words.scope(children=children)
        state = await self._send("CANCEL", words.job_id(id), *scope, safe_for=0)
        return None if state is None else words.to_text(state)

    async def retry(self: BaseQueue, id: str, *, children: bool = False) -> int:
        """Gives a dead job, or else its dead descendants, fresh attempts. Tells how many."""
        scope = words.scope(children=children)
        return int(await self._send("RETRY", words.job_id(id), *scope, safe_for=0))

    async def configure(self: BaseQueue, **settings: Unpack[Settings]) -> None:
        """None resets a setting."""
        await self._send("QSET", *words.words_of(words.SETTINGS, settings, resets=True))

    async def configure_group(self: BaseQueue, group: str, **limits: Unpack[Limits]) -> None:
        await self._send("QSET", "GROUP", group, *words.words_of(words.LIMITS, limits, resets=True))

    async def pause(
        self: BaseQueue,
        duration: Duration | None = None,
        *,
        group: str | None = None,
        id: str | None = None,
    ) -> None:
        """Pauses the queue, or else one group or one job."""
        await self._send("PAUSE", *words.scope(group=group, id=id, duration=duration))

    async def resume(self: BaseQueue, *, group: str | None = None, id: str | None = None) -> None:
        await self._send("RESUME", *words.scope(group=group, id=id))

    async def stats(self: BaseQueue, group: str | None = None) -> dict[str, Any]:
        """The queue's map or a group's, with `_` for `-` in names."""
        return fields_of(await self._send("QSTAT", *words.scope(group=group)))

    async def call(self: BaseQueue, command: str, *arguments: Word) -> Any:
        """Any other command, with the queue's name put in as its first argument."""
        return await self._send(command, *arguments, safe_for=0)

    async def close(self: BaseQueue) -> None:
        """Closes its idle connections."""
        await self._pool.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class Queue(BaseQueue):
    """A queue, for any number of threads."""

    _runtime = Threads()

    enqueue = blocking(AsyncQueue.enqueue)
    enqueue_many = blocking(AsyncQueue.enqueue_many)
    schedule = blocking(AsyncQueue.schedule)
    result = blocking(AsyncQueue.result)
    get = blocking(AsyncQueue.get)
    children = blocking(AsyncQueue.children)
    cancel = blocking(AsyncQueue.cancel)
    retry = blocking(AsyncQueue.retry)
    configure = blocking(AsyncQueue.configure)
    configure_group = blocking(AsyncQueue.configure_group)
    pause = blocking(AsyncQueue.pause)
    resume = blocking(AsyncQueue.resume)
    stats = blocking(AsyncQueue.stats)
    call = blocking(AsyncQueue.call)
    close = blocking(AsyncQueue.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
