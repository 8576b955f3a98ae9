"""Runs the tests of the Python library, or those named by its arguments, and reports in TAP.

The tests mostly wait, so each file has a process of its own, and they run side by side.
"""

import sys
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import redis

HERE = Path(__file__).parent


class Tap(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.before = len(self.errors) + len(self.failures) + len(self.skipped)

    def stopTest(self, test: unittest.TestCase) -> None:
        good = self.before == len(self.errors) + len(self.failures) + len(self.skipped)
        self.lines.append(f"{'ok' if good else 'not ok'} - {test.id()}")


def run_file(name: str) -> tuple[list[str], int, bool]:
    """Gives its report, how many tests ran, and whether all went well."""
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in sys.argv[1:]] or None
    result = Tap()
    loader.discover(str(HERE), name).run(result)
    for test, report in result.errors + result.failures:
        result.lines.append(f"# {test.id()}\n{report}".replace("\n", "\n# "))
    return result.lines, result.testsRun, result.wasSuccessful()


def main() -> bool:
    print(f"# note: redis-py {redis.__version__} on Python {sys.version.split()[0]}", flush=True)
    names = sorted(path.name for path in HERE.glob("*_test.py"))
    total, all_good = 0, True
    with ProcessPoolExecutor(len(names)) as pool:
        for lines, count, good in pool.map(run_file, names):
            print("".join(f"{line}\n" for line in lines), end="", flush=True)
            total, all_good = total + count, all_good and good
    print(f"1..{total}")
    return all_good


if __name__ == "__main__":
    sys.exit(not main())
