"""Runs a generated project's tests. `execution` hands its text to another Python, which may be 3.9 or later."""

import asyncio
import importlib.util
import inspect
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from types import ModuleType

NO_TESTS = 5
STARTED, FINISHED = "The tests start.", "Tests that passed:"


class _NeedsFixtures(Exception):
    pass


def main() -> int:
    print(STARTED)
    paths, sys.argv[1:] = sys.argv[1:], []
    sys.path[:0] = [".", "src"]
    # A test file may call it without a guard, and would exit as it is imported.
    unittest.main = lambda *_, **__: None  # type: ignore[assignment]
    suite = unittest.TestSuite()
    for number, path in enumerate(paths):
        spec = importlib.util.spec_from_file_location(f"tests_{number}", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except ModuleNotFoundError as error:
            if traceback.extract_tb(error.__traceback__)[-1].filename != spec.origin:
                raise
            # The test file's own fault, which no change to the code would mend.
            print(f"{path} cannot be imported: {error}\n{FINISHED} 0")
            return NO_TESTS
        suite.addTests(unittest.defaultTestLoader.loadTestsFromModule(module))
        try:
            suite.addTests(_plain_tests(module))
        except _NeedsFixtures as error:
            print(f"{path} cannot be run: {error} takes arguments, and there are no pytest fixtures.\n{FINISHED} 0")
            return NO_TESTS
    result = unittest.TextTestRunner(stream=sys.stdout).run(suite)
    if not result.wasSuccessful():
        return 1
    passed = result.testsRun - len(result.skipped) - len(result.expectedFailures)
    print(FINISHED, max(passed, 0))
    return 0 if passed > 0 else NO_TESTS


def _plain_tests(module: ModuleType) -> Iterator[unittest.TestCase]:
    """Functions and classes in pytest's style, which unittest would pass over in silence."""
    for name, found in vars(module).items():
        if getattr(found, "__module__", "") != module.__name__:
            continue
        if name.startswith("test") and inspect.isfunction(found):
            yield unittest.FunctionTestCase(_driven(found), description=name)
        elif name.startswith("Test") and inspect.isclass(found) and not issubclass(found, unittest.TestCase):
            for method in (each for each in dir(found) if each.startswith("test") and callable(getattr(found, each))):
                case = found()
                set_up = getattr(case, "setup_method", None) or getattr(case, "setUp", None)
                yield unittest.FunctionTestCase(_driven(getattr(case, method)), set_up, description=f"{name}.{method}")


def _driven(function: Callable[[], object]) -> Callable[[], None]:
    """Wrap an async or generator test so that it runs. A plain call would run none of it, and pass."""
    try:
        inspect.signature(function, follow_wrapped=False).bind()
    except TypeError:
        raise _NeedsFixtures(function.__name__) from None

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
