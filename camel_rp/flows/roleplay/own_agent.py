"""The user's own agent in the assistant's seat: a function of the messages and the conversation's id."""

import asyncio
import inspect
from collections.abc import Callable
from copy import deepcopy
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json, to_jsonable_python

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.errors import CallFailed, Paused
from camel_rp.core.given import Said, given_steps
from camel_rp.core.requests import digest
from camel_rp.core.settings.credentials import hide_keys
from camel_rp.core.settings.validation import complaints
from camel_rp.core.threads import call_off_loop
from camel_rp.flows.own_code import code_name, described, import_code
from camel_rp.text.strings import storable

_FORM = "Return text, or the turn's messages in OpenAI's shape: any calls with their results, and then the answer"
_MOST_CAUSES = 20


class _Function(BaseModel):
    name: str
    arguments: str | dict[str, Any] = "{}"


class _Call(BaseModel):
    id: str
    function: _Function


class _Message(BaseModel):
    role: Literal["assistant", "tool"] = "assistant"
    content: Any = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


_MESSAGES = TypeAdapter(list[_Message])


class _BadResult(Exception):
    pass


def load(given: Any) -> Any:
    function: Any = import_code(given) if given and isinstance(given, str) else given or ""
    try:
        if function:
            inspect.signature(function).bind([], "")
    except TypeError:
        raise ValueError("give a function of two arguments, the messages and the conversation's id") from None
    return function


async def take_turn(chat: Chat, seat: Agent, function: Any, messages: list[Json], *, is_measured: bool) -> str | None:
    """Enter the agent's calls and their results in the transcript, and return its answer.

    A failure ends the conversation in an error, to be tried again. In an evaluation, any but a lost connection counts
    against the agent, and gives None.
    """
    timeout = chat.engine.role_models.model_for(seat).timeout

    async def answer(_asked: str) -> Json:
        try:
            return {"said": _turn_in(await _call(function, messages, chat.id, timeout), messages)}
        except Paused:
            raise
        except (Exception, SystemExit) as failure:
            what = str(failure) if isinstance(failure, _BadResult) else f"raised {described(failure)}"
            error = storable(hide_keys(f"The assistant function {what}"))
            if is_measured and not _is_the_networks(failure):
                return {"error": error}
            raise CallFailed(error) from None

    result = await chat.step(code_name(function), answer, digest(messages))
    if "error" in result:
        return None
    *work, last = (Said(**each) for each in result["said"])
    await chat.begin_with(given_steps(work, first=chat.tape.next_number))
    return last.content


async def _call(function: Callable[..., Any], messages: list[Json], conversation: str, timeout: float) -> Any:
    try:
        async with asyncio.timeout(timeout) as limit:
            return await call_off_loop(function, deepcopy(messages), conversation)
    except TimeoutError:
        if not limit.expired():
            raise
        raise _BadResult(f"gave no answer in {timeout:g} s. --timeout allows more.") from None
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise _BadResult("was cancelled by something that it awaited.") from None


def _is_the_networks(failure: BaseException | None) -> bool:
    """Whether a lost connection caused it. HTTP clients wrap that in errors of their own."""
    for _ in range(_MOST_CAUSES):
        if failure is None or isinstance(failure, ConnectionError):
            break
        failure = failure.__cause__ or failure.__context__
    return isinstance(failure, ConnectionError)


def _turn_in(result: Any, asked: list[Json]) -> list[Json]:
    """The agent's turn, as the fields of a `Said` for each message. Text messages in a row are joined."""
    said: list[Json] = []
    unanswered: dict[str, str] = {}
    for message in _messages_in(result, asked):
        if message.role == "tool":
            if not (tool := unanswered.pop(message.tool_call_id or "", "")):
                raise _BadResult(f"returned a result that answers no call. {_FORM}.")
            said.append({"role": "tool", "content": _text(message.content), "speaker": tool})
            said[-1]["call_id"] = message.tool_call_id
            continue
        if unanswered:
            break
        before = said.pop()["content"] if said and said[-1].get("calls") == [] else ""
        calls = [
            {"id": call.id, "name": call.function.name, "arguments": _text(call.function.arguments)}
            for call in message.tool_calls or ()
        ]
        words = "\n\n".join(filter(None, [before, _text(message.content)]))
        said.append({"role": "assistant", "content": words, "calls": calls})
        unanswered = {call["id"]: call["name"] for call in calls}
        if len(unanswered) < len(calls):
            raise _BadResult("returned two calls with one id. Give each its own.")
    if unanswered or not said or said[-1]["role"] == "tool":
        raise _BadResult(f"returned {'a call without its result' if unanswered else 'no answer'}. {_FORM}.")
    return said


def _messages_in(result: Any, asked: list[Json]) -> list[_Message]:
    if isinstance(result, str):
        return [_Message(content=result)]
    found = to_jsonable_python(result, fallback=repr)
    found = [found] if isinstance(found, dict) and found.keys() & {"content", "tool_calls"} else found
    if not isinstance(found, list):
        raise _BadResult(f"returned {result!r:.80}. {_FORM}.")
    try:
        # Many agents give back the whole conversation.
        return _MESSAGES.validate_python(found[len(asked) :] if found[: len(asked)] == asked else found)
    except ValidationError as error:
        raise _BadResult(f"returned messages that cannot be read ({complaints(error)}). {_FORM}.") from None


def _text(content: Any) -> str:
    if isinstance(content, list) and content and all(isinstance(p, dict) and p.get("type") == "text" for p in content):
        content = "\n".join(str(part.get("text", "")) for part in content)
    return storable(content) if isinstance(content, str) else "" if content is None else to_json(content).decode()
