"""Giving a job the tools of its MCP servers. A run folder keeps their schemas, and never how to start a server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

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
    async with mcp_servers(job.settings["mcp"], job.secret_variables, say) as servers:
        listed = [tool for name, listing in servers.listings.items() for tool in tools_in(listing, name.capitalize())]
        yield replace(job, flow=job.flow.changed(tools=[*others, *sorted(listed, key=lambda tool: tool.name)])), servers
