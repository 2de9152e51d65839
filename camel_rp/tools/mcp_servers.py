"""The MCP servers that `--mcp` names, through the official SDK."""

import asyncio
import logging
import os
import shlex
import shutil
import sys
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.util import find_spec
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.errors import CallFailed, Error, Paused, UsageError
from camel_rp.core.tool_use.functions import published_name

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult

_START_SECONDS, _MOST_PAGES, _MOST_DEATHS = 120, 1000, 3
_SHOWN_OF_ITS_LOG = 500


class _Server:
    def __init__(self, given: str, token: str, secrets: Collection[str], say: Callable[[str], None]) -> None:
        self._say, self._is_url, self._token = say, is_url(given), token
        self._target: Any = given if self._is_url else _launch_settings(given, secrets)
        # Neither a query nor an argument is shown, since either may hold a key.
        self.name = f"the MCP server {urlsplit(given).hostname if self._is_url else Path(shlex.split(given)[0]).name}"
        self._log = TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._leave, self._starting, self._repeating = asyncio.Event(), asyncio.Lock(), asyncio.Lock()

    async def listing(self) -> list[Json]:
        client, cursor, tools = await self._connected(UsageError), None, []
        try:
            async with asyncio.timeout(_START_SECONDS):
                for _ in range(_MOST_PAGES):
                    page = await client.list_tools(cursor=cursor)
                    tools += [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in page.tools]
                    if not (cursor := page.next_cursor):
                        return tools
        except Exception as error:
            raise UsageError(f"Cannot list the tools of {self.name}: {self._cause(error)}") from None
        raise UsageError(f"The listing of {self.name} does not end after {_MOST_PAGES:,} pages. Mend the server.")

    async def call(self, name: str, arguments: Json, timeout: float) -> tuple[str, bool]:
        if result := await self._attempt(name, arguments, timeout):
            return result
        async with self._repeating:  # One at a time, so that a call that ends the server takes no other with it.
            for _ in range(_MOST_DEATHS - 1):
                if result := await self._attempt(name, arguments, timeout):
                    return result
        raise CallFailed(f"A call to {name} lost {self.name} {_MOST_DEATHS} times.")

    async def _attempt(self, name: str, arguments: Json, timeout: float) -> tuple[str, bool] | None:
        """None if the server was lost."""
        from mcp import MCPError
        from mcp.types import REQUEST_TIMEOUT

        client = await self._connected(Paused)
        try:
            result = await client.call_tool(name, arguments, read_timeout_seconds=timeout)
            text = _text_of(result)
            return text.replace(self._token, "[hidden]") if self._token else text, bool(result.is_error)
        except Exception as error:
            if isinstance(error, MCPError) and error.code == REQUEST_TIMEOUT:
                return f"{name} gave no result in {timeout:g} s.", True
            if not await self._is_gone(client):
                return error.message if isinstance(error, MCPError) else f"{name} gave no usable result.", True
        if self._client is client:
            self._client = None
            self._say(f"Lost {self.name} during a call to {name}. Connecting again, and repeating the call.")
        return None

    async def close(self) -> None:
        await self._disconnect()
        self._log.close()

    async def _is_gone(self, client: "Client") -> bool:
        """Ask the server whether it is still there, since a lost session looks like any other error."""
        try:
            async with asyncio.timeout(_START_SECONDS):
                await client.list_tools(cache_mode="bypass")
        except Exception:
            return True
        return False

    async def _connected(self, failure: type[Error]) -> "Client":
        async with self._starting:
            if not self._client:
                await self._disconnect()
                ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
                self._leave = asyncio.Event()
                self._holder = asyncio.create_task(self._hold(ready))
                try:
                    self._client = await asyncio.wait_for(asyncio.shield(ready), _START_SECONDS)
                except Exception as error:
                    raise failure(f"Cannot start or reach {self.name}: {self._cause(error)}") from None
            return self._client

    async def _hold(self, ready: "asyncio.Future[Client]") -> None:
        """The SDK's client must be entered and left in one task."""
        from httpx2 import AsyncClient, Timeout
        from mcp import Client, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        try:
            async with AsyncExitStack() as stack:
                if self._is_url:
                    headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
                    http = await stack.enter_async_context(AsyncClient(headers=headers, timeout=Timeout(30, read=None)))
                    transport = streamable_http_client(self._target, http_client=http)
                else:
                    transport = stdio_client(self._target, self._log)
                client = await stack.enter_async_context(Client(transport, validate_tool_results=False))
                ready.set_result(client)
                await self._leave.wait()
        except Exception as error:
            if not ready.done():
                ready.set_exception(error)

    async def _disconnect(self) -> None:
        if holder := self._holder:
            self._leave.set()
            await asyncio.wait([holder], timeout=5 * bool(self._client))
            holder.cancel()
            await asyncio.wait([holder])

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._log.seek(0)
        said = self._log.read()[-_SHOWN_OF_ITS_LOG:].strip()
        cause = str(error).replace(str(self._target), "its address")[:200].rstrip(".") or type(error).__name__
        remedy = "Check --mcp, and --mcp-key-env if it needs a token" if self._is_url else "Check --mcp"
        return f"{cause}. {remedy}." + f" It said:\n{said}" * bool(said)


