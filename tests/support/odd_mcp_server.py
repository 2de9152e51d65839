"""An MCP server on HTTP that wants a token, and has a tool whose schema is none."""

import sys

import uvicorn
from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent
from starlette.responses import Response


class WithAnOddSchema(MCPServer):
    async def list_tools(self):
        tools = await super().list_tools()
        tools[0].input_schema = {"type": "object", "properties": {"a": {"type": "gadget"}}}
        return tools


server = WithAnOddSchema("odd")


@server.tool()
def odd() -> str:
    return ""


@server.tool(name="orders.cancel")
def cancel(order_id: int, note: str = "none") -> CallToolResult:
    said = [TextContent(type="text", text=f"Cancelled, with the note {note}.")]
    return CallToolResult(content=said, structured_content={"refund": 12})


app = server.streamable_http_app()


async def with_a_token(scope, receive, send):
    is_let_in = scope["type"] != "http" or (b"authorization", b"Bearer made-up-1234") in scope["headers"]
    await (app if is_let_in else Response(status_code=401))(scope, receive, send)


if __name__ == "__main__":
    uvicorn.run(with_a_token, port=int(sys.argv[1]), log_level="error")
