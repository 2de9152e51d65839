"""A POST that is prepared once and sent many times, over the connections of an aiohttp session.

The session builds a request, a response and a task for every call, which is an eighth of a run's CPU time. Connecting,
TLS, pooling, writing the headers and parsing the answer are still aiohttp's.
"""

import asyncio
from collections.abc import Callable
from weakref import WeakSet

import aiohttp
from aiohttp.http import HttpProcessingError
from aiohttp.http_writer import _serialize_headers
from yarl import URL

from camel_rp.backends.wire import Answer, decode

LONGEST_HEADER = 2**16


class PreparedPost:
    """It knows no proxy, and follows no redirect."""

    def __init__(self, session: aiohttp.ClientSession, url: str, headers: dict[str, str]) -> None:
        assert session.connector
        self._connector, self._timeout, self._loop = session.connector, session.timeout, asyncio.get_running_loop()
        try:
            self._request = aiohttp.ClientRequest("POST", URL(url), headers=headers, loop=self._loop, session=session)
        except ValueError as error:
            raise aiohttp.InvalidURL(url) from error
        line = f"POST {self._request.url.raw_path_qs} HTTP/1.1"
        self._request.headers.popall("Content-Length", None)
        self._head = _serialize_headers(line, self._request.headers).removesuffix(b"\r\n")
        self._with_a_parser = WeakSet[object]()
        self._to_write: list[tuple[asyncio.Transport, bytes]] = []

    async def send(self, body: bytes, on_answer: Callable[[], None]) -> Answer:
        """Raises what the session would. `on_answer` is called once the server has begun to answer."""
        try:
            connection = await self._connector.connect(self._request, [], self._timeout)
        except TimeoutError as error:
            raise aiohttp.ConnectionTimeoutError from error
        try:
            protocol, transport = connection.protocol, connection.transport
            if protocol is None or transport is None:
                raise aiohttp.ServerDisconnectedError
            if protocol not in self._with_a_parser:
                protocol.set_response_params(read_until_eof=True, max_field_size=LONGEST_HEADER)
                self._with_a_parser.add(protocol)
            data = b"%bContent-Length: %d\r\n\r\n%b" % (self._head, len(body), body)
            # The requests of one round of the loop go out together, so that system calls do not evict the code that
            # builds them. Nothing waits for the write to end: a server may refuse a long body without reading it.
            if not self._to_write:
                self._loop.call_soon(self._write)
            self._to_write.append((transport, data))
            message, payload = await protocol.read()
            while message.code < 200:
                message, payload = await protocol.read()
            on_answer()
            data = payload.read_nowait() if payload.is_eof() else await payload.read()
            answer = Answer(message.code, message.headers, decode(data))
            if not (connection.closed or transport.get_write_buffer_size()):
                connection.release()
            return answer
        except (HttpProcessingError, OSError) as error:
            raise aiohttp.ClientError from error
        finally:
            connection.close()  # It does nothing to one that was released.

    def _write(self) -> None:
        due, self._to_write = self._to_write, []
        for transport, data in due:
            if not transport.is_closing():
                transport.write(data)
