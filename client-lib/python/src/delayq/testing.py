"""A throwaway server whose time stands still, for an application's tests."""

import os
import shutil
import subprocess
import tempfile
import time
import weakref
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Self
from urllib.parse import quote

from ._channel import Pool, Request
from ._endpoint import Endpoint
from ._errors import Error
from ._runtime import Threads, finish
from ._words import Duration, duration, moment, time_of

__all__ = ["Server"]


def _end(process: "subprocess.Popen[bytes]", directory: Path, owner: int) -> None:
    if os.getpid() == owner:
        process.kill()
        process.wait()
        shutil.rmtree(directory)


class Server:
    """Starts an empty server. It ends with `stop`, its `with` block, or this process.

    Its clock stands `at` that time, or else now. `program` is by default $DELAYQ_SERVER, or else
    delayq-server from the PATH. `flags` are more of the server's.
    """

    def __init__(
        self,
        at: datetime | None = None,
        *,
        program: str | os.PathLike[str] | None = None,
        flags: Sequence[str] = (),
    ) -> None:
        program = os.fspath(program or os.environ.get("DELAYQ_SERVER") or "delayq-server")
        if not shutil.which(program):
            raise Error(f"cannot find {program}: install delayq, or set DELAYQ_SERVER to its path")
        start = str(moment(at or datetime.now(UTC)))
        directory = Path(tempfile.mkdtemp(prefix="delayq-"))
        log = directory / "log"
        command = [program, "--port", "0", "--unixsocket", str(directory / "socket")]
        command += ["--dir", str(directory / "data"), "--segment-size", "256kb"]
        command += ["--appendfsync", "no", "--test-clock", start, *flags]
        with log.open("wb") as output:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        self._end = weakref.finalize(self, _end, process, directory, os.getpid())
        self.url = f"unix://{quote(str(directory / 'socket'))}"
        """For `client`, or for $DELAYQ_URL."""
        self._pool = Pool(Endpoint(Threads(), {"client": self.url, "retry_for": 0}))

        deadline = time.monotonic() + 30
        while b": ready, " not in log.read_bytes():
            if process.poll() is not None or time.monotonic() > deadline:
                said = log.read_text(errors="replace").strip()
                self.stop()
                raise Error(f"the server did not start: {said}")
            time.sleep(0.002)

    def advance(self, by: Duration) -> datetime:
        """Lets time pass, and gives the new time."""
        return time_of(finish(self._pool.send(Request([["CLOCK", "ADVANCE", duration(by)]], 0))))

    def stop(self) -> None:
        """Ends the server, and removes its data."""
        finish(self._pool.close())
        self._end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
