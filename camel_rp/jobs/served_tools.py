"""Giving a job the tools of its MCP servers. A run folder keeps their schemas, and never how to start a server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.tool_use.schemas import SchemaTool, ToolServers
from camel_rp.jobs.job import Job
from camel_rp.sources.tool_schemas import tools_in
from camel_rp.text.terminal import say
from camel_rp.tools.mcp_servers import mcp_servers


@asynccontextmanager
async def with_served_tools(job: Job) -> AsyncIterator[tuple[Job, ToolServers | None]]:
    given = job.flow.options.get("tools", ())
    others = [tool for tool in given if not (isinstance(tool, SchemaTool) and tool.is_served)]
    if not job.settings["mcp"]:
        if len(others) < len(given):
            raise UsageError("This conversation used an MCP server, which a run folder never starts. Give --mcp again.")
        yield job, None
        return
    if "tools" not in job.flow.options:
        raise UsageError(f"--mcp gives tools to the assistant of a role play, which the {job.flow.name} flow is not.")
    async with mcp_servers(job.settings["mcp"], job.settings["mcp_key_env"], job.secret_variables, say) as servers:
        listed = [tool for name, listing in servers.listings.items() for tool in _usable(listing, name)]
        yield replace(job, flow=job.flow.changed(tools=[*others, *sorted(listed, key=lambda tool: tool.name)])), servers


def _usable(listing: list[Json], server: str) -> list[SchemaTool]:
    """The user cannot mend a server's schema, so a tool with a bad one is left out."""
    tools = []
    for entry in listing:
        try:
            tools += tools_in(entry, server)
        except UsageError as error:
            say(f"Left out a tool of {str(error).replace(', tool 1 ', ' ', 1)}")
    if not tools:
        raise UsageError(f"No tool of {server} has a schema that can be used. Mend the server.")
    return tools
