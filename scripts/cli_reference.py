"""Writes docs/cli.md from the command's own --help."""

from pathlib import Path

import click

from camel_rp.cli import verbs

PAGE = Path(__file__).parents[1] / "docs/cli.md"
INTRODUCTION = """# Command line

`python scripts/cli_reference.py` writes this page from `--help`.

Data goes to stdout. Progress and messages go to stderr.

| Exit code | Meaning |
|---|---|
| 0 | Every conversation ended. A stop by a guard or a limit counts. |
| 1 | Some ended in `error`. The same command tries them again. \
For `evaluate`: the pass rate is below `--fail-under`, or nothing was measured. |
| 2 | Bad usage or input, including a wrong key or model. |
| 3 | Paused: the budget or quota is spent, the endpoint is down or broken, the disk is full, a person must answer, \
or `--no-wait` has left batches running. |
| 130 | Interrupted. |

After 3 or 130, the same command continues.
"""


def reference() -> str:
    top = click.Context(verbs, info_name="camel-rp", terminal_width=110, **verbs.context_settings)
    contexts = [top, *(click.Context(verb, top, name) for name, verb in verbs.commands.items())]
    return INTRODUCTION + "".join(f"\n## {ctx.command_path}\n\n```text\n{ctx.get_help()}\n```\n" for ctx in contexts)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
