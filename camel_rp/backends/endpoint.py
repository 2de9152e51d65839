"""An endpoint, through one API. A call is one attempt: retries and pacing are built around it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from camel_rp.backends.address import Address
from camel_rp.backends.apis import APIS
from camel_rp.backends.apis.base import caps_in
from camel_rp.backends.capacity import Deadlines
from camel_rp.backends.dialect import Dialect
from camel_rp.backends.failures import Failure, TimedOut, Transient, header_number
from camel_rp.backends.prices import Price
from camel_rp.backends.replies import cost_of, read_reply, refused_reply
from camel_rp.backends.vectors import read_vectors
from camel_rp.backends.wire import Answer, as_object, text_of
from camel_rp.core.agent import Model
from camel_rp.core.backend import CONTEXT_LIMIT, Json, Reply, Request, TextListener
from camel_rp.core.errors import Paused, Refused, UsageError
from camel_rp.core.settings.credentials import secrets_in
from camel_rp.core.start_up import starting_up

if TYPE_CHECKING:
    from camel_rp.backends.transport import Transport

_LISTING_SECONDS = 10
_SHORTEST_INPUT, _SHORTENING = 64, 0.75
"""Of a text to embed that is refused: in bytes, and the share of it that is tried next."""


class Endpoint:
    def __init__(
        self,
        base_url: str,
        api_key_env: str,
        on_limits: Callable[[str, float | None, float | None], None],
        say: Callable[[str], None] = lambda _: None,
        *,
        is_general: bool = True,
        api: str | None = None,
    ) -> None:
        self._address = Address(base_url, api_key_env, is_general=is_general)
        self.address, self.is_groq = str(self._address), self._address.is_groq
        self._on_limits, self._say = on_limits, say
        self.api = APIS[api or self._address.usual_api]
        self.api.check()
        self._dialects: dict[str, Dialect] = {}
        self._longest_input: dict[str, int] = {}
        self._deadlines = Deadlines()
        self._transport: Transport | None = None
        self._url = self._address.url(self.api.route)

    async def complete(
        self, request: Request, listener: TextListener | None = None, price: Price | None = None
    ) -> Reply:
        if request.embeds:
            return await self._embed(request, price)
        outcome: Reply | Json = self._dialect(request).body(request, stream=listener is not None)
        while isinstance(outcome, dict):
            url, body = self._url, self.api.write(outcome)
            answer = await self._post(url, request.model, body, listener)
            if 300 <= answer.status < 400:
                answer = await self._follow(url, answer, request.model, body, listener)
            outcome = await self._read(request, outcome, self.api.read(answer, outcome), price)
        if listener and outcome.text and not answer.streamed:
            listener(outcome.text)
        return outcome

    def batched_body(self, request: Request, form: Json | None) -> tuple[Json, Json]:
        """The request's body for a batch file, and the `Dialect.form_of` that it was written in."""
        dialect = self._dialect(request)
        if form:
            dialect.recall(form)
        body = dialect.body(request, stream=False, room=(form or {}).get("room") or inf)
        if request.model.flex:
            del body["service_tier"]
        return self.api.write(body), dialect.form_of(body)

    async def read_batched(self, request: Request, form: Json, answer: Answer, price: Price | None) -> Reply | Json:
        """The reply, or else the form in which to ask again."""
        api = APIS[form.get("api", "chat")]  # A batch is read in the API that it was sent in.
        dialect, then = self._dialect(request), Dialect(self._address, api, request.model.model, lambda _: None)
        for each in (dialect, then):
            each.recall(form)
        sent = then.body(request, stream=False, room=form["room"] or inf)
        if api is not self.api and answer.status >= 300:
            return dialect.form_of(sent)
        outcome = await self._read(request, sent, api.read(answer, sent), price)
        return outcome if isinstance(outcome, Reply) else dialect.form_of(outcome)

    def connection(self) -> tuple[Address, "Transport"]:
        return self._address, self._connect()

    async def _read(self, request: Request, sent: Json, answer: Answer, price: Price | None) -> Reply | Json:
        """The reply or, if the server refused a field that has another form, the body to send instead."""
        if not (reply := read_reply(answer, request)):
            dialect, failure = self._dialect(request), Failure(answer, self._address, request.model.extra_body)
            room = dialect.lower_cap(failure, sent) if failure.finish == CONTEXT_LIMIT else 0
            if room or not failure.finish:
                return await self._reworded(request, sent, failure, room)
            reply = refused_reply(failure.finish, answer, request, price)
        reply.cost = cost_of(reply, answer, price)
        reply.text = self._address.hide_secrets(reply.text, request.model.extra_body)
        return reply

    async def _reworded(self, request: Request, sent: Json, failure: Failure, room: int) -> Json:
        dialect = self._dialect(request)
        if not room:
            dialect.learn(failure, request, sent)
        body = dialect.body(request, stream="stream" in sent, room=room or min(caps_in(sent).values(), default=inf))
        if body == sent or not (failure.is_bad_request or failure.finish or failure.refuses_system_role):
            raise await self._explain(failure, request)
        return body

    async def _embed(self, request: Request, price: Price | None) -> Reply:
        """A single text that is refused is tried shorter. The length that worked then holds for all."""
        model, url = request.model, self._address.url("embeddings")
        longest = self._longest_input.get(model.model)
        while True:
            texts = [message["content"].encode()[:longest].decode(errors="ignore") for message in request.messages]
            answer = await self._post(url, model, model.extra_body | {"model": model.model, "input": texts}, None)
            if answer.status < 300 and (reply := read_vectors(answer, request)):
                if longest:
                    self._longest_input[model.model] = min(longest, self._longest_input.get(model.model, longest))
                reply.cost = cost_of(reply, answer, price)
                return reply
            failure = Failure(answer, self._address, model.extra_body)
            error = self._explain_embeddings(failure, answer, model)
            longest = int(len(texts[0].encode()) * _SHORTENING)
            if len(texts) > 1 or longest < _SHORTEST_INPUT or not (isinstance(error, Refused) and failure.may_be_size):
                raise error

    def _explain_embeddings(self, failure: Failure, answer: Answer, model: Model) -> Exception:
        if (
            failure.is_not_found
            or answer.status in (405, 501)
            or (answer.status < 400 and "error" not in as_object(answer.body))
        ):
            return UsageError(
                f"{self.address} gives no embeddings with {model.model!r} ({failure.said}). Check --embedding-model,"
                " or give it an endpoint of its own under [roles.embedder]."
            )
        if isinstance(error := failure.error(), Refused) or failure.is_too_large:
            return failure.refusal("Change --embedding-model, or its settings under [roles.embedder].")
        return error

    async def model_names(self) -> list[str]:
        """The models on offer, or none if the endpoint does not list them."""
        transport = self._connect()
        try:
            async with asyncio.timeout(_LISTING_SECONDS):
                answer = await transport.send(self._address.url("models"))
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

    def _dialect(self, request: Request) -> Dialect:
        if not (dialect := self._dialects.get(model := request.model.model)):
            dialect = self._dialects[model] = Dialect(self._address, self.api, model, self._say)
        return dialect

    def _connect(self) -> "Transport":
        if self._transport is None:
            with starting_up():
                from camel_rp.backends.transport import Transport

                self._transport = Transport(self._address, self.api)
        return self._transport

    async def _follow(
        self, url: str, answer: Answer, model: Model, body: Json, listener: TextListener | None
    ) -> Answer:
        target, base = self._redirection(url, answer)
        advice = f"{self.address} redirects to {base} (HTTP {answer.status}). Use --base-url {base}"
        # Other redirects would turn the POST into a GET, and a key must not go to a host that the user did not name.
        has_secrets = self._address.is_sent_secrets or any(secrets_in(model.extra_body))
        is_safe = urlsplit(target)[:2] == urlsplit(url)[:2] or not has_secrets
        if answer.status in (307, 308) and is_safe:
            with suppress(UsageError):
                answer = await self._post(target, model, body, listener)
                if answer.status < 300 and self._url != target:
                    self._url = target
                    self._say(advice)
                if not (300 <= answer.status < 400 or answer.status in (401, 404, 405)):
                    return answer
        raise UsageError(advice)

    def _redirection(self, url: str, answer: Answer) -> tuple[str, str]:
        """Where it leads, and the base URL of that, fit to be shown."""
        with suppress(ValueError):
            target = urlsplit(urljoin(url, location := answer.headers.get("location", "")))
            if location and target.scheme in ("http", "https") and target.hostname:
                path = target.path.rstrip("/").removesuffix(f"/{self.api.route}")
                base = f"{target.scheme}://{target.netloc.rpartition('@')[2]}{path}"
                return target.geturl(), self._address.quote(base)
        raise UsageError(f"{self.address} redirects to no usable address (HTTP {answer.status}). Check --base-url.")

    async def _post(self, url: str, model: Model, body: Json, listener: TextListener | None) -> Answer:
        transport = self._connect()
        sending = transport.stream(url, body, listener) if listener else transport.send(url, body)
        try:
            answer = await self._deadlines.within(model.timeout, sending)
        except TimeoutError:
            raise TimedOut(f"{self.address} gave no reply in {model.timeout:g} s", maybe_billed=True) from None
        rpm = header_number(answer.headers, self.api.rpm_header)
        tpm = header_number(answer.headers, "x-ratelimit-limit-tokens")
        if rpm or tpm:
            self._on_limits(model.model, rpm, tpm)
        return answer

    async def _explain(self, failure: Failure, request: Request) -> Exception:
        error, model, said = failure.error(), request.model.model, failure.said
        if self.api.name == "chat" and failure.points_to_responses:
            return UsageError(f"{self.address} wants another API for {model!r} ({said}). Give --api responses.")
        if failure.is_not_found and not isinstance(error, Paused):
            return UsageError(f"{self.address} {await self._what_is_missing(model, said)}")
        if isinstance(error, Refused) and (setting := self._dialect(request).blamed_setting(failure, request)):
            or_else = "" if self.api.name == "chat" else ", or try --api chat"
            return UsageError(
                f"{self.address} does not accept {setting} as set for {model!r} ({said}). "
                f"Change that setting or leave it out{or_else}."
            )
        return error

    async def _what_is_missing(self, model: str, said: str) -> str:
        try:
            names = await self.model_names()
        except UsageError:  # A key may be allowed to chat but not to list.
            names = []
        if model in names and self.api.name != "chat":
            return f"does not serve {model!r} through the {self.api.name} API ({said}). Choose another with --api."
        if not names:
            return f"did not find {model!r} ({said}). Check --model, --api, and --base-url, which usually ends in /v1."
        offer = ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")
        return f"does not serve chats with {model!r} ({said}). Give --model one that it offers: {offer}."
