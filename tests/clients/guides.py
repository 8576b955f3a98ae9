"""Follows the tutorial and each guide as a reader would, and reports in TAP.

    guides.py [PAGE...]
    guides.py --save DIRECTORY    only writes out the pages' files, for the linters

A block whose first comment names a file is saved under that name. In a `console` block, each line
after `$ ` is run on a terminal, and must print the lines below it and exit with 0. A command that
ends with `&` is left running, and one whose output ends with `^C` is then interrupted.

The server is on the test clock, which moves only while a command waits for a job. So the times on
a page are compared too, to the minute. The comment in RESTART kills the server and starts it again.
"""

import os
import pty
import random
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
PAGES = [TOP / "docs/tutorial.md", *sorted(TOP.glob("docs/guides/*.md"))]
START = "2027-03-01T09:00:00Z"
PAGE_PORTS = ("7479", "7480", "8480", "8000")
PATIENCE_S = 30
RESTART = "<!-- The test kills the server here, and starts it again. -->"
BLOCK = re.compile(rf"^```(\w*)\n(.*?)^```$|^{RESTART}$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#!.*\n)?# ([\w-]+\.\w+)[:\n]")
RANDOM_NAME = re.compile(r"(?<!\w)(?:@|r-)[0-9a-z]+")
OVERWRITTEN = re.compile(r".*\r|\x1b\[K")
VARYING = (
    RANDOM_NAME,
    re.compile(r"(?<=\d\d:\d\d):\d\d"),
    re.compile(r"\((in \S+|\S+ ago|now)\)"),
    re.compile(r"(?<=after )\d[\d.ms]*s|\b\d+ms\b"),
    re.compile(r"\d+(?= bytes of log)"),
    re.compile(r"\b1\d{12}\b"),
    re.compile(r"delayq-work@\S+"),
)


class Mismatch(Exception):
    """What happened is not what the page says."""


def comparable(output: str) -> list[list[str]]:
    for pattern in VARYING:
        output = pattern.sub("_", output)
    lines = [line.split() for line in output.splitlines() if line.strip()]
    # A worker passes on a job's output in the background, so only its own lines have an order.
    own = [line for line in lines if line[:2] == ["delayq:", "queue"]]
    return own + sorted(lines) if own else lines


def free_ports() -> dict[str, str]:
    """They lie below the ports that the kernel gives to outgoing connections."""
    candidates = map(str, random.sample(range(10000, 32000), 100))
    return dict(zip(PAGE_PORTS, (port for port in candidates if not listens(port)), strict=False))


def listens(port: str) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(port))) == 0


def kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Reader:
    """One page's directory, server and terminal."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.ports = free_ports()
        self.real_names = dict(self.ports)
        self.real_names["/home/ann"] = str(self.directory)
        self.exports = ""
        self.environment = os.environ | {
            "PATH": f"{TOP / 'build'}:/usr/bin:{os.environ['PATH']}",
            "DELAYQ_URL": f"redis://127.0.0.1:{self.ports['7479']}",
            "PYTHONPATH": str(TOP / "client-lib/python/src"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "HOME": str(self.directory),
            "no_proxy": "127.0.0.1",
            "TERM": "dumb",
            "TZ": "UTC",
        }
        self.server = self.start_server()

    def localize(self, text: str) -> str:
        """Puts this run's ports, directory, ids and receipts in place of the page's."""
        for shown, real in self.real_names.items():
            text = re.sub(rf"(?<!\w){re.escape(shown)}\b", real, text)
        return text

    def spawn(self, command: str, terminal: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", self.exports + self.localize(command)],
            cwd=self.directory,
            env=self.environment,
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
            start_new_session=True,
        )
        self.stack.callback(kill, process)
        return process

    def start_background(self, command: str) -> subprocess.Popen[bytes]:
        """Every such command on the pages is a server, so this waits for its port."""
        closed = [port for port in self.ports.values() if not listens(port)]
        process = self.spawn(f"exec {command}")
        deadline = time.monotonic() + PATIENCE_S
        while not any(map(listens, closed)):
            if process.poll() is not None or time.monotonic() > deadline:
                raise Mismatch("it opened no port")
            time.sleep(0.02)
        return process

    def start_server(self) -> subprocess.Popen[bytes]:
        server = self.start_background(f"delayq-server --port 7479 --test-clock {START}")
        while "LOADING" in self.ask("DBSIZE"):
            time.sleep(0.02)
        return server

    def restart_server(self) -> None:
        kill(self.server)
        self.server = self.start_server()

    def ask(self, *words: str) -> str:
        return subprocess.check_output(["redis-cli", "-p", self.ports["7479"], *words], text=True)

    def worker_waits_for_time(self) -> bool:
        """No job is running, and one falls due within a minute in a queue that has a waiter."""
        replies = [self.ask("QSTAT", queue).split("\n") for queue in self.ask("QUEUES").split()]
        queues = [dict(zip(reply[::2], reply[1::2], strict=False)) for reply in replies]
        soon_ms = (int(self.ask("TIME").split()[0]) + 60) * 1000
        return all(queue["leased"] == "0" for queue in queues) and any(
            queue["waiters"] != "0" and int(queue["next-due"] or soon_ms) < soon_ms
            for queue in queues
        )

    def read(self, terminal: int, until_lines: int | None) -> str:
        """Reads that many lines from a worker, or else all that a command prints."""
        output = b""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline and (
            not until_lines or output.count(b"\n") < until_lines
        ):
            if select.select([terminal], [], [], 0.02)[0]:
                try:
                    output += os.read(terminal, 65536)
                except OSError:  # how a terminal says that its last writer has gone
                    break
            elif (
                self.worker_waits_for_time()
                if until_lines
                else "blocked_clients:1" in self.ask("INFO", "clients")
            ):
                self.ask("CLOCK", "ADVANCE", "1s")
        return OVERWRITTEN.sub("", output.decode().replace("\r\n", "\n"))

    def run(self, command: str, shown: str) -> None:
        if command.startswith("export "):
            self.exports += self.localize(command) + "\n"
            return
        if command.endswith("&"):
            self.background = self.start_background(command.removesuffix("&"))
            return
        if command == "kill $!":
            self.background.terminate()
            self.background.wait(PATIENCE_S)
            return
        interrupted = shown.endswith("^C\n")
        shown = self.localize(shown.removesuffix("^C\n"))
        ours, theirs = pty.openpty()
        self.stack.callback(os.close, ours)
        process = self.spawn(command, theirs)
        os.close(theirs)
        output = self.read(ours, shown.count("\n") if interrupted else None)
        if interrupted:
            process.send_signal(signal.SIGINT)
        status = process.wait(PATIENCE_S)
        if status != 0 or comparable(output) != comparable(shown):
            raise Mismatch(f"the page shows:\n{shown}it exited with {status}, after:\n{output}")
        self.real_names.update(
            zip(RANDOM_NAME.findall(shown), RANDOM_NAME.findall(output), strict=True)
        )

    def failure_of(self, command: str, shown: str) -> str | None:
        try:
            self.run(command, shown)
        except (Mismatch, subprocess.TimeoutExpired) as error:
            return str(error)
        return None

    def follow(self, page: str) -> Iterator[tuple[str, str | None]]:
        """Gives each step's name, and what went wrong with it."""
        for language, text in BLOCK.findall(page):
            if not text:
                self.restart_server()
            elif language == "console":
                for command, shown in re.findall(
                    r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE
                ):
                    yield command, self.failure_of(command, shown)
            elif named := FILE_NAME.match(text):
                (self.directory / named[1]).write_text(self.localize(text))


def save_files(directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    for page in PAGES:
        for _, text in BLOCK.findall(page.read_text()):
            if named := FILE_NAME.match(text):
                (directory / named[1]).write_text(text)


def main() -> int:
    if sys.argv[1:2] == ["--save"]:
        save_files(Path(sys.argv[2]))
        return 0
    count = failures = 0
    for page in [Path(name) for name in sys.argv[1:]] or PAGES:
        with ExitStack() as stack:
            steps = list(Reader(stack).follow(page.read_text()))
        for name, failure in steps or [("has a program", "nothing on it was run")]:
            count += 1
            print(f"{'not ok' if failure else 'ok'} {count} - {page.name}: {name}", flush=True)
            if failure:
                failures += 1
                print(re.sub(r"(?m)^", "# ", failure))
    print(f"1..{count}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
