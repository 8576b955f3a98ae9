"""The server's descriptions of jobs and queues, in Python's types."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any

from ._channel import Request
from ._codecs import Codec
from ._words import scope, time_of, to_text

_ENCODED = ("payload", "result", "progress", "next_payload")


def fields_of(reply: Any) -> dict[str, Any]:
    pairs = reply.items() if isinstance(reply, dict) else zip(reply[::2], reply[1::2], strict=True)
    fields = {to_text(name).replace("-", "_"): value for name, value in pairs}
    return {
        name: to_text(value) if isinstance(value, bytes) and name not in _ENCODED else value
        for name, value in fields.items()
    }


class JobInfo:
    """A job as the server described it. `fields` is its whole map, with `_` for `-` in names."""

    def __init__(self, reply: Any, codec: Codec) -> None:
        self.fields = fields = fields_of(reply)
        self._codec = codec
        self.queue: str = fields["queue"]
        self.id: str = fields["id"]
        self.state: str = fields["state"]
        self.why: str | None = fields["why"]
        self.group: str | None = fields["group"]
        self.attempt: int = fields["attempt"]
        self.error: str | None = fields["error"]
        self.due: datetime | None = None if fields["due"] is None else time_of(fields["due"])
        self.children: int = fields["children"] or 0

    def __repr__(self) -> str:
        return f"<JobInfo {self.id!r} in {self.queue!r}: {self.state}>"

    def _decoded(self, name: str) -> Any:
        data = self.fields.get(name)
        return None if data is None else self._codec.decode(data)

    @property
    def payload(self) -> Any:
        return self._decoded("payload")

    @property
    def result(self) -> Any:
        return self._decoded("result")

    @property
    def progress(self) -> Any:
        return self._decoded("progress")


async def children_of(
    send: Callable[[Request], Awaitable[Any]], codec: Codec, queue: str, id: str, state: str | None
) -> list[JobInfo]:
    children = {}
    cursor = b"0"
    while True:
        cursor, page = await send(
            Request([["CHILDREN", queue, id, "CURSOR", cursor, *scope(state=state)]])
        )
        for reply in page:
            child = JobInfo(reply, codec)
            children[child.queue, child.id] = child  # Pages may overlap.
        if cursor == b"0":
            return list(children.values())
