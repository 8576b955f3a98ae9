"""Queues and workers for the delayq job server, for threads and for asyncio."""

from ._codecs import BYTES, JSON, TEXT, Codec
from ._errors import (
    BulkError,
    Cancelled,
    Error,
    GiveUp,
    JobFailed,
    LoginFailed,
    OutcomeUnknown,
    RateLimited,
    ServerError,
    Snooze,
    Unavailable,
)
from ._job import AsyncJob, Job
from ._maps import JobInfo
from ._queue import AsyncQueue, NewJob, Queue
from ._words import JobOptions
from ._worker import AsyncWorker, Worker

__all__ = [
    "BYTES",
    "JSON",
    "TEXT",
    "AsyncJob",
    "AsyncQueue",
    "AsyncWorker",
    "BulkError",
    "Cancelled",
    "Codec",
    "Error",
    "GiveUp",
    "Job",
    "JobFailed",
    "JobInfo",
    "JobOptions",
    "LoginFailed",
    "NewJob",
    "OutcomeUnknown",
    "Queue",
    "RateLimited",
    "ServerError",
    "Snooze",
    "Unavailable",
    "Worker",
]
