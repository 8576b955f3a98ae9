"""Options in Python's types, and the words that they become in a command."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from math import inf
from typing import Any, Literal, TypedDict
from zoneinfo import ZoneInfo

Duration = timedelta | float
Word = bytes | str | int
Command = Sequence[Word]
Table = Mapping[str, Callable[[Any], list[Word]]]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
_LEAST_TIMESTAMP = 1e9
"""time.time() has been above this since 2001."""


class RunOptions(TypedDict, total=False):
    """What a job can have of its own, or take from its queue."""

    lease: Duration | None
    attempts: int | Literal["unlimited"] | None
    backoff: Duration | Sequence[Duration] | None
    keep: Duration | None
    history: int | None


class TimingOptions(RunOptions, total=False):
    delay: Duration | None
    at: datetime | None
    tz: str | ZoneInfo | None
    priority: int | None
    group: str | None
    max_late: Duration | None
    spread: Duration | None
    paused: bool


class JobOptions(TimingOptions, total=False):
    id: str | None
    replace: bool
    max_wait: Duration | None
    parent: tuple[str, str] | None
    optional: bool


class ScheduleOptions(TimingOptions, total=False):
    cron: str | None
    every: Duration | None
    calendar: str | None
    counted_from: Literal["due", "take", "ack"] | None
    catch_up: bool
    times: int | None
    until: datetime | None
    stop_on_fail: bool


class Limits(TypedDict, total=False):
    concurrency: int | None
    rate: tuple[int, Duration] | None
    max_len: int | None


class Settings(RunOptions, Limits, total=False):
    keep_dead: Duration | None
    ordered: bool | Literal["no", "yes", "strict"] | None
    group_concurrency: int | None
    group_rate: tuple[int, Duration] | None
    group_max_len: int | None


def seconds(value: Duration) -> float:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"expected a timedelta or a number of seconds, not {value!r}")
    if not abs(value) < _LEAST_TIMESTAMP:
        hint = ", which looks like a timestamp" if _LEAST_TIMESTAMP <= value < inf else ""
        raise ValueError(f"expected at most 31 years, not {value!r} seconds{hint}")
    return value


def duration(value: Duration) -> str:
    """Rounds up, so that nothing is early."""
    return f"{-(-timedelta(seconds=seconds(value)) // MILLISECOND)}ms"


def moment(value: datetime) -> Word:
    """A naive time goes as text, which the server reads in the job's zone."""
    if not isinstance(value, datetime):
        raise TypeError(f"expected a datetime, not {value!r}")
    if value.utcoffset() is not None:
        value = value.astimezone(UTC)  # First, as a sum forgets which of two 02:30s was meant.
    value += timedelta(microseconds=-value.microsecond % 1000)
    return value.isoformat(timespec="milliseconds")


def time_of(milliseconds: int) -> datetime:
    return EPOCH + milliseconds * MILLISECOND


def to_bytes(word: Word) -> bytes:
    if isinstance(word, bytes | bytearray | memoryview):
        return bytes(word)
    return str(word).encode(errors="surrogateescape")


def to_text(data: bytes) -> str:
    """Names may be any bytes, and `to_bytes` gives the same ones back."""
    return data.decode(errors="surrogateescape")


def queue_name(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"expected a queue's name, not {name!r}")
    if not 1 <= len(to_bytes(name)) <= 255:
        raise ValueError("a queue's name must have 1 to 255 bytes")
    return name


def job_id(id: str) -> bytes:
    if inspect.isawaitable(id):
        raise TypeError(f"expected a job's id, not {id!r}; is an await missing?")
    if id is None:
        raise TypeError("expected a job's id, not None, which enqueue gives if an id is taken")
    return to_bytes(id)


def _choice(value: bool | str) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else value


def _waits(value: Duration | Sequence[Duration]) -> str:
    return ",".join(map(duration, value if isinstance(value, list | tuple) else [value]))


