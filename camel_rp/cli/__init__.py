"""The `camel-rp` command: its verbs, and the exit code for each way in which they end."""

import errno
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn

import click

from camel_rp.cli import (
    compare,
    curate,
    evaluate,
    export,
    generate,
    import_,
    prompts,
    replay,
    run,
    show,
    status,
    tasks,
    view,
)
from camel_rp.core.errors import Error, Paused, Refused, UsageError
from camel_rp.text.strings import printable


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UsageError as error:
            _leave(2, f"Error: {error}")
        except Paused as error:
            _leave(3, f"Paused: {error}" + f"\n{_how_to_go_on(ctx)}" * (Refused.WORDS not in str(error)))
        except Error as error:
            _leave(1, f"Error: {error}")
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            with suppress(OSError):  # Or Python would try to write the rest as it exits.
                sys.stdout.close()
            _leave(2, f"Error: Cannot write the output: {error.strerror}. Free some space.")
        except KeyboardInterrupt:
            _leave(130, f"\nInterrupted. {_how_to_go_on(ctx)}")


def _how_to_go_on(ctx: click.Context) -> str:
    return str(ctx.meta.get("how_to_go_on", "Nothing is lost: run the same command again to continue."))


def _leave(code: int, message: str) -> NoReturn:
    click.echo(printable(message), err=True)
    sys.exit(code)


@click.group(
    cls=_Verbs,
    commands=[
        run.run,
        tasks.tasks,
        generate.generate,
        import_.import_,
        status.status,
        show.show,
        view.view,
        replay.replay,
        curate.curate,
        evaluate.evaluate,
        compare.compare,
        export.export,
        prompts.prompts,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="camel-rp")
def verbs() -> None:
    """Model agents act out tasks; the conversations become training data."""


def main() -> None:
    # A shell starts background jobs with Ctrl-C ignored, and SIGTERM should stop a run just as cleanly.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    verbs(prog_name="camel-rp")
