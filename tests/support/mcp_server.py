"""A real MCP server on stdio or, given a port, on HTTP. It notes what it does in the current folder."""

import os
import sys
import threading
import time
from pathlib import Path

import anyio
from mcp.server import MCPServer
from mcp.types import ListToolsResult


class OneToolAPage(MCPServer):
    async def _handle_list_tools(self, context, params):
        tools, place = await self.list_tools(), int((params and params.cursor) or 0)
        return ListToolsResult(
            tools=tools[place : place + 1], next_cursor=str(place + 1) if tools[place + 1 :] else None
        )


server = OneToolAPage("shop")


def note(file, line):
    with Path(file).open("a") as log:
        log.write(f"{line}\n")


@server.tool(name="orders.cancel")
def cancel(order_id: int) -> str:
    """Cancel an order."""
    note("effects.log", order_id)
    return f"Order {order_id} is cancelled. {os.environ.get('SHOP', '')}{os.environ.get('OPENAI_API_KEY', '')}".strip()


@server.tool()
def fail() -> str:
    raise ValueError("No such order")


@server.tool()
async def hang() -> str:
    await anyio.sleep(600)
    return "Too late."


@server.tool()
def crash(times: int) -> str:
    if len(Path("pids.log").read_text().split()) <= times:
        os._exit(1)
    return "It held."


if __name__ == "__main__":
    note("pids.log", os.getpid())
    threading.Thread(target=time.sleep, args=[600]).start()  # So that it does not end with its input.
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
