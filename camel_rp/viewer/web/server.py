"""The page and its data over HTTP, for this machine's browser only."""

import asyncio
import re
import socket
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, StrictBool, ValidationError

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.marks import BY_HAND
from camel_rp.core.settings.validation import complaints
from camel_rp.store import browse
from camel_rp.store.marks import mark_by_hand
from camel_rp.store.reader import RunReader
from camel_rp.text.strings import storable
from camel_rp.viewer.web import pilots, report
from camel_rp.viewer.web.conversation import conversation, requests
from camel_rp.viewer.web.overview import overview
from camel_rp.viewer.web.page import page
from camel_rp.viewer.web.peers import is_another_users
from camel_rp.viewer.web.verdicts import outcome

_USUAL_PORT = 8642
_LOOPBACK = "127.0.0.1"
# With any port, so that a forwarded one works.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.I)
_OWN_CONNECTIONS = web.AppKey[WeakSet[asyncio.Transport]]("own connections")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Mark(BaseModel):
    keep: StrictBool | None


def serve(folders: Sequence[Path], port: int | None, announce: Callable[[str], None]) -> None:
    """One run, or two side by side, until it is interrupted. `announce` is given the address once it can be opened."""
    for folder in folders:
        with RunReader(folder) as reader:
            reader.setup()
    with _listener(port) as listener:
        app, address = _app(folders), f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        web.run_app(app, sock=listener, print=lambda _: announce(address), access_log=None, shutdown_timeout=1)


def _listener(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((_LOOPBACK, _USUAL_PORT))
    try:
        return socket.create_server((_LOOPBACK, port or 0))
    except OSError as error:
        raise UsageError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from None


def _app(folders: Sequence[Path]) -> web.Application:
    app = web.Application(middlewares=[_guard, _explain])
    app[_OWN_CONNECTIONS] = WeakSet()
    if len(folders) == 1:
        _add_run(app.router, "", folders[0])
        return app
    for side, folder, name in zip("AB", folders, pilots.names_of(*folders), strict=True):
        _add_run(app.router, f"/{side.lower()}", folder, f"{side}: {name}")
    app.router.add_get("/", _showing(page(of_pilots=True)))
    app.router.add_get("/api/pilots", _reading(folders, pilots.both))
    app.router.add_get("/api/tasks", _reading(folders, pilots.tasks, takes_query=True))
    app.router.add_get("/api/tasks/{id}", _reading(folders, pilots.task))
    return app


def _add_run(router: web.UrlDispatcher, prefix: str, folder: Path, name: str = "") -> None:
    async def mark(request: web.Request) -> web.Response:
        wish = _Mark.model_validate_json(await request.read())
        before = await asyncio.to_thread(_replace_mark, folder, request.match_info["id"], wish.keep)
        return _json({"kept": wish.keep, "before": before})

    router.add_get(f"{prefix}/", _showing(page(is_a_side=bool(prefix))))
    router.add_get(f"{prefix}/api/overview", _reading([folder], partial(overview, name=name)))
    router.add_get(f"{prefix}/api/outcome", _reading([folder], outcome))
    router.add_get(f"{prefix}/api/conversations", _reading([folder], _page, takes_query=True))
    router.add_get(f"{prefix}/api/conversations/{{id}}", _reading([folder], conversation))
    router.add_get(f"{prefix}/api/conversations/{{id}}/requests", _reading([folder], requests))
    router.add_put(f"{prefix}/api/conversations/{{id}}/mark", mark)


def _page(reader: RunReader, query: report.Query) -> Json:
    return browse.page(reader, report.resolved(reader, query))


def _showing(html: bytes) -> Handler:
    async def handle(_: web.Request) -> web.Response:
        return web.Response(body=html, content_type="text/html", charset="utf-8")

    return handle


def _reading(folders: Sequence[Path], view: Callable[..., Any], *, takes_query: bool = False) -> Handler:
    """`view` gets a reader for each folder, and then the list's query or what the path names."""

    def read(*arguments: object) -> web.Response:
        with ExitStack() as stack:
            readers = [stack.enter_context(RunReader(folder)) for folder in folders]
            for reader in readers:
                stack.enter_context(reader.snapshot())
            return _json(view(*readers, *arguments))

    async def handle(request: web.Request) -> web.Response:
        if takes_query:
            return await asyncio.to_thread(read, report.Query.model_validate(dict(request.query)))
        return await asyncio.to_thread(read, *request.match_info.values())

    return handle


def _replace_mark(folder: Path, name: str, keep: bool | None) -> bool | None:
    """Returns the mark that it had, which is what taking this one back restores."""
    with RunReader(folder) as reader:
        before = next((not mark.rejects for mark in reader.marks(name) if mark.name == BY_HAND), None)
    mark_by_hand(folder, name, keep)
    return before


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Check `Host` against DNS rebinding, the user on a shared machine, and `Origin` against another site's writes."""
    host = request.headers.get("Host", "")
    if not _OWN_HOST.fullmatch(host):
        return _json({"error": "Open the viewer at 127.0.0.1 or localhost."}, 403)
    if not await _is_from_this_user(request):
        return _json({"error": "This viewer is another user's. Start your own with camel-rp view."}, 403)
    if request.method not in ("GET", "HEAD") and request.headers.get("Origin") != f"http://{host}":
        return _json({"error": "Only the viewer's own page may write."}, 403)
    response = await handler(request)
    response.headers.update(_HEADERS)
    return response


async def _is_from_this_user(request: web.Request) -> bool:
    """Looked up once for a connection, since the kernel takes some milliseconds to list its sockets."""
    connection, known = request.transport, request.app[_OWN_CONNECTIONS]
    if connection is not None and connection not in known:
        ends = connection.get_extra_info("peername"), connection.get_extra_info("sockname")
        if all(ends) and not await asyncio.to_thread(is_another_users, *ends):
            known.add(connection)
    return connection in known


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
