"""The ways in which a call fails, and how to tell them apart in the wording of any server."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from camel_rp.backends.address import Address
from camel_rp.backends.wire import Answer, as_object, first_choice, text_of
from camel_rp.core.backend import BAD_SAMPLE, CONTEXT_LIMIT, Json
from camel_rp.core.errors import Error, Paused, Refused, UsageError


class Unreachable(UsageError):
    """The very first connection to an address failed."""


class Transient(Exception):
    def __init__(self, message: str, *, status: int = 0, wait: float = 0, maybe_billed: bool = False) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, or 0 if no answer came."""
        self.wait = wait
        """Seconds that the endpoint asks us to hold off."""
        self.maybe_billed = maybe_billed
        """The endpoint may have done the work: the answer was dropped, cut or timed out."""


class TimedOut(Transient):
    """No answer came within the model's timeout."""


class CacheFull(Transient):
    """The calls in flight together outgrew the context that they share."""


class Forbidden(UsageError):
    """HTTP 403, which may be meant for the key or for this one prompt."""

    said = ""


class Unserved(Exception):
    """A request was given up. Only other requests can show whether it or the endpoint is at fault."""

    def __init__(self, message: str, for_the_run: Error, *, others_were_served: bool = False) -> None:
        super().__init__(message)
        self.for_the_run = for_the_run
        """What stops the run, should the endpoint be at fault."""
        self.others_were_served = others_were_served


_OVERFLOW = re.compile(
    r"context[_ ](?:length|window|size|limit)[_ ](?:has been |is )?exceeded|exceed_context_size"
    r"|(?:maximum|max|model's) (?:context|model|sequence|prompt) length|max_model_len"
    r"|(?:exceed|longer than|greater than|larger than|overflow).{0,60}context[_ ](?:length|window|size|limit)"
    r"|(?:prompt|input)(?: length)?(?: is)? too long|exceeds the maximum (?:number of tokens|allowed length)"
    r"|reduce the length of the (?:messages|prompt)|input tokens exceed|too many (?:input )?tokens"
    r"|`inputs`.{0,40}must (?:be <=|have less than)|context the overflows|exceeded model token limit"
)
_CACHE_FULL = re.compile(r"context size has been exceeded|kv cache is full|no (?:free |available )?kv cache")
_TRY_LATER = re.compile(
    r"please wait|try(?:ing)? again (?:later|in|after|shortly)|per (?:min|second|hour|day)"
    r"|throttl|rate.?limit|overloaded"
)
_CONTEXT_SIZE = re.compile(
    r"(?:context (?:length|window|size|limit)(?: is only| is| of)?|max_model_len=(?:max_total_tokens=)?"
    r"|must be <=) ?\(?(\d+)\b(?! \+)|\d+ \+ \d+ > (\d+)"
)
# Skips "at least N": that N is the context minus the reply cap, and not the prompt's size.
_PROMPT_SIZE = re.compile(
    r"(?<!at least )(?<!bound for )\b(\d+) (?:in (?:the|your) (?:messages|prompt)|(?:`inputs`|input|prompt) tokens"
    r"|tokens (?:from|in) the (?:input|prompt|messages)|of (?:text|tool) input|in the (?:functions|tools))"
    r"|(?:resulted in|prompt (?:has|contains|is)) (\d+) tokens|(\d+) \+ \d+ > \d+"
)
_LONGEST_REPLY = re.compile(
    r"supports at most (\d+) completion tokens|\d+ > (\d+), which is the maximum allowed number of output"
    r"|max_(?:completion_)?tokens\W{1,3}must be (?:less than or equal to|at most|<=) `?(\d+)"
)
_CAP = re.compile(r"max_(?:completion_|new_)?tokens|output tokens|in the (?:completion|output)|or completion")
_NO_SYSTEM_ROLE = re.compile(
    r"(?:system|developer)\W{0,3}(?:role|message|prompt|instruction)?s?\W{1,3}"
    r"(?:is |are )?(?:not|un) ?(?:support|allow|enabl)"
    r"|(?:not support|not allow|unsupported|invalid|unknown)\w*\W{1,3}(?:the |a )?(?:role\W{1,4})?system\b"
    r"|only user and assistant roles|roles must alternate"
)
_BAD_SAMPLE = re.compile(r"tool_use_failed|json_validate_failed|output_parse_failed")
_FILTERED = re.compile(
    r"content_filter|_policy_violation|bio_policy|content management policy|(?:input|prompt) was flagged"
    r"|content exists risk|data_inspection_failed"
)
_QUOTA = re.compile(
    r"insufficient[_ ](?:quota|balance|credit|funds)|credit balance is too low|billing_hard_limit_reached"
    r"|(?:api|workspace|organization|monthly)[_ ]usage[_ ]limit|spend(?:ing)?[_ ](?:limit|cap)|blocked_api_access"
    r"|budget[_ ](?:has been )?exceeded|key limit exceeded"
)
_WRONG_KEY = re.compile(r"(?:invalid|incorrect)[_ ]api[_ ]key|api key not valid|pass a valid api key")
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|model_decommissioned|(?:unknown|invalid|no such|not a valid)[_ ]model\b"
    r"|\bmodel\b:? (?:\S+ )?(?:does not exist|not exist|(?:is |was )?not found)"
)
_BAD_SEAL = re.compile(r"invalid\W+signature|invalid_encrypted_content|thinking\W+blocks?\b|of type \Wreasoning")
_TOOLS = re.compile(r"\b(?:tools?|functions?|input_schema)\b")
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unknown|unrecogni[sz]ed|unexpected|extra|not (?:permitted|allowed)|deprecated"
)


