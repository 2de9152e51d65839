"""Runs a reply's blocks in order, in one module. `code` hands its text to another Python, which may be 3.9 or later."""

import __future__

import ast
import importlib.util
import json
import sys
import traceback
import unittest
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

SOLUTION, _GIVEN = "solution.py", "<task>"
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_OFFERED = (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign, ast.Try)


class Program:
    def __init__(self, name: str) -> None:
        """It runs as a script if `name` is `__main__`."""
        sources = json.loads(Path("blocks.json").read_bytes())
        self._sources: list[str] = sources["reply"]
        self.module = sys.modules[name] = ModuleType(name)
        self.module.__file__ = str(Path(SOLUTION).resolve())
        self.names = vars(self.module)
        self.statements: list[ast.stmt] = []
        """Those of the reply that have been read so far."""
        self.given_statements = [each for source in sources["given"] for each in ast.parse(source).body]
        self._is_script, self._flags, self._has_failed_a_test = name == "__main__", 0, False
        self._given: dict[str, Any] = {}

    def run(self) -> None:
        sys.argv[:] = [SOLUTION]
        self._run_what_the_task_gave()
        self._watch_its_own_tests()
        lines_before = 0
        for source in self._sources:
            block = ast.parse("\n" * lines_before + source, SOLUTION).body
            lines_before += source.count("\n") + 1
            self._run_block(block)
            self.statements += block
        if not self._is_script and any(map(_starts_unittest, self.statements)):
            unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromModule(self.module))
        doctests = getattr(sys.modules.get("doctest"), "master", None)
        if self._has_failed_a_test or (doctests and doctests.summarize(verbose=False).failed):
            raise AssertionError("Its own tests failed.")

    def is_from_the_task(self, name: str) -> bool:
        return name in self._given and self.names.get(name) is self._given[name]

    def _run_what_the_task_gave(self) -> None:
        """Run the task's definitions and ignore their errors: the task's code may hold the bug that is to be fixed."""
        for statement in self.given_statements:
            if isinstance(statement, _OFFERED) and not is_stub(statement):
                with suppress(Exception, SystemExit):
                    self._execute([statement], _GIVEN)
        self._given = {name: value for name, value in self.names.items() if name[:2] != "__"}

    def _watch_its_own_tests(self) -> None:
        """A script can report failed tests and still exit with 0."""
        run = unittest.TextTestRunner.run

        def run_and_note(runner: unittest.TextTestRunner, test: Any) -> Any:
            result = run(runner, test)
            self._has_failed_a_test |= not result.wasSuccessful()
            return result

        unittest.TextTestRunner.run = run_and_note  # type: ignore[method-assign, assignment]
        if self._is_script:
            unittest.main = unittest.TestProgram  # The harness has turned it off.
        if any("pytest.main" in source for source in self._sources) and importlib.util.find_spec("pytest"):
            pytest: Any = importlib.import_module("pytest")
            main = pytest.main

            def main_and_note(*arguments: Any, **named: Any) -> Any:
                code = main(*arguments, **named)
                self._has_failed_a_test |= code == pytest.ExitCode.TESTS_FAILED
                return code

            pytest.main = main_and_note

    def _run_block(self, block: list[ast.stmt]) -> None:
        if self.statements:
            self._stand_in_for_its_own_files(block)
        # A later block may be a demo that calls input(). Its EOFError is forgiven if it redefines nothing.
        may_wait = not self._is_script and self.statements and _bound(block).isdisjoint(_bound(self.statements))
        try:
            self._execute(block, SOLUTION)
        except EOFError:
            if not may_wait:
                raise
        except SystemExit as error:
            # A script may end in `sys.exit(main())`. An exit before its last statement skips code.
            line = next(each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == SOLUTION)
            if error.code or not self._is_script or (line or 0) < block[-1].lineno:
                raise

    def _stand_in_for_its_own_files(self, block: list[ast.stmt]) -> None:
        """A block may import an earlier one by the name of the file that the reply gave it."""
        nodes = [node for statement in block for node in ast.walk(statement)]
        wanted: dict[str, set[str]] = {}
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and node.module and not node.level:
                wanted.setdefault(node.module, set()).update(alias.name for alias in node.names)
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    wanted[alias.name] = _attributes_of(alias.asname or alias.name, nodes)
        for file, names in wanted.items():
            package = file.partition(".")[0]
            is_installed = file != "solution" and (package in sys.modules or importlib.util.find_spec(package))
            if names and names <= {*self.names, "*"} and not is_installed:
                sys.modules[file] = self.module

    def _execute(self, statements: list[ast.stmt], file: str) -> None:
        code = compile(ast.Module(statements, []), file, "exec", self._flags, dont_inherit=True)
        self._flags |= code.co_flags & __future__.annotations.compiler_flag
        exec(code, self.names)


def is_stub(statement: ast.stmt) -> bool:
    """A function with nothing in it but imports, a docstring, `pass` or `...`."""
    return isinstance(statement, FUNCTIONS) and all(
        isinstance(each, (ast.Pass, ast.Import, ast.ImportFrom))
        or (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
        for each in statement.body
    )


def _attributes_of(name: str, nodes: list[ast.AST]) -> set[str]:
    return {each.attr for each in nodes if isinstance(each, ast.Attribute) and getattr(each.value, "id", "") == name}


def _starts_unittest(statement: ast.stmt) -> bool:
    return "main" in _attributes_of("unittest", list(ast.walk(statement)))


def _bound(statements: list[ast.stmt]) -> set[str]:
    """The names that these may set, or change something in."""
    names: set[str] = set()
    for statement in statements:
        if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            names.add(statement.name)
            continue
        for node in ast.walk(statement):
            if isinstance(getattr(node, "ctx", None), ast.Store):
                names.update(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
    return names
