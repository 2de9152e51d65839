"""HTTP to an endpoint. Plain calls use aiohttp, which takes the least CPU time, and streams use the openai client."""

import errno
import os
import socket
import ssl
from collections.abc import Iterator
from functools import cache
from typing import IO

import aiohttp
import httpx2
import openai

from camel_rp.backends.address import Address
from camel_rp.backends.apis.base import Api
from camel_rp.backends.failures import Transient, Unreachable
from camel_rp.backends.wire import Answer, as_object, decode, encode, first_choice
from camel_rp.core.backend import Json, TextListener
from camel_rp.core.errors import UsageError
from camel_rp.text.strings import storable

_CONNECT_SECONDS = 20
_LONGEST_HEADER = 2**16
# vLLM's web server closes a connection after 5 idle seconds. We let go first, so no request meets a closing one.
_IDLE_SECONDS = 4
# A NAT gateway forgets a connection after a silent minute or more, and a model may think for longer than that.
_PROBE_SECONDS = 30
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), _PROBE_SECONDS)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL")  # The second is macOS's name for the first.
    if hasattr(socket, name)
]
_PASSING_ERRNOS = (errno.EMFILE, errno.ENFILE, errno.ECONNRESET, errno.EADDRNOTAVAIL)
_NOT_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    httpx2.ConnectError,
    httpx2.ProxyError,
)


