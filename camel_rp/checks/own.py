"""`--keep-if`: a user's function of a record."""

import math
from collections.abc import Callable, Mapping
from inspect import isgenerator
from numbers import Real
from typing import Any

from camel_rp.checks.check import Check
from camel_rp.core.errors import Paused
from camel_rp.core.marks import UNSCORED, Mark, at_turn
from camel_rp.core.records import Record
from camel_rp.core.threads import call_off_loop
from camel_rp.text.strings import storable

_KEYS = ("keep", "score", "reason", "first_bad_turn")
_FORMS = f"Return True or False, (keep, score, reason), or a dict with the keys {', '.join(_KEYS)}"
_LONGEST_REASON = 2000


def keep_if(function: Callable[[Record], Any], name: str) -> Check:
    async def check(record: Record) -> Mark | None:
        try:
            # A copy, since the other checks read the record too.
            return _mark(name, await call_off_loop(function, record.model_copy(deep=True)))
        except Paused:
            raise
        except Exception as error:
            return Mark(name, True, None, _text(f"{UNSCORED}{type(error).__name__}: {error}"))

    return check


def _mark(name: str, result: Any) -> Mark | None:
    fields = _fields(result)
    keep, score, reason, turn = (fields.get(key) for key in _KEYS)
    if keep and (isinstance(keep, str) or isgenerator(keep) or (isinstance(keep, Real) and not float(keep) > 0)):
        raise TypeError(f"{keep!r:.80} is neither yes nor no. {_FORMS}")
    if score is not None and not math.isfinite(score := float(score)):
        raise ValueError("its score is not a finite number")
    if keep:
        return Mark(name, False, score, _text(reason or "")) if reason or score is not None else None
    return Mark(name, True, score, _text(at_turn(turn and int(turn), reason or "It did not pass.")))


def _fields(result: Any) -> Mapping[str, Any]:
    """A function's result as named fields. A tuple, dict or text is always truthy, so none counts as a plain yes."""
    if hasattr(result, "keep"):
        return {key: getattr(result, key, None) for key in _KEYS}
    if isinstance(result, Mapping) and "keep" in result:
        return result
    if isinstance(result, list) and result and isinstance(result[0], bool):
        result = tuple(result)
    if isinstance(result, tuple) and result and not isinstance(result[0], str | float):
        return {"keep": result[0]} | {
            "reason" if isinstance(part, str) else "score": part for part in result[1:3] if part is not None
        }
    if result and isinstance(result, str | tuple | Mapping):
        raise TypeError(f"it returned {result!r:.80}. {_FORMS}")
    is_score = isinstance(result, Real) and not isinstance(result, bool)
    return {"keep": result, "score": result if is_score else None}


def _text(reason: object) -> str:
    return storable(str(reason)[:_LONGEST_REASON])
