"""An OpenAI-compatible endpoint. A call is one attempt: retries and pacing are built around it."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from math import inf
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

from camel_rp.backends.address import Address
from camel_rp.backends.capacity import Deadlines
from camel_rp.backends.failures import Failure, TimedOut, Transient, header_number
from camel_rp.backends.prices import Price
from camel_rp.backends.replies import cost_of, read_reply, refused_reply
from camel_rp.backends.vectors import read_vectors
from camel_rp.backends.wire import Answer, as_object, decode, encode, text_of
from camel_rp.core.agent import Model
from camel_rp.core.backend import CONTEXT_LIMIT, Json, Reply, Request, TextListener
from camel_rp.core.errors import CallFailed, Paused, UsageError
from camel_rp.core.settings.credentials import secrets_in
from camel_rp.core.start_up import starting_up

if TYPE_CHECKING:
    from camel_rp.backends.transport import Transport

_LISTING_SECONDS = 10
_CHAT = "chat/completions"


class Endpoint:
    def __init__(
        self,
        base_url: str,
        api_key_env: str,
        on_limits: Callable[[str, float | None, float | None], None],
        say: Callable[[str], None] = lambda _: None,
        *,
        is_general: bool = True,
    ) -> None:
        self._address = Address(base_url, api_key_env, is_general=is_general)
        self.address, self.is_groq = str(self._address), self._address.is_groq
        self._on_limits, self._say = on_limits, say
        self._dialects = defaultdict[str, Dialect](lambda: Dialect(is_openai=self._address.is_openai))
        self._deadlines = Deadlines()
        self._transport: Transport | None = None
        self._chat_url = self._address.url(_CHAT)

    async def complete(
        self, request: Request, listener: TextListener | None = None, price: Price | None = None
    ) -> Reply:
        if request.embeds:
            return await self._embed(request, price)
        stream = listener is not None
        outcome: Reply | Json = self._dialects[request.model.model].body(request, stream=stream)
        while isinstance(outcome, dict):
            url = self._chat_url
            answer = await self._post(url, request.model, outcome, listener)
            if 300 <= answer.status < 400:
                answer = await self._follow(url, answer, request.model, outcome, listener)
            outcome = await self._read(request, outcome, answer, price)
        if listener and outcome.text and not answer.streamed:
            listener(outcome.text)
        return outcome

    def batched_body(self, request: Request, form: Json | None) -> tuple[Json, Json]:
        """The request's body for a batch file, and the `Dialect.form_of` that it was written in."""
        dialect = self._dialects[request.model.model]
        if form:
            dialect.recall(form)
        body = dialect.body(request, stream=False, room=(form or {}).get("room") or inf)
        if request.model.flex:
            del body["service_tier"]
        return body, dialect.form_of(body)

    async def read_batched(self, request: Request, form: Json, answer: Answer, price: Price | None) -> Reply | Json:
        """The reply, or else the form in which to ask again."""
        dialect, then = self._dialects[request.model.model], Dialect(is_openai=self._address.is_openai)
        for each in (dialect, then):
            each.recall(form)
        outcome = await self._read(request, then.body(request, stream=False, room=form["room"] or inf), answer, price)
        return outcome if isinstance(outcome, Reply) else dialect.form_of(outcome)

    def connection(self) -> tuple[Address, "Transport"]:
        return self._address, self._connect()

    async def _read(self, request: Request, sent: Json, answer: Answer, price: Price | None) -> Reply | Json:
        """The reply or, if the server refused a field that has another form, the body to send instead."""
        if not (reply := read_reply(answer, request)):
            dialect, failure = (
                self._dialects[request.model.model],
                Failure(answer, self._address, request.model.extra_body),
            )
            room = dialect.lower_cap(failure, sent) if failure.finish == CONTEXT_LIMIT else 0
            if room or not failure.finish:
                return await self._reworded(request, sent, failure, room)
            reply = refused_reply(failure.finish, answer, request, price)
        reply.cost = cost_of(reply, answer, price)
        reply.text = self._address.hide_secrets(reply.text, request.model.extra_body)
        return reply

    async def _reworded(self, request: Request, sent: Json, failure: Failure, room: int) -> Json:
        dialect = self._dialects[request.model.model]
        if not room:
            dialect.learn(failure, sent)
        body = dialect.body(request, stream="stream" in sent, room=room or min(_caps(sent).values(), default=inf))
        if body == sent or not (failure.is_bad_request or failure.finish or failure.refuses_system_role):
            raise await self._explain(failure, request.model.model, dialect.settings(request))
        return body

    async def _embed(self, request: Request, price: Price | None) -> Reply:
        model = request.model
        body = model.extra_body | {"model": model.model, "input": [message["content"] for message in request.messages]}
        answer = await self._post(self._address.url("embeddings"), model, body, None)
        if answer.status < 300 and (reply := read_vectors(answer, request)):
            reply.cost = cost_of(reply, answer, price)
            return reply
        failure = Failure(answer, self._address, model.extra_body)
        if (
            failure.is_not_found
            or answer.status in (405, 501)
            or (answer.status < 400 and "error" not in as_object(answer.body))
        ):
            raise UsageError(
                f"{self.address} gives no embeddings with {model.model!r} ({failure.said}). Check --embedding-model,"
                " or give it an endpoint of its own under [roles.embedder]."
            )
        raise failure.error()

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

    def _connect(self) -> "Transport":
        if self._transport is None:
            with starting_up():
                from camel_rp.backends.transport import Transport

                self._transport = Transport(self._address)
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
                if answer.status < 300 and self._chat_url != target:
                    self._chat_url = target
                    self._say(advice)
                if not (300 <= answer.status < 400 or answer.status in (401, 404, 405)):
                    return answer
        raise UsageError(advice)

    def _redirection(self, url: str, answer: Answer) -> tuple[str, str]:
        """Where it leads, and the base URL of that, fit to be shown."""
        with suppress(ValueError):
            target = urlsplit(urljoin(url, location := answer.headers.get("location", "")))
            if location and target.scheme in ("http", "https") and target.hostname:
                path = target.path.rstrip("/").removesuffix(f"/{_CHAT}")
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
        rpm = header_number(answer.headers, "x-ratelimit-limit-requests")
        tpm = header_number(answer.headers, "x-ratelimit-limit-tokens")
        if rpm or tpm:
            self._on_limits(model.model, rpm, tpm)
        return answer

    async def _explain(self, failure: Failure, model: str, settings: Json) -> Exception:
        error = failure.error()
        if failure.is_not_found and not isinstance(error, Paused):
            return UsageError(f"{self.address} {await self._what_is_missing(model, failure.said)}")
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


