"""Reading an answer that holds no reply, in the wording of any server."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from camel_rp.backends.address import Address
from camel_rp.backends.faults import Transient
from camel_rp.backends.wire import Answer, as_object, first_choice, text_of
from camel_rp.core.backend import CONTEXT_LIMIT, Reply
from camel_rp.core.errors import CallFailed, Paused, UsageError

_OVERFLOW = re.compile(
    r"context[_ ](?:length|window|size|limit)[_ ](?:has been |is )?exceeded|exceed_context_size"
    r"|(?:maximum|max|model's) (?:context|model|sequence|prompt) length|max_model_len"
    r"|(?:exceed|longer than|greater than|larger than|overflow).{0,60}context[_ ](?:length|window|size|limit)"
    r"|(?:prompt|input)(?: length)?(?: is)? too long|exceeds the maximum (?:number of tokens|allowed length)"
    r"|reduce the length of the (?:messages|prompt)|input tokens exceed|too many (?:input )?tokens"
    r"|`inputs`.{0,40}must (?:be <=|have less than)|context the overflows|exceeded model token limit"
)
_FILTERED = re.compile(
    r"content_filter|content_policy_violation|content management policy|(?:input|prompt) was flagged"
    r"|content exists risk|data_inspection_failed"
)
_QUOTA = re.compile(r"insufficient_quota|credit balance is too low|billing_hard_limit_reached")
_WRONG_KEY = re.compile(r"(?:invalid|incorrect)[_ ]api[_ ]key|api key not valid|pass a valid api key")
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|model_decommissioned|(?:unknown|invalid|no such|not a valid)[_ ]model\b"
    r"|\bmodel\b:? (?:\S+ )?(?:does not exist|not exist|(?:is |was )?not found)"
)
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unknown|unrecogni[sz]ed|unexpected|extra|not (?:permitted|allowed)|deprecated"
)


class Failure:
    def __init__(self, answer: Answer, address: Address) -> None:
        self._status, self._headers, self._address = answer.status, answer.headers, address
        error = _error(answer.body)
        words = _words(error) or _words(answer.body if isinstance(answer.body, str) else None)
        labels = [error.get(name) for name in ("type", "code", "param")]
        labels += [as_object(error.get("metadata")).get(name) for name in ("error_type", "raw")]
        self._clues = " ".join([*map(text_of, labels), words])[:4000].lower()
        if not words and self._status < 300:
            finish = text_of(first_choice(answer.body).get("finish_reason"))
            words = f"the reply ended in '{finish}'" if finish else "no reply in the answer"
        self.said = f"HTTP {self._status}: {address.quote(words)}".removesuffix(": ")
        # Only an answer that reports an error and no reply is known to be free.
        self._maybe_billed = self._status < 300 and (not error or bool(first_choice(answer.body)))

    def refusal(self) -> Reply | None:
        """The result to record, if the prompt itself was refused."""
        # A limit on tokens a minute is worded much like an overflow.
        if self._status == 429:
            return None
        if _OVERFLOW.search(self._clues):
            return Reply(finish=CONTEXT_LIMIT)
        return Reply(finish="content_filter") if _FILTERED.search(self._clues) else None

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
            return UsageError(f"{address} {cause} ({self.said}). Set {address.key_variable} to a valid one.")
        if status == 407:
            return UsageError("The proxy wants a login. Put it in the proxy's URL: http://USER:PASSWORD@HOST.")
        if status == 429 and "request too large" in self._clues:
            return CallFailed(f"One request exceeds the rate limit of {address} ({self.said}). Lower --max-tokens.")
        if status < 300 or status in (408, 409, 429) or status >= 500:
            wait, billed = _wait(self._headers), self._maybe_billed
            return Transient(f"{address} failed ({self.said})", status=status, wait=wait, maybe_billed=billed)
        return CallFailed(f"{address} refused the request ({self.said}).")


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
