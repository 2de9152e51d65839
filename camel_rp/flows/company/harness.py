"""Runs a generated project's tests. `execution` hands its text to another Python, which may be 3.9 or later."""

import asyncio
import importlib.util
import inspect
import sys
import unittest
from collections.abc import Callable

NO_TESTS = 5
FINISHED = "Tests that passed:"


def main() -> int:
    sys.path[:0] = [".", "src"]
    suite = unittest.TestSuite()
    for number, path in enumerate(sys.argv[1:]):
        spec = importlib.util.spec_from_file_location(f"tests_{number}", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        suite.addTests(unittest.defaultTestLoader.loadTestsFromModule(module))
        for name, function in vars(module).items():
            if name.startswith("test") and inspect.isfunction(function) and function.__module__ == spec.name:
                suite.addTest(unittest.FunctionTestCase(_driven(function), description=name))
    result = unittest.TextTestRunner(stream=sys.stdout).run(suite)
    if not result.wasSuccessful():
        return 1
    passed = result.testsRun - len(result.skipped) - len(result.expectedFailures)
    print(FINISHED, max(passed, 0))
    return 0 if passed > 0 else NO_TESTS


def _driven(function: Callable[[], object]) -> Callable[[], None]:
    """Calling an async test or a generator runs none of it, and so would pass."""

    def test() -> None:
        outcome = function()
        if inspect.iscoroutine(outcome):
            asyncio.run(outcome)
        elif inspect.isgenerator(outcome):
            list(outcome)

    test.__name__ = function.__name__
    return test


if __name__ == "__main__":
    sys.exit(main())
