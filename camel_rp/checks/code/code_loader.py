"""Joins a solution to its tests. `code` hands its text to another Python, which may be 3.9 or later."""

import ast
import builtins
import inspect
import sys
import traceback
import unittest
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from camel_rp.checks.code.reply_runner import FUNCTIONS, SOLUTION, Program, is_stub
else:  # The two files lie side by side, where camel_rp may not be installed.
    from reply_runner import FUNCTIONS, SOLUTION, Program, is_stub

_TESTS = "given_tests.py"
_DEFINITIONS = (*FUNCTIONS, ast.ClassDef)


class _Loaded(unittest.TestCase):
    def test_loaded(self) -> None:
        """Passes for the asserts that ran while loading, since the harness fails a run with no test."""


def load(module: str, entry_point: str) -> dict[str, Any]:
    """Run the top-level asserts, and return the tests for the harness. With none, the conversation is unscored."""
    source = Path(_TESTS).read_text(encoding="utf-8")
    try:
        return _load_tests(source, module, entry_point) if source else _run_program()
    except BaseException as error:
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if each.filename.endswith((SOLUTION, _TESTS))
        ]
        print(*traceback.format_list(frames), *traceback.format_exception_only(type(error), error), sep="", end="")
        is_unreadable = isinstance(error, SyntaxError) and error.filename == _TESTS
        lacks_a_module = isinstance(error, ModuleNotFoundError) and all(each.filename == _TESTS for each in frames)
        if is_unreadable or lacks_a_module:
            return {}
        sys.exit(1)


def _run_program() -> dict[str, Any]:
    Program("__main__").run()
    return {"_Loaded": _Loaded}


def _load_tests(source: str, module: str, entry_point: str) -> dict[str, Any]:
    tree = ast.parse(source, _TESTS)
    tree.body = [statement for each in tree.body for statement in _as_run_here(each)]
    if not _asserts(tree):
        print("They assert nothing.")
        return {}
    program = Program("solution")
    program.run()
    helpers = {each.name for each in tree.body if isinstance(each, _DEFINITIONS) and _asserts(each)}
    needs_candidate = "check" in helpers and "check" not in _used(tree)
    if needs_candidate and not entry_point:
        entry_point = _main_function(program)
    _require_its_own_work(program, tree, entry_point)
    offered = _solution_names(program, tree, entry_point)
    names = {**offered, "__name__": module, "__file__": _TESTS}
    exec(compile(tree, _TESTS, "exec"), names)
    # Only what the tests define: the solution's own tests, or its `load_tests`, must not stand in for them.
    own = {name: value for name, value in names.items() if getattr(value, "__module__", "") == module}
    has_asserted = any(
        _asserts(each) or helpers & _used(each) for each in tree.body if not isinstance(each, _DEFINITIONS)
    )
    if needs_candidate:
        names["check"](eval(entry_point, dict(offered)))
        has_asserted = True
    return {**own, "_Loaded": _Loaded} if has_asserted else own


def _as_run_here(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.ImportFrom) and statement.module == "solution" and statement.names[0].name == "*":
        return []  # The solution's names are already in scope, and importing them again could replace the tests' own.
    if isinstance(statement, ast.If) and _is_main_guard(statement):
        return [] if _used(statement) & {"unittest", "pytest"} else statement.body
    return [statement]


def _require_its_own_work(program: Program, tests: ast.AST, entry_point: str) -> None:
    """The task's code is there to help the reply, and must not pass the tests in its place."""
    tested = _used(ast.parse(entry_point)) or _used(tests) | {getattr(node, "attr", "") for node in ast.walk(tests)}
    given = [each for each in program.given_statements if isinstance(each, _DEFINITIONS)]
    if not any(each.name in tested and program.is_from_the_task(each.name) for each in given):
        return
    for _ in given:  # The reply may be a helper that the task's function calls, at any depth.
        tested |= {name for each in given if each.name in tested for name in _used(each)}
    if all(program.is_from_the_task(name) for name in tested & program.names.keys()):
        raise NameError("The reply defines nothing that the tests use.")


def _solution_names(program: Program, tests: ast.AST, entry_point: str) -> dict[str, Any]:
    names = {name: value for name, value in program.names.items() if name[:2] != "__"}
    # The solution must not shadow a builtin such as `abs` in the tests, unless nothing else could be under test.
    others = {name: value for name, value in names.items() if not hasattr(builtins, name) or name == entry_point}
    tested = [others[name] for name in others.keys() & (_used(tests) | {entry_point})]
    return others if any(callable(each) and not inspect.isbuiltin(each) for each in tested) else names


def _main_function(program: Program) -> str:
    """The function under test: the task's stub, or else the reply's last function that no other one calls."""
    if stubs := [each.name for each in program.given_statements if isinstance(each, FUNCTIONS) and is_stub(each)]:
        return stubs[-1]
    functions: list[tuple[str, ast.stmt]] = []
    for each in program.statements:
        if isinstance(each, ast.FunctionDef) and each.name != "main":
            functions.append((each.name, each))
        elif isinstance(each, ast.Assign) and isinstance(each.value, ast.Lambda):
            functions.append((ast.unparse(each.targets[0]), each))
    if not functions:
        raise NameError("The solution defines no function.")
    helpers = {used for name, each in functions for used in _used(each) - {name}}
    return ([name for name, _ in functions if name not in helpers] or [functions[-1][0]])[-1]


def _used(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _asserts(tree: ast.AST) -> bool:
    return any(
        isinstance(node, (ast.Assert, ast.Raise))
        or (isinstance(node, ast.Call) and any(word in ast.unparse(node.func) for word in ("assert", "raises", "fail")))
        for node in ast.walk(tree)
    )


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in _used(statement.test)
