"""Writing a request as one model at one endpoint accepts it. This is learned from refusals: no trial call is made."""

from collections.abc import Callable
from math import inf

from camel_rp.backends.address import Address
from camel_rp.backends.apis.base import Api, caps_in
from camel_rp.backends.apis.messages import CACHING
from camel_rp.backends.failures import Failure
from camel_rp.backends.reasoning import IN_WORDS, seals_in, with_usable_reasoning
from camel_rp.backends.schemas import without_bounds
from camel_rp.backends.wire import encode
from camel_rp.core.backend import Json, Request
from camel_rp.core.requests import digest

_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_SCHEMA_WORDS = ("response_format", "response format", "json_schema", "schema", "structured outputs")
_SCHEMA_FIELDS = ("text.format", "output_config.format")
_DISPENSABLE = {
    "stream_options": ("stream_options", "include_usage"),
    "cache_control": ("cache_control",),
    "include": ("reasoning.encrypted_content", "encrypted content"),
}
"""Fields that a request can do without, and the words in which servers refuse them."""
_OTHER_NAMES = {"reasoning_effort": ("effort", "thinking")} | dict.fromkeys(_OTHER_CAP, ("max_output_tokens",))
_REASONING_EVERYWHERE = "no reasoning_content"
_SHORTEST_REPLY, _SHORTEST_GUESS = 16, 128
_FEWEST_BYTES_PER_TOKEN = 2.5