class Failure:
    def __init__(self, answer: Answer, address: Address, extra_body: Json | None = None) -> None:
        self._status, self._headers, self._address = answer.status, answer.headers, address
        error = _error(answer.body)
        words = _words(error) or _words(answer.body if isinstance(answer.body, str) else None)
        labels = [error.get(name) for name in ("type", "code", "param")]
        labels += [as_object(error.get("metadata")).get(name) for name in ("error_type", "raw")]
        self._clues = " ".join([*map(text_of, labels), words])[:4000].lower()
        if not words and self._status < 300:
            finish = text_of(first_choice(answer.body).get("finish_reason"))
            words = f"the reply ended in '{finish}'" if finish else "no reply in the answer"
        self.said = f"HTTP {self._status}: {address.quote(words, extra_body)}".removesuffix(": ")
        # Only an answer that reports an error and no reply is known to be free.
        self._maybe_billed = self._status < 300 and (not error or bool(first_choice(answer.body)))

    @property
    def finish(self) -> str:
        """The finish reason, if the error is this prompt's own result, such as an overflow. Otherwise empty."""
        clues = self._clues
        if self._status == 429 or _QUOTA.search(clues):
            return ""
        if _BAD_SAMPLE.search(clues):
            return BAD_SAMPLE
        # A busy server, or a limit on tokens a minute, is worded much like an overflow.
        if _OVERFLOW.search(clues) and not self._is_busy:
            return CONTEXT_LIMIT
        return "content_filter" if _FILTERED.search(clues) else ""

    @property
    def context_size(self) -> int:
        return next(iter(self._numbers(_CONTEXT_SIZE)), 0)

    @property
    def prompt_size(self) -> int:
        return sum(set(self._numbers(_PROMPT_SIZE)))

    @property
    def longest_reply(self) -> int:
        return next(iter(self._numbers(_LONGEST_REPLY)), 0)

    @property
    def mentions_cap(self) -> bool:
        return bool(_CAP.search(self._clues))

    @property
    def refuses_system_role(self) -> bool:
        return bool(_NO_SYSTEM_ROLE.search(self._clues))

    @property
    def refuses_a_seal(self) -> bool:
        """Whether it will not take back signed or encrypted reasoning, such as that of another account."""
        return self.is_bad_request and bool(_BAD_SEAL.search(self._clues))

    @property
    def points_to_responses(self) -> bool:
        return self._status in (400, 404) and "v1/responses" in self._clues

    @property
    def is_too_large(self) -> bool:
        """llama.cpp answers 500 to a text that is too long to embed."""
        return self.finish == CONTEXT_LIMIT or "too large to process" in self._clues

    @property
    def may_be_size(self) -> bool:
        """Services word a limit on the size of a text in too many ways to know them all."""
        return self.is_too_large or (self._status in (400, 413, 422) and not self.finish)

    def blames(self, field: str) -> bool:
        return self.is_bad_request and bool(re.search(rf"\b{re.escape(field.lower())}\b", self._clues))

    def lacks(self, field: str) -> bool:
        """Whether the field is unknown there, as opposed to its value being wrong."""
        return self.blames(field) and bool(_UNSUPPORTED.search(self._clues))

    @property
    def is_bad_request(self) -> bool:
        return self._status in (400, 422, 501)

    @property
    def is_wrong_key(self) -> bool:
        return self._status in (401, 403) or (self._status == 400 and bool(_WRONG_KEY.search(self._clues)))

    @property
    def is_not_found(self) -> bool:
        return self._status in (404, 405) or (
            self._status in (400, 403, 410, 422) and bool(_UNKNOWN_MODEL.search(self._clues))
        )

    def error(self) -> Exception:
        address, status = self._address, self._status
        if status == 402 or _QUOTA.search(self._clues):
            return Paused(f"The quota or credit at {address} is used up ({self.said}). Add more to go on.")
        if self.is_wrong_key:
            cause = "refused the key" if address.authorization else "needs a key"
            message = f"{address} {cause} ({self.said}). {address.key_advice}"
            if status != 403 or _WRONG_KEY.search(self._clues):
                return UsageError(message)
            forbidden = Forbidden(message)
            forbidden.said = str(self.refusal("Reword the task, or give a --model that allows it."))
            return forbidden
        if status == 407:
            return UsageError("The proxy wants a login. Put it in the proxy's URL: http://USER:PASSWORD@HOST.")
        if status == 429 and "request too large" in self._clues:
            return self.refusal("One request exceeds its rate limit. Lower --max-tokens.")
        if status < 300 or status in (408, 409, 429, 498) or status >= 500 or (status == 400 and self._is_busy):
            kind = CacheFull if _CACHE_FULL.search(self._clues) else Transient
            wait, billed = _wait(self._headers), self._maybe_billed
            return kind(f"{address} failed ({self.said})", status=status, wait=wait, maybe_billed=billed)
        if _TOOLS.search(self._clues):
            return self.refusal("Change the tools, or give a --model or an --api that takes them.")
        return self.refusal("Change the task or the prompt, or give a --model or an --api that takes it.")

    def refusal(self, remedy: str) -> Refused:
        return Refused(f"{self._address} {Refused.WORDS} ({self.said}). {remedy}")

    @property
    def _is_busy(self) -> bool:
        if self._status in (498, 503, 529):
            return True
        if 400 <= self._status < 500:
            return "too many" in self._clues and bool(_TRY_LATER.search(self._clues))
        return bool(_CACHE_FULL.search(self._clues) or _TRY_LATER.search(self._clues))

    def _numbers(self, pattern: re.Pattern[str]) -> list[int]:
        plain = re.sub(r"(?<=\d),(?=\d{3}\b)", "", self._clues)
        return [int(match[match.lastindex or 0][:12]) for match in pattern.finditer(plain)]