_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_SCHEMA_WORDS = ("response_format", "response format", "json_schema", "schema", "structured outputs")
_SHORTEST_REPLY, _SHORTEST_GUESS = 16, 128
_FEWEST_BYTES_PER_TOKEN = 2.5


class Dialect:
    """Writes a request as one model at one endpoint accepts it. It learns from refusals: no trial call is made."""

    def __init__(self, *, is_openai: bool) -> None:
        self._first_cap = self._cap = "max_completion_tokens" if is_openai else "max_tokens"
        self._unknown: set[str] = set()
        """What the server has refused, such as `response_format` or the `system` role."""
        self._context: float = inf
        """Known once the server has refused a prompt and a cap that together exceed it."""
        self._longest_reply: float = inf

    def settings(self, request: Request) -> Json:
        """The fields that the user set."""
        model = request.model
        settings = dict(model.extra_body)
        for name, value in (
            ("temperature", model.temperature),
            ("top_p", model.top_p),
            ("seed", request.seed),
            (self._cap, model.max_tokens),
            ("service_tier", "flex" if model.flex else None),
        ):
            if value is not None:
                settings[name] = value
        return settings

    def body(self, request: Request, *, stream: bool, room: float = inf) -> Json:
        """`room` is the most that the context leaves for the reply."""
        messages = _without_system(request.messages) if "system" in self._unknown else request.messages
        body = self.settings(request) | {"model": request.model.model, "messages": messages}
        body.pop("stream", None)
        if request.tools:
            body["tools"] = request.tools
        if request.schema is not None and "response_format" not in self._unknown:
            schema = {"name": "reply", "strict": True, "schema": _strict_form(encode(request.schema))}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if stream:
            body["stream"] = True
            if "stream_options" not in self._unknown:
                body["stream_options"] = {"include_usage": True}
        # Fit the cap to what the context probably leaves. If that is little, a refusal will give the exact figure.
        if room == inf and self._context < inf and (likely := self._likely_room(body)) > self._context / 2:
            room = likely
        if (most := min(room, self._longest_reply)) < inf:
            body |= {name: min(cap, most) for name, cap in _caps(body).items()}
        return body

    def learn(self, failure: Failure, sent: Json) -> None:
        """Note what the server refused. No change is ever undone, so resending cannot loop."""
        if _caps(sent) and failure.longest_reply:
            self._longest_reply = min(self._longest_reply, failure.longest_reply)
        elif self._first_cap in sent and failure.lacks(self._first_cap):
            self._cap = _OTHER_CAP[self._first_cap]
        elif "stream_options" in sent and any(map(failure.blames, ("stream_options", "include_usage"))):
            self._unknown.add("stream_options")
        elif "response_format" in sent and any(map(failure.blames, _SCHEMA_WORDS)):
            self._unknown.add("response_format")
        elif sent["messages"][0]["role"] == "system" and failure.refuses_system_role:
            self._unknown.add("system")

    def form_of(self, body: Json) -> Json:
        """What has been learned, and this body's reply cap. It is stored, as a later start may collect the batch."""
        return {
            "unknown": sorted(self._unknown | {"cap"} if self._cap != self._first_cap else self._unknown),
            "longest_reply": 0 if self._longest_reply == inf else self._longest_reply,
            "room": min(_caps(body).values(), default=0),
        }

    def recall(self, form: Json) -> None:
        self._unknown.update(form["unknown"])
        self._longest_reply = min(self._longest_reply, form["longest_reply"] or inf)
        if "cap" in self._unknown:
            self._cap = _OTHER_CAP[self._first_cap]

    def lower_cap(self, overflow: Failure, sent: Json) -> int:
        """A cap under which the prompt may fit, or 0 if it never will."""
        cap = min(_caps(sent).values(), default=0)
        context, prompt = overflow.context_size, overflow.prompt_size
        if context and prompt:
            lower = context - prompt if _SHORTEST_REPLY <= context - prompt < cap else 0
        else:
            may_fit = len(encode(sent["messages"])) / 8 < context if context else overflow.mentions_cap
            lower = min(cap, context or cap) // 2 if may_fit and cap >= 2 * _SHORTEST_GUESS else 0
        if lower and context:
            self._context = context
            likely = self._likely_room(sent)
            return likely if not prompt and lower < likely < cap else lower
        return lower

    def _likely_room(self, body: Json) -> int:
        return int(self._context - len(encode((body["messages"], body.get("tools")))) / _FEWEST_BYTES_PER_TOKEN)


def _caps(body: Json) -> dict[str, int]:
    return {name: body[name] for name in _OTHER_CAP if isinstance(body.get(name), int)}


def _without_system(messages: list[Json]) -> list[Json]:
    """The system prompt opens the first user message instead."""
    if messages[0]["role"] != "system":
        return messages
    system, first, *rest = messages
    return [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]


@lru_cache(256)
def _strict_form(schema: bytes) -> Any:
    return _strict(decode(schema))


def _strict(schema: Any) -> Any:
    """Strict mode wants every property required, and no others allowed."""
    if isinstance(schema, list):
        return [_strict(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {name: value for name, value in schema.items() if name != "default"}
    for name in strict.keys() & {"items", "prefixItems", "anyOf", "oneOf", "allOf"}:
        strict[name] = _strict(strict[name])
    for name in strict.keys() & {"properties", "$defs"}:
        strict[name] = {field: _strict(value) for field, value in strict[name].items()}
    if "properties" in strict:
        strict |= {"required": list(strict["properties"]), "additionalProperties": False}
    return strict