class Dialect:
    """Its bodies are in the words of the chat API. `Api.write` then puts them into those of another."""

    def __init__(self, address: Address, api: Api, model: str, say: Callable[[str], None]) -> None:
        self.api, self._say, self._whose = api, say, f"{model!r} at {address}"
        self._first_cap = self._cap = "max_completion_tokens" if address.is_openai else "max_tokens"
        self._usual = dict(api.usual)
        if address.is_openai and not address.is_azure:
            self._usual["store"] = False  # Left out, the OpenAI project's settings decide whether it is stored.
        if address.is_openrouter and "anthropic/" in model:
            self._usual |= CACHING
        self._unknown: set[str] = set()
        """What the server has refused, such as a field, the `system` role or one schema."""
        self._context: float = inf
        """Known once the server has refused a prompt and a cap that together exceed it."""
        self._longest_reply: float = inf
        self._has_told_of_a_schema = False

    def body(self, request: Request, *, stream: bool, room: float = inf) -> Json:
        """`room` is the most that the context leaves for the reply."""
        body = self._settings(request)
        if self._usual:
            body = {name: value for name, value in self._usual.items() if name not in self._unknown} | body
        if self.api.usual_cap and not caps_in(body):
            body[self._cap] = self.api.usual_cap
        body["model"], body["messages"] = request.model.model, self._messages(request)
        body.pop("stream", None)
        if request.tools:
            body["tools"] = request.tools
        if request.schema is not None and (schema := self._schema(request.schema)):
            named = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        if stream:
            body["stream"] = True
            if "stream_options" not in self._unknown:
                body["stream_options"] = {"include_usage": True}
        # Fit the cap to what the context probably leaves. If that is little, a refusal will give the exact figure.
        if room == inf and self._context < inf and (likely := self._likely_room(body)) > self._context / 2:
            room = likely
        if (most := min(room, self._longest_reply)) < inf:
            body |= {name: min(cap, most) for name, cap in caps_in(body).items()}
        return body

    def learn(self, failure: Failure, request: Request, sent: Json) -> None:
        """Note what the server refused. No change is ever undone, so resending cannot loop."""
        messages = sent["messages"]
        refused = [name for name, words in _DISPENSABLE.items() if name in sent and any(map(failure.blames, words))]
        refused += [name for name in IN_WORDS if failure.lacks(name) and any(name in each for each in messages)]
        if caps_in(sent) and failure.longest_reply:
            self._longest_reply = min(self._longest_reply, failure.longest_reply)
        elif self._first_cap in sent and failure.lacks(self._first_cap):
            self._cap = _OTHER_CAP[self._first_cap]
        elif failure.refuses_a_seal and (seals := seals_in(messages)):
            self._unknown |= seals
        elif refused:
            self._unknown.update(refused)
        elif request.tools and failure.blames("reasoning_content"):
            self._unknown.add(_REASONING_EVERYWHERE)
        elif request.schema and "response_format" in sent and any(map(failure.blames, _SCHEMA_WORDS + _SCHEMA_FIELDS)):
            form = sent["response_format"].get("json_schema", {}).get("schema", {})
            if without_bounds(form) != form:
                self._unknown.add(f"bounds {digest(request.schema)}")
            else:
                self._unknown.add(f"schema {digest(request.schema)}")
                self._tell_of_a_schema(failure.said)
        elif messages[0]["role"] == "system" and failure.refuses_system_role:
            self._unknown.add("system")

    def blamed_setting(self, failure: Failure, request: Request) -> str:
        """The one of the user's settings that the server names, if any."""
        settings = self._settings(request)
        by_another_name = (name for name in settings if any(map(failure.blames, _OTHER_NAMES.get(name, ()))))
        return next(filter(failure.blames, settings), "") or next(by_another_name, "")

    def form_of(self, body: Json) -> Json:
        """What has been learned, and this body's reply cap. It is stored, as a later start may collect the batch."""
        return {
            "api": self.api.name,
            "unknown": sorted(self._unknown | {"cap"} if self._cap != self._first_cap else self._unknown),
            "longest_reply": 0 if self._longest_reply == inf else self._longest_reply,
            "room": min(caps_in(body).values(), default=0),
        }

    def recall(self, form: Json) -> None:
        self._unknown.update(form["unknown"])
        self._longest_reply = min(self._longest_reply, form["longest_reply"] or inf)
        if "cap" in self._unknown:
            self._cap = _OTHER_CAP[self._first_cap]

    def lower_cap(self, overflow: Failure, sent: Json) -> int:
        """A cap under which the prompt may fit, or 0 if it never will."""
        cap = min(caps_in(sent).values(), default=0)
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

    def _settings(self, request: Request) -> Json:
        """The fields that the user set."""
        model = request.model
        settings = dict(model.extra_body)
        for name, value in (
            ("temperature", model.temperature),
            ("top_p", model.top_p),
            ("seed", request.seed),
            (self._cap, model.max_tokens),
            ("reasoning_effort", model.reasoning_effort),
        ):
            if value is not None:
                settings[name] = value
        if model.flex:
            settings["service_tier"] = "flex"
        return settings

    def _messages(self, request: Request) -> list[Json]:
        messages = request.messages
        if max(map(len, messages)) > 2:  # Some message has more than a role and words.
            messages = with_usable_reasoning(request, self.api.name, self._unknown)
        if request.tools and _REASONING_EVERYWHERE in self._unknown and "reasoning_content" not in self._unknown:
            messages = list(map(_with_some_reasoning, messages))
        return _without_system(messages) if "system" in self._unknown else messages

    def _schema(self, schema: Json) -> Json | None:
        if not (form := self.api.schema(encode(schema))):
            self._tell_of_a_schema("it has a field of any shape")
        elif self._unknown:
            name = digest(schema)
            if not self._unknown.isdisjoint((f"schema {name}", "response_format")):
                return None
            if f"bounds {name}" in self._unknown:
                return without_bounds(form)
        return form

    def _tell_of_a_schema(self, reason: str) -> None:
        if not self._has_told_of_a_schema:
            self._has_told_of_a_schema = True
            self._say(
                f"{self._whose} cannot be held to a schema ({reason}). Such a reply is asked for in the prompt alone,"
                " and checked as usual."
            )


def _with_some_reasoning(message: Json) -> Json:
    """Add blank `reasoning_content`, which DeepSeek wants in every assistant message, even another model's."""
    is_lacking = message["role"] == "assistant" and not message.get("reasoning_content")
    return message | {"reasoning_content": " "} if is_lacking else message


def _without_system(messages: list[Json]) -> list[Json]:
    """The system prompt opens the first user message instead."""
    if messages[0]["role"] != "system":
        return messages
    system, first, *rest = messages
    return [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]