def header_number(headers: Mapping[str, str], name: str) -> float | None:
    """The value of a header, if it is a positive number."""
    value = headers.get(name)
    try:
        return number if value and 0 < (number := float(value)) < math.inf else None
    except ValueError:
        return None


def _wait(headers: Mapping[str, str]) -> float:
    if milliseconds := header_number(headers, "retry-after-ms"):
        return milliseconds / 1000
    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        return max(0, mktime_tz(date) - time.time()) if date else header_number(headers, "retry-after") or 0
    except (ValueError, OverflowError):
        return 0


def _error(body: Any) -> dict[str, Any]:
    # Gemini wraps its error in a list; SGLang's is flat; FastAPI's is under `detail`.
    body = as_object(body[0] if body and isinstance(body, list) else body)
    error = body.get("error") or first_choice(body).get("error") or body.get("detail")
    if isinstance(error, dict):
        return error
    if error:
        return {"message": [error, body.get("message")]}
    return body if body.get("message") else {}


def _words(error: Any, depth: int = 0) -> str:
    if isinstance(error, dict):
        # Not `input`: it echoes the prompt, whose words must not be taken for the server's.
        error = [error.get(name) for name in ("loc", "message", "msg", "detail", "error")]
    if isinstance(error, list) and depth < 8:
        return " ".join(filter(None, (_words(part, depth + 1) for part in error)))
    return error if isinstance(error, str) else ""
