"""Runs the tests of the Python library, or those named by its arguments, and reports in TAP."""

import sys
import unittest
from pathlib import Path

import redis


class Tap(unittest.TestResult):
    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.before = len(self.errors) + len(self.failures) + len(self.skipped)

    def stopTest(self, test: unittest.TestCase) -> None:
        good = self.before == len(self.errors) + len(self.failures) + len(self.skipped)
        print("ok" if good else "not ok", self.testsRun, "-", test.id(), flush=True)


loader = unittest.TestLoader()
loader.testNamePatterns = [f"*{word}*" for word in sys.argv[1:]] or None
result = Tap()
print(f"# note: redis-py {redis.__version__} on Python {sys.version.split()[0]}")
loader.discover(str(Path(__file__).parent), "*_test.py").run(result)
for test, report in result.errors + result.failures:
    print(f"{test.id()}\n{report}".replace("\n", "\n# "))
print(f"1..{result.testsRun}")
sys.exit(not result.wasSuccessful())
