"""Runs many command lines in one process, which saves the imports."""

import runpy
from functools import cache
from unittest import mock

import click
from click.testing import CliRunner


@cache
def root():
    """The click command that `python -m camel_rp` starts."""
    with mock.patch.object(click.Command, "main", autospec=True) as started:
        runpy.run_module("camel_rp", run_name="__main__")
    return started.call_args.args[0]


def invoke(arguments):
    return CliRunner().invoke(root(), list(map(str, arguments)), catch_exceptions=False)


def main(commands):
    results = {name: invoke(arguments) for name, arguments in commands.items()}
    return {name: {"code": r.exit_code, "stdout": r.stdout, "stderr": r.stderr} for name, r in results.items()}
