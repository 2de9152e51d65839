"""Running one tool call. Whatever goes wrong becomes its result, for the model to read, unless it asks for a pause."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from copy import deepcopy
from functools import cache
from typing import Any

import orjson
from pydantic import ValidationError
from pydantic_core import to_json

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.errors import CallFailed, OverlappingSteps, Paused
from camel_rp.core.settings.credentials import hide_keys
from camel_rp.core.settings.validation import complaints
from camel_rp.core.threads import call_off_loop
from camel_rp.core.tool_use.functions import Context, Handoff, Tool
from camel_rp.core.tool_use.schemas import SchemaTool
from camel_rp.text.strings import storable

MOST_CALLS_AT_ONCE = 32
LONGEST_RESULT = 20_000
_MOST_LOG_LINES, _LONGEST_LOG_LINE = 100, 1000

Serve = Callable[[str, str, float], Awaitable[tuple[str, bool]]]
"""Has a server run a tool, as `ToolServers.call_tool` does."""

_log: ContextVar[list[str] | None] = ContextVar("log", default=None)


class _Refused(Exception):
    """The call is answered with this message."""


class _ServerLost(CallFailed):
    """The tool's server failed. That is no fault of the call, so the model is not told."""


class _Invalid(_Refused):
    """The model wrote a call that cannot be run."""


async def run_call(
    agent: Agent, call: Json, context: Context, position: int, handed_off: bool, serve: Serve
) -> tuple[str, Json]:
    """Returns the text for the model, and the outcome: `error`, `invalid`, `handoff`, `log`, `set` and `unset`."""
    log: list[str] = []
    token = _log.set(log)
    try:
        if position >= MOST_CALLS_AT_ONCE:
            raise _Refused(f"Not run: make at most {MOST_CALLS_AT_ONCE} calls at once.")
        text, outcome = await _run(agent, call, context, serve)
        if handed_off and outcome.pop("handoff", None):
            text += " (The handoff was ignored: an earlier call has made one.)"
    except (Paused, OverlappingSteps, _ServerLost):
        raise
    except _Refused as refusal:
        text, outcome = f"Error: {refusal}", {"error": True} | ({"invalid": True} if type(refusal) is _Invalid else {})
    except (Exception, SystemExit) as error:
        text, outcome = f"Error: {type(error).__name__}: {error}", {"error": True}
    finally:
        _log.reset(token)
    return _bounded(text, LONGEST_RESULT), outcome | ({"log": list(log)} if log else {})


def apply_changes(outcome: Json, context: Context) -> None:
    context.update(deepcopy(outcome.get("set", {})))
    for name in outcome.get("unset", ()):
        context.pop(name, None)


async def _run(agent: Agent, call: Json, context: Context, serve: Serve) -> tuple[str, Json]:
    tool = agent.toolbox.get(call["name"])
    if not tool:
        raise _Invalid(f"There is no tool {call['name']!r}. The tools are: {', '.join(agent.toolbox)}.")
    if isinstance(tool, SchemaTool):
        try:
            arguments = tool.without_idle_nulls(orjson.loads(call["arguments"].strip() or "{}"))
            text, has_failed = await serve(tool.name, orjson.dumps(arguments).decode(), agent.tool_timeout)
        except CallFailed as failure:
            raise _ServerLost(str(failure)) from None
        if has_failed:
            raise _Refused(text)
        return text, {}
    # On a copy, so that a call that fails or overruns changes nothing.
    changed = deepcopy(context) if tool.context_names else context
    try:
        arguments = tool.bind(call["arguments"], changed)
    except ValidationError as error:
        raise _Invalid(f"Bad arguments for {tool.name}: {complaints(error)}") from None
    _listen_to_logs(tool)
    try:
        async with asyncio.timeout(agent.tool_timeout) as limit:
            result = await call_off_loop(tool.function, **arguments)
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        # Something that the tool awaited was cancelled, and the run was not.
        raise _Refused(f"{tool.name} was cancelled.") from None
    except TimeoutError:
        if not limit.expired():
            raise
        raise _Refused(f"{tool.name} gave no result in {agent.tool_timeout:g} s.") from None
    outcome = _changes(context, changed)
    if isinstance(result, Agent):
        result = Handoff(result.name)
    if isinstance(result, Handoff):
        return result.result or f"Handed over to {result.to}.", outcome | {"handoff": result.to}
    return result if isinstance(result, str) else to_json(result, fallback=str).decode(), outcome


def _changes(before: Context, after: Context) -> Json:
    written = {name: value for name, value in after.items() if name not in before or before[name] != value}
    try:
        changes = {"set": orjson.loads(orjson.dumps(written)), "unset": sorted(before.keys() - after.keys())}
    except TypeError as error:
        raise _Refused(f"Context variables must be JSON: {error}.") from None
    return {kind: change for kind, change in changes.items() if change}


def _bounded(text: str, size: int) -> str:
    text = hide_keys(text)  # The error of an HTTP client quotes its URL or headers.
    rest = f"\n[{len(text) - size:,} more characters were cut]" if len(text) > size else ""
    return storable(text[:size]) + rest


def _listen_to_logs(tool: Tool) -> None:
    _tap_logging()
    logger = logging.getLogger(getattr(tool.function, "__module__", None) or __name__)
    if not logger.isEnabledFor(logging.INFO) and logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)


@cache
def _tap_logging() -> None:
    """Capture what tools log. A handler on the root logger would disable the user's `basicConfig`, so use none."""
    make = logging.getLogRecordFactory()

    def make_and_keep(*arguments: Any, **named: Any) -> logging.LogRecord:
        record, log = make(*arguments, **named), _log.get()
        if log is not None and len(log) < _MOST_LOG_LINES:
            try:
                message = record.getMessage()
            except (TypeError, ValueError):
                message = str(record.msg)
            log.append(_bounded(f"{record.levelname}: {message}", _LONGEST_LOG_LINE))
        return record

    logging.setLogRecordFactory(make_and_keep)
