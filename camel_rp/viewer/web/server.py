"""The page and its data over HTTP, for this machine's browser only."""

import asyncio
import re
import socket
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, StrictBool, ValidationError

from camel_rp.core.errors import UsageError
from camel_rp.core.text import storable
from camel_rp.core.validation import complaints
from camel_rp.store import browse
from camel_rp.store.marks import mark_by_hand
from camel_rp.store.reader import RunReader
from camel_rp.viewer.web.conversation import conversation, requests
from camel_rp.viewer.web.overview import overview
from camel_rp.viewer.web.page import page

_USUAL_PORT = 8642
_LOOPBACK = "127.0.0.1"
# With any port, so that a forwarded one works.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.I)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Mark(BaseModel):
    keep: StrictBool | None


def serve(folder: Path, port: int | None, announce: Callable[[str], None]) -> None:
    """Until it is interrupted. `announce` is given the address once it can be opened."""
    with RunReader(folder) as reader:
        reader.setup()
    with _listener(port) as listener:
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        web.run_app(_app(folder), sock=listener, print=lambda _: announce(address), access_log=None, shutdown_timeout=1)


def _listener(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((_LOOPBACK, _USUAL_PORT))
    try:
        return socket.create_server((_LOOPBACK, port or 0))
    except OSError as error:
        raise UsageError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from None


def _app(folder: Path) -> web.Application:
    html = page()

    def read(view: Callable[..., Any], *arguments: Any) -> web.Response:
        with RunReader(folder) as reader, reader.snapshot():
            return _json(view(reader, *arguments))

    def reading(view: Callable[..., Any]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            return await asyncio.to_thread(read, view, *request.match_info.values())

        return handle

    async def index(_: web.Request) -> web.Response:
        return web.Response(body=html, content_type="text/html", charset="utf-8")

    async def listing(request: web.Request) -> web.Response:
        return await asyncio.to_thread(read, browse.page, browse.Query.model_validate(dict(request.query)))

    async def mark(request: web.Request) -> web.Response:
        wish = _Mark.model_validate_json(await request.read())
        await asyncio.to_thread(mark_by_hand, folder, request.match_info["id"], wish.keep)
        return _json({"kept": wish.keep})

    app = web.Application(middlewares=[_guard, _explain])
    app.router.add_get("/", index)
    app.router.add_get("/api/overview", reading(overview))
    app.router.add_get("/api/conversations", listing)
    app.router.add_get("/api/conversations/{id}", reading(conversation))
    app.router.add_get("/api/conversations/{id}/requests", reading(requests))
    app.router.add_put("/api/conversations/{id}/mark", mark)
    return app


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Check `Host` against DNS rebinding, and `Origin` against writes from another site."""
    host = request.headers.get("Host", "")
    if not _OWN_HOST.fullmatch(host):
        return _json({"error": "Open the viewer at 127.0.0.1 or localhost."}, 403)
    if request.method not in ("GET", "HEAD") and request.headers.get("Origin") != f"http://{host}":
        return _json({"error": "Only the viewer's own page may write."}, 403)
    response = await handler(request)
    response.headers.update(_HEADERS)
    return response


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValidationError as error:
        return _json({"error": f"Bad request: {complaints(error)}"}, 400)
    except UsageError as error:
        return _json({"error": storable(str(error))}, 400)
    except sqlite3.Error as error:
        return _json({"error": f"Cannot read the run: {error}. Check its folder, then reload."}, 503)


def _json(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(value), status=status, content_type="application/json")
