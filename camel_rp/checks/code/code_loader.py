"""Joins a solution to its tests. `code` hands its text to another Python, which may be 3.9 or later."""

import ast
import builtins
import importlib
import inspect
import runpy
import sys
import traceback
import unittest
from pathlib import Path
from typing import Any

_SOLUTION, _TESTS = "solution.py", "given_tests.py"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _Loaded(unittest.TestCase):
    def test_loaded(self) -> None:
        """Stands for what ran while loading, since the harness passes nothing that has no test."""


def load(module: str, entry_point: str) -> dict[str, Any]:
    """Run what asserts as it is loaded, and give the harness the tests that remain. With none, it is unscored."""
    source = Path(_TESTS).read_text(encoding="utf-8")
    try:
        return _load_tests(source, module, entry_point) if source else _run_program()
    except BaseException as error:
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if each.filename.endswith((_SOLUTION, _TESTS))
        ]
        print(*traceback.format_list(frames), *traceback.format_exception_only(type(error), error), sep="", end="")
        is_unreadable = isinstance(error, SyntaxError) and error.filename == _TESTS
        lacks_a_module = isinstance(error, ModuleNotFoundError) and all(each.filename == _TESTS for each in frames)
        if is_unreadable or lacks_a_module:
            return {}
        sys.exit(1)


def _run_program() -> dict[str, Any]:
    try:
        runpy.run_path(_SOLUTION, run_name="__main__")
    except SystemExit as error:
        # `sys.exit(main())` under a closing guard is how programs end. Any other exit may skip code.
        last = ast.parse(Path(_SOLUTION).read_bytes()).body[-1]
        line = next(each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == _SOLUTION)
        if error.code or not _is_main_guard(last) or (line or 0) < last.lineno:
            raise
    return {"_Loaded": _Loaded}


def _load_tests(source: str, module: str, entry_point: str) -> dict[str, Any]:
    tree = ast.parse(source, _TESTS)
    tree.body = [statement for each in tree.body for statement in _as_run_here(each)]
    if not _asserts(tree):
        print("They assert nothing.")
        return {}
    offered = _solution_names(tree, entry_point)
    names = {**offered, "__name__": module, "__file__": _TESTS}
    exec(compile(tree, _TESTS, "exec"), names)
    # Only what the tests define: the solution's own tests, or its `load_tests`, must not stand in for them.
    own = {name: value for name, value in names.items() if getattr(value, "__module__", "") == module}
    helpers = {each.name for each in tree.body if isinstance(each, _DEFINITIONS) and _asserts(each)}
    has_asserted = any(
        _asserts(each) or helpers & _used(each) for each in tree.body if not isinstance(each, _DEFINITIONS)
    )
    if "check" in helpers and "check" not in _used(tree):
        names["check"](eval(entry_point or _main_function(), dict(offered)))
        has_asserted = True
    return {**own, "_Loaded": _Loaded} if has_asserted else own


def _as_run_here(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.ImportFrom) and statement.module == "solution" and statement.names[0].name == "*":
        return []  # Its names are there already, and now they could replace the tests' own.
    if isinstance(statement, ast.If) and _is_main_guard(statement):
        return [] if _used(statement) & {"unittest", "pytest"} else statement.body
    return [statement]


def _solution_names(tests: ast.AST, entry_point: str) -> dict[str, Any]:
    names = {name: value for name, value in vars(importlib.import_module("solution")).items() if name[:2] != "__"}
    # Its own `abs` must not decide the tests, unless that is all that they could be testing.
    others = {name: value for name, value in names.items() if not hasattr(builtins, name) or name == entry_point}
    tested = [others[name] for name in others.keys() & (_used(tests) | {entry_point})]
    return others if any(callable(each) and not inspect.isbuiltin(each) for each in tested) else names


def _main_function() -> str:
    """The solution's last function that no other of them uses."""
    body = ast.parse(Path(_SOLUTION).read_bytes()).body
    functions = [each for each in body if isinstance(each, ast.FunctionDef) and each.name != "main"]
    helpers = {name for each in functions for name in _used(each) - {each.name}}
    if not functions:
        raise NameError("The solution defines no function.")
    return ([each for each in functions if each.name not in helpers] or functions)[-1].name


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
