"""The connections of one process, and one attempt at a request over them."""

from collections.abc import Callable
from functools import partial

from camel_rp.backends.embedded import Embedded
from camel_rp.backends.endpoint import Endpoint
from camel_rp.backends.prices import Price
from camel_rp.core.backend import Reply, Request, TextListener

OnLimits = Callable[[str, str, float | None, float | None], None]
"""Takes the base URL, the model, and the requests and tokens a minute that its headers state."""


class Senders:
    def __init__(self, on_limits: OnLimits, say: Callable[[str], None]) -> None:
        self._on_limits, self._say = on_limits, say
        self._embedded = Embedded(say)
        self._endpoints: dict[tuple[str, str], Endpoint] = {}

    async def send(self, request: Request, listener: TextListener | None, url: str, price: Price | None) -> Reply:
        if request.model.is_local:
            return await self._embedded.complete(request, listener)
        return await self.endpoint(url, request.model.api_key_env).complete(request, listener, price)

    def endpoint(self, url: str, api_key_env: str) -> Endpoint:
        """Raises if the address or the key is unusable."""
        if (url, api_key_env) not in self._endpoints:
            self._endpoints[url, api_key_env] = Endpoint(url, api_key_env, partial(self._on_limits, url), self._say)
        return self._endpoints[url, api_key_env]

    async def aclose(self) -> None:
        await self._embedded.close()
        for endpoint in self._endpoints.values():
            await endpoint.close()
