"""A POST that is prepared once and sent many times, over the connections of an aiohttp session.

The session builds a request, a response and a task for every call, which is an eighth of a run's CPU time. Connecting,
TLS, pooling, and writing and parsing HTTP are still aiohttp's.
"""

import asyncio

import aiohttp
from aiohttp.http import HttpProcessingError, StreamWriter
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
        self._line = f"POST {self._request.url.raw_path_qs} HTTP/1.1"

    async def send(self, body: bytes) -> Answer:
        """Raises what the session would."""
        try:
            connection = await self._connector.connect(self._request, [], self._timeout)
        except TimeoutError as error:
            raise aiohttp.ConnectionTimeoutError from error
        try:
            protocol, transport = connection.protocol, connection.transport
            if protocol is None or transport is None:
                raise aiohttp.ServerDisconnectedError
            protocol.set_response_params(read_until_eof=True, max_field_size=LONGEST_HEADER)
            writer, headers = StreamWriter(protocol, self._loop), self._request.headers
            headers["Content-Length"] = str(len(body))
            await writer.write_headers(self._line, headers)
            await writer.write(body, drain=False)  # A server may refuse a long body without reading it.
            message, payload = await protocol.read()
            while message.code < 200:
                message, payload = await protocol.read()
            answer = Answer(message.code, message.headers, decode(await payload.read()))
            if not (connection.closed or transport.get_write_buffer_size()):
                connection.release()
            return answer
        except (HttpProcessingError, OSError) as error:
            raise aiohttp.ClientError from error
        finally:
            connection.close()  # It does nothing to one that was released.