class Transport:
    def __init__(self, address: Address, api: Api) -> None:
        self._address, self._api = address, api
        self._answered = False
        tls = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        self._client = openai.AsyncOpenAI(
            api_key="unused",
            base_url=str(address),
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(
                transport=httpx2.AsyncHTTPTransport(
                    verify=tls, proxy=address.proxy, limits=openai.DEFAULT_CONNECTION_LIMITS, socket_options=_KEEP_ALIVE
                ),
                trust_env=False,
                follow_redirects=False,
            ),
        )
        withheld = {name.lower() for name in address.withheld_headers}
        usual = self._client.default_headers
        self._headers = {
            **{name: openai.omit for name in usual if name.lower() in withheld},
            "Authorization": address.authorization or openai.omit,
            **{name: value for name, value in usual.items() if name.lower() not in withheld},
            **api.headers,
        }
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls, keepalive_timeout=_IDLE_SECONDS, socket_factory=_socket),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=address.proxy,
            max_field_size=_LONGEST_HEADER,
        )
        # The X-Stainless headers describe the openai client, so aiohttp does not send them.
        self._plain_headers = {
            name: value
            for name, value in self._headers.items()
            if isinstance(value, str) and not name.startswith("X-Stainless")
        }

    async def send(self, url: str, body: Json | None = None, method: str = "") -> Answer:
        usual, data = ("GET", None) if body is None else ("POST", encode(body))
        return await self._request(method or usual, url, data, self._plain_headers)

    async def upload(self, url: str, name: str, lines: IO[bytes]) -> Answer:
        """A file for the Batch API. aiohttp closes what it has sent, so it gets a second handle."""
        lines.seek(0)
        with os.fdopen(os.dup(lines.fileno()), "rb") as handle:
            handle.seek(0)
            form = aiohttp.FormData({"purpose": "batch"})
            form.add_field("file", handle, filename=name, content_type="application/jsonl")
            headers = {name: value for name, value in self._plain_headers.items() if name != "Content-Type"}
            return await self._request("POST", url, form, headers)

    async def download(self, url: str, into: IO[bytes]) -> Answer:
        into.seek(0)
        into.truncate()
        return await self._request("GET", url, None, self._plain_headers | {"Accept": "*/*"}, into)

    async def _request(
        self, method: str, url: str, data: object, headers: dict[str, str], into: IO[bytes] | None = None
    ) -> Answer:
        try:
            async with self._session.request(
                method, url, data=data, headers=headers, allow_redirects=False
            ) as response:
                self._answered = True
                if into and response.status == 200:
                    async for chunk in response.content.iter_any():
                        into.write(chunk)
                return Answer(response.status, response.headers, decode(await response.read()))
        except aiohttp.ClientError as error:
            raise self._fault(error) from None

    async def stream(self, url: str, body: Json, listener: TextListener) -> Answer:
        try:
            response = await self._open_stream(url, body)
            self._answered = True
            try:
                if response.is_success and "text/event-stream" in response.headers.get("content-type", ""):
                    gathered = await self._gather(response, listener)
                    return Answer(response.status_code, response.headers, gathered, streamed=True)
                whole = decode(await response.aread())
            finally:
                await response.aclose()
        except (openai.APIConnectionError, httpx2.HTTPError, ssl.SSLError) as error:
            raise self._fault(error) from None
        return Answer(response.status_code, response.headers, whole)

    async def close(self) -> None:
        await self._session.close()
        await self._client.close()

    async def _open_stream(self, url: str, body: Json) -> httpx2.Response:
        try:
            stream = await self._client.post(
                url,
                cast_to=object,
                content=encode(body),
                options={"headers": self._headers},
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )
        except openai.APIStatusError as error:
            return error.response
        assert isinstance(stream, openai.AsyncStream)
        return stream.response

    async def _gather(self, response: httpx2.Response, listener: TextListener) -> Json:
        # The client's own iterator hides [DONE], and with it whether the stream was cut.
        chunks = self._api.stream()
        async for event in httpx2.EventSource(response):
            if event.data.startswith("[DONE]"):
                return chunks.body()
            chunk = decode(event.data.encode())
            if chunk and not isinstance(chunk, dict) and event.event == "message":
                break
            chunk = as_object(chunk)
            if event.event == "error" or "error" in (chunk.get("object"), chunk.get("type")):
                return chunks.body() | {"error": chunk.get("error") or chunk or event.data}
            if error := chunk.get("error") or first_choice(chunk).get("error"):
                return chunks.body() | {"error": error}
            if text := chunks.add(chunk):
                listener(storable(text))
        if not chunks.finish:
            raise Transient(f"{self._address} cut its reply short", maybe_billed=True)
        return chunks.body()

    def _fault(self, error: Exception) -> Exception:
        causes = list(_causes(error))
        address = self._address
        place = f"{address} through the proxy" if address.proxy else str(address)
        detail = address.quote(str(causes[-1]) or type(causes[-1]).__name__)

        def came_from(*kinds: type[Exception]) -> bool:
            return any(isinstance(cause, kinds) for cause in causes)

        if came_from(ssl.SSLCertVerificationError):
            return UsageError(
                f"The certificate of {place} is not trusted ({detail}). "
                "Set SSL_CERT_FILE to the certificate of the authority that signed it."
            )
        if came_from(aiohttp.ConnectionTimeoutError, httpx2.ConnectTimeout):
            return Transient(f"{place} accepted no connection in {_CONNECT_SECONDS} s")
        if came_from(aiohttp.InvalidURL):
            return UsageError(f"{place} leads to no usable address. Check the base URL.")
        if not came_from(*_NOT_CONNECTED):
            return Transient(f"{place} dropped the connection ({detail})", maybe_billed=True)
        if self._answered or any(getattr(cause, "errno", 0) in _PASSING_ERRNOS for cause in causes):
            return Transient(f"Cannot connect to {place} ({detail})")
        remedy = "Check the proxy, or add the host to NO_PROXY" if address.proxy else "Check that the server is running"
        return Unreachable(f"Cannot connect to {place} ({detail}). {remedy}, and check --base-url.")


def _socket(address: aiohttp.AddrInfoType) -> socket.socket:
    made = socket.socket(*address[:3])
    for option in _KEEP_ALIVE:
        made.setsockopt(*option)
    return made


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while isinstance(error, Exception):
        yield error
        error = error.__cause__ or error.__context__


@cache
def _tls_context(*_certificate_settings: str | None) -> ssl.SSLContext:
    """Cached, since loading the certificate authorities takes a fifth of a second."""
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise UsageError(f"Cannot read the certificates ({error}). Set SSL_CERT_FILE to a PEM file.") from None
