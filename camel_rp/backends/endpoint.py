"""An OpenAI-compatible endpoint. A call is one attempt: retries and pacing are built around it."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from camel_rp.backends.address import Address
from camel_rp.backends.dialect import Dialect
from camel_rp.backends.failures import Failure, header_number
from camel_rp.backends.faults import TimedOut, Transient
from camel_rp.backends.replies import read_reply
from camel_rp.backends.wire import Answer, as_object, text_of
from camel_rp.core.agent import Model
from camel_rp.core.backend import Json, Reply, Request, TextListener
from camel_rp.core.errors import CallFailed, UsageError

if TYPE_CHECKING:
    from camel_rp.backends.transport import Transport

_LISTING_SECONDS = 10


class Endpoint:
    def __init__(
        self, base_url: str, api_key_env: str, on_limits: Callable[[str, float | None, float | None], None]
    ) -> None:
        self._address = Address(base_url, api_key_env)
        self.address = str(self._address)
        self._on_limits = on_limits
        self._dialects = defaultdict[str, Dialect](lambda: Dialect(is_openai=self._address.is_openai))
        self._transport: Transport | None = None

    async def complete(self, request: Request, listener: TextListener | None = None) -> Reply:
        dialect = self._dialects[request.model.model]
        body = dialect.body(request, stream=listener is not None)
        while True:
            answer = await self._send(request.model, body, listener)
            if reply := read_reply(answer, request):
                if listener and reply.text and not answer.streamed:
                    listener(reply.text)
                return reply
            failure = Failure(answer, self._address)
            if reply := failure.refusal():
                return reply
            dialect.learn(failure, body)
            sent, body = body, dialect.body(request, stream=listener is not None)
            if body.keys() == sent.keys() or not failure.is_bad_request:
                raise await self._explain(failure, request.model.model, dialect.settings(request))

    async def model_names(self) -> list[str]:
        """The models on offer, or none if the endpoint does not list them."""
        transport = self._connect()
        try:
            async with asyncio.timeout(_LISTING_SECONDS):
                answer = await transport.send("models")
        except (Transient, TimeoutError):
            return []
        if answer.status >= 300 and (failure := Failure(answer, self._address)).is_wrong_key:
            raise failure.error()
        models = as_object(answer.body).get("data", answer.body)
        names = (text_of(as_object(model).get("id")) for model in models) if isinstance(models, list) else ()
        return sorted({self._address.quote(name) for name in names if name})

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            await transport.close()

    def _connect(self) -> "Transport":
        if self._transport is None:
            from camel_rp.backends.transport import Transport

            self._transport = Transport(self._address)
        return self._transport

    async def _send(self, model: Model, body: Json, listener: TextListener | None) -> Answer:
        transport = self._connect()
        try:
            async with asyncio.timeout(model.timeout):
                if listener:
                    answer = await transport.stream("chat/completions", body, listener)
                else:
                    answer = await transport.send("chat/completions", body)
        except TimeoutError:
            raise TimedOut(f"{self.address} gave no reply in {model.timeout:g} s", maybe_billed=True) from None
        rpm = header_number(answer.headers, "x-ratelimit-limit-requests")
        tpm = header_number(answer.headers, "x-ratelimit-limit-tokens")
        if rpm or tpm:
            self._on_limits(model.model, rpm, tpm)
        return answer

    async def _explain(self, failure: Failure, model: str, settings: Json) -> Exception:
        if failure.is_not_found:
            return UsageError(f"{self.address} {await self._what_is_missing(model, failure.said)}")
        error = failure.error()
        if isinstance(error, CallFailed) and (field := next(filter(failure.blames, settings), None)):
            return UsageError(
                f"{self.address} does not accept {field} as set for {model!r} ({failure.said}). "
                "Change that setting or leave it out."
            )
        return error

    async def _what_is_missing(self, model: str, said: str) -> str:
        try:
            names = await self.model_names()
        except UsageError:  # A key may be allowed to chat but not to list.
            names = []
        if not names:
            return f"did not find {model!r} ({said}). Check --model, and --base-url, which usually ends in /v1."
        offer = ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")
        return f"does not serve chats with {model!r} ({said}). Give --model one that it offers: {offer}."
