"""What the library raises, and what a handler raises to steer its job."""

from ._words import Duration, seconds


class Error(Exception):
    """The base of what calls to the server raise."""


class ServerError(Error):
    """The server refused, and nothing changed. `code` is its first word, such as FULL."""

    @property
    def code(self) -> str:
        return str(self).partition(" ")[0]


class LoginFailed(Error):
    """The password is wrong, or cannot be read."""


class Unavailable(Error, ConnectionError):
    """The server could not be reached. The call is safe to make again."""


class OutcomeUnknown(Error):
    """The request was sent and no reply came, so it may or may not have happened."""


class JobFailed(Error):
    """A job that was waited for is "dead", "expired" or "cancelled"."""

    def __init__(self, state: str, error: str | None) -> None:
        super().__init__(state, error)
        self.state = state
        self.error = error

    def __str__(self) -> str:
        return f"the job is {self.state}" + (f": {self.error}" if self.error else "")


class BulkError(Error):
    """`outcomes` has, for each job in order, its id, None if that was taken, or its Error."""

    def __init__(self, outcomes: list[str | Error | None]) -> None:
        super().__init__(outcomes)
        self.outcomes = outcomes

    def __str__(self) -> str:
        errors = [each for each in self.outcomes if isinstance(each, Error)]
        return f"{len(errors)} of {len(self.outcomes)} jobs failed, the first with: {errors[0]}"


class Snooze(Exception):
    """Raised by a handler: run the job again after `delay`, without using an attempt."""

    def __init__(self, delay: Duration) -> None:
        super().__init__(delay)
        self.seconds = seconds(seconds(delay))  # As a number, a timedelta has a limit too.


class RateLimited(Snooze):
    """Raised by a handler: snooze the job, and pause its whole group for as long."""


class GiveUp(Exception):
    """Raised by a handler: fail with no retry."""


class Cancelled(BaseException):
    """Raised in a handler that should stop. `except Exception` lets it pass, as in asyncio."""