class McpServers:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self.listings: dict[str, list[Json]] = {}
        """By the server's name, with tools under names that endpoints accept."""
        self._owners: dict[str, tuple[_Server, str]] = {}

    async def add(self, server: _Server) -> None:
        if not (tools := await server.listing()):
            raise UsageError(f"No tool is offered by {server.name}. Check --mcp.")
        for tool in tools:
            own = published_name(tool["name"])
            names = chain([own], (f"{own[:60]}_{number}" for number in count(2)))
            name = next(name for name in names if name not in self._owners)
            if name != own:
                self._say(f"Two tools are named {own}, so that of {server.name} is offered as {name}.")
            self._owners[name] = server, tool["name"]
            self.listings.setdefault(server.name, []).append(tool | {"name": name, "is_served": True})

    async def call_tool(self, conversation: str, name: str, arguments: str, timeout: float) -> tuple[str, bool]:
        server, own_name = self._owners[name]
        return await server.call(own_name, orjson.loads(arguments.strip() or "{}"), timeout)


@asynccontextmanager
async def mcp_servers(
    given: Sequence[str], key_envs: Sequence[str], secrets: Collection[str], say: Callable[[str], None]
) -> AsyncIterator[McpServers]:
    """`key_envs` name the token of each URL. `secrets` are the variables that a server is not to inherit."""
    if not find_spec("mcp"):
        raise UsageError('--mcp needs the MCP SDK, which is not installed. Get it with: pip install "camel-rp[mcp]"')
    logging.getLogger("mcp").addHandler(logging.NullHandler())  # Or its tracebacks would reach the terminal.
    servers, started, tokens = McpServers(say), [], iter(_tokens(sum(map(is_url, given)), key_envs))
    try:
        for each in given:
            started.append(_Server(each.strip(), next(tokens) if is_url(each) else "", secrets, say))
            await servers.add(started[-1])
        yield servers
    finally:
        await asyncio.gather(*(server.close() for server in started))


def is_url(given: str) -> bool:
    return given.strip().startswith(("http://", "https://"))


def _tokens(urls: int, key_envs: Sequence[str]) -> list[str]:
    """One for each URL, so that no server is sent another's."""
    if key_envs and len(key_envs) != urls:
        raise UsageError("Give one --mcp-key-env for each URL of --mcp, in their order, and - for one with no token.")
    tokens = ["" if name == "-" else os.environ.get(name, "").strip() for name in key_envs or ["-"] * urls]
    for name, token in zip(key_envs, tokens, strict=False):
        if name != "-" and not (token and token.isascii() and token.isprintable()):
            # The value is not shown: it may be the token itself.
            raise UsageError("--mcp-key-env takes the name of an environment variable that holds a token. Set that.")
    return tokens


def _launch_settings(command: str, secrets: Collection[str]) -> Any:
    from mcp import StdioServerParameters

    try:
        program, *arguments = shlex.split(command)
    except ValueError:
        raise UsageError("Cannot read --mcp. Give a URL, or a command that is quoted as in a shell.") from None
    if not shutil.which(program):
        advice = "Set variables before camel-rp, and it inherits them." if "=" in program else "Check the PATH."
        raise UsageError(f"--mcp names the program {program.partition('=')[0]!r}, which is not installed. {advice}")
    if os.name == "posix":
        launcher = ["-I", "-S", str(Path(__file__).with_name("mcp_launcher.py")), str(os.getpid())]
        program, arguments = sys.executable, [*launcher, program, *arguments]
    environment = {name: value for name, value in os.environ.items() if name not in secrets}
    return StdioServerParameters(command=program, args=arguments, env=environment)


def _text_of(result: "CallToolResult") -> str:
    parts = []
    for part in result.content:
        text = getattr(part, "text", None) or getattr(getattr(part, "resource", None), "text", None)
        parts.append(text or ("" if part.type == "text" else f"[{part.type} {getattr(part, 'uri', 'left out')}]"))
    text, structured = "\n".join(parts), result.structured_content
    if text and (structured is None or _says_the_same(parts, structured)):
        return text
    return "\n".join(filter(None, (text, orjson.dumps(structured).decode())))


def _says_the_same(parts: list[str], structured: Any) -> bool:
    """Whether the text only repeats the structured result: whole, without its `result` wrapper, or item by item."""
    is_wrapped = isinstance(structured, dict) and structured.keys() == {"result"}
    readings: list[Any] = [parts]
    with suppress(ValueError):
        readings.append(list(map(orjson.loads, parts)))
    bare = structured["result"] if is_wrapped else structured
    return any(reading in ([structured], [bare], bare) for reading in readings)
