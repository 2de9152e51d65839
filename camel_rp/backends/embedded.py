"""Models that run on this machine.

Each lives in a child process, because neither a download nor the engine's native code can be interrupted
in a thread.
"""

import asyncio
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from camel_rp.backends.wire import encode
from camel_rp.core.agent import LOCAL_PREFIX
from camel_rp.core.backend import CONTEXT_LIMIT, Json, Reply, Request, TextListener
from camel_rp.core.errors import CallFailed, Paused, UsageError
from camel_rp.core.start_up import starting_up

DEFAULT_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"

# Where a grammar allows any white space, a small model can write it until its tokens run out.
_ON_ONE_LINE = {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}
# Small models ramble at the engine's own temperature, and loop without the DRY penalty on repeated phrases.
_SAMPLING = {"temperature": 0.4, "dry_multiplier": 0.8, "dry_allowed_length": 3}


class Embedded:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._workers: dict[str, _Worker] = {}
        self._turn = asyncio.Lock()

    async def complete(self, request: Request, listener: TextListener | None = None) -> Reply:
        name = request.model.model.removeprefix(LOCAL_PREFIX)
        if request.tools:
            raise UsageError("The embedded model cannot use tools or handoffs. Name another with --model.")
        async with self._turn:
            try:
                worker = self._workers.get(name) or await self._load(name)
                async with asyncio.timeout(request.model.timeout):
                    return await worker.generate(_fields(request), listener)
            except CallFailed:
                raise
            except BaseException as error:
                # The worker may be in mid-reply, and would give the rest to the next caller.
                await self._unload(name)
                if isinstance(error, TimeoutError):
                    raise CallFailed(
                        f"{name} gave no whole reply in {request.model.timeout:g} s. "
                        "Lower --max-tokens or raise the model's timeout."
                    ) from None
                raise

    async def close(self) -> None:
        for name in list(self._workers):
            await self._unload(name)

    async def _load(self, name: str) -> "_Worker":
        if find_spec("mistralrs") is None:
            raise UsageError(
                "The embedded model needs mistralrs, which is not installed. Run `pip install mistralrs`, "
                "or name an endpoint with --base-url and --model."
            )
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", Path(__file__).with_name("embedded_worker.py")),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the parent to handle.
            limit=2**24,
        )
        worker = self._workers[name] = _Worker(process)
        worker.send({"name": name})
        with starting_up():
            while note := (await worker.receive()).get("note"):
                self._say(note)
        return worker

    async def _unload(self, name: str) -> None:
        if worker := self._workers.pop(name, None):
            await worker.stop()


class _Worker:
    """The parent's end of `embedded_worker`: a JSON object a line, each way."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._input, self._output = process, process.stdin, process.stdout

    def send(self, message: Json) -> None:
        self._input.write(encode(message) + b"\n")

    async def receive(self) -> Json:
        line = await self._output.readline()
        if not line.endswith(b"\n"):
            raise Paused(
                f"The embedded model stopped with exit status {await self._process.wait()}, "
                "most likely for want of memory. Free some, or pick a smaller model."
            )
        event: Json = json.loads(line)
        if "unusable" in event:
            raise UsageError(event["unusable"])
        if "failed" in event:
            raise CallFailed(event["failed"])
        return event

    async def generate(self, fields: Json, listener: TextListener | None) -> Reply:
        self.send(fields)
        pieces = []
        while "text" in (event := await self.receive()):
            pieces.append(event["text"])
            if listener:
                listener(event["text"])
        if "overflow" in event:
            return Reply(finish=CONTEXT_LIMIT, cost=0.0)
        return Reply("".join(pieces), cost=0.0, **event)

    async def stop(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        self._input.close()
        await self._process.communicate()


def _fields(request: Request) -> Json:
    model = request.model
    named: Json = {"temperature": model.temperature, "top_p": model.top_p, "max_tokens": model.max_tokens}
    if request.pattern:
        named |= {"grammar_type": "regex", "grammar": request.pattern}
    elif request.schema is not None:
        named |= {"grammar_type": "json_schema", "grammar": json.dumps(request.schema | _ON_ONE_LINE)}
    return {
        **_SAMPLING,
        **model.extra_body,
        **{name: value for name, value in named.items() if value is not None},
        "messages": request.messages,
        "model": "default",
        "stream": True,
    }