def _rate(value: tuple[int, Duration]) -> str:
    if not isinstance(value, tuple) or len(value) != 2:
        raise TypeError(f"expected (count, duration), not {value!r}")
    return f"{value[0]}/{duration(value[1])}"


def _parent(value: tuple[str, str]) -> list[Word]:
    if not isinstance(value, tuple) or len(value) != 2:
        raise TypeError(f"expected (queue's name, id), not {value!r}")
    return ["PARENT", queue_name(value[0]), job_id(value[1])]


def _valued(word: str, convert: Callable[[Any], Word] = to_bytes) -> Callable[[Any], list[Word]]:
    return lambda value: [word, convert(value)]


def _flag(word: str) -> Callable[[Any], list[Word]]:
    return lambda value: [word] if value else []


RUN: Table = {
    "lease": _valued("LEASE", duration),
    "attempts": _valued("ATTEMPTS"),
    "backoff": _valued("BACKOFF", _waits),
    "keep": _valued("KEEP", duration),
    "history": _valued("HISTORY"),
}
TIMING: Table = {
    **RUN,
    "delay": _valued("DELAY", duration),
    "at": _valued("AT", moment),
    "tz": _valued("TZ"),
    "priority": _valued("PRIORITY"),
    "group": _valued("GROUP"),
    "max_late": _valued("MAXLATE", duration),
    "spread": _valued("SPREAD", duration),
    "paused": _flag("PAUSED"),
}
JOB: Table = {
    **TIMING,
    "id": _valued("ID", job_id),
    "replace": _flag("REPLACE"),
    "max_wait": _valued("MAXWAIT", duration),
    "parent": _parent,
    "optional": _flag("OPTIONAL"),
}
SCHEDULE: Table = {
    **TIMING,
    "cron": _valued("CRON"),
    "every": _valued("EVERY", duration),
    "calendar": lambda period: ["EVERY", period, "CALENDAR"],
    "counted_from": _valued("FROM"),
    "catch_up": _flag("CATCHUP"),
    "times": _valued("TIMES"),
    "until": _valued("UNTIL", moment),
    "stop_on_fail": _flag("STOPONFAIL"),
}
LIMITS: Table = {
    "concurrency": _valued("CONCURRENCY"),
    "rate": _valued("RATE", _rate),
    "max_len": _valued("MAXLEN"),
}
SETTINGS: Table = {
    **RUN,
    **LIMITS,
    "keep_dead": _valued("KEEPDEAD", duration),
    "ordered": _valued("ORDERED", _choice),
    "group_concurrency": _valued("GROUPCONCURRENCY"),
    "group_rate": _valued("GROUPRATE", _rate),
    "group_max_len": _valued("GROUPMAXLEN"),
}
SCOPE: Table = {
    "group": _valued("GROUP"),
    "id": _valued("ID", job_id),
    "state": _valued("STATE"),
    "duration": _valued("FOR", duration),
    "children": _flag("CHILDREN"),
}


def check_names(known: Mapping[str, object], options: Mapping[str, object]) -> None:
    for name in options:
        if name not in known:
            raise TypeError(f"there is no option {name!r}; there are: {', '.join(known)}")


def words_of(table: Table, options: Mapping[str, object], *, resets: bool = False) -> list[Word]:
    """An option that is None is left out or, with `resets`, set to its default."""
    check_names(table, options)
    words: list[Word] = []
    for name, value in options.items():
        if value is not None:
            try:
                words += table[name](value)
            except (TypeError, ValueError) as error:
                raise type(error)(f"{name}: {error}") from None
        elif resets:
            words += [name.replace("_", ""), "DEFAULT"]
    return words


def check_zones(options: Mapping[str, object]) -> None:
    for name in "at", "until":
        value = options.get(name)
        if isinstance(value, datetime) and value.utcoffset() is None and not options.get("tz"):
            raise ValueError(
                f"{name}: the datetime is naive; give it a tzinfo, as datetime.now(UTC) has,"
                " or give the option tz"
            )


def scope(**options: object) -> list[Word]:
    return words_of(SCOPE, options)
