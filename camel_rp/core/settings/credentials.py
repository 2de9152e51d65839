"""The secrets in a user's settings, which are never stored or shown, and the address that they belong to."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

ANTHROPIC_KEY = "ANTHROPIC_API_KEY"
_ANTHROPIC_HOST = "api.anthropic.com"
_ROUTE = re.compile(r"/(?:chat/completions|responses|messages)\Z")
_OPENAI = "https://api.openai.com/v1"
_URL = re.compile(r"(?P<scheme>[^:/]*://|)(?:[^/?#]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)")
_USUAL_PORT = {"http://": ":80", "https://": ":443"}
_SECRET_NAME = re.compile(
    r"(?<!cache_)key(?![a-z])|secret|passw|passphrase|credential|auth(?!or\b)|cookie|signature|bearer|jwt|headers?$"
    r"|(?<!eos_)(?<!bos_)(?<!pad_)(?<!stop_)(?<!end_)(?<!start_)token$|keys$|pwd$"
)
_SECRET_VALUE = re.compile(
    r"(?:Bearer|Basic) \S{6,}\Z|(?:sk|gsk|xai|hf|pplx|nvapi|ghp)[-_][\w-]{8,}\Z|AIza[\w-]{20,}\Z|eyJ[\w-]+\.[\w-]+\."
    r"|\w+://[^/\s]*:[^/\s]*@|\w+://\S*[?&]\w*(?:key|token|sig|secret)="
)
_SHORTEST_KEY, _LONG = 8, 16


def full_url(base_url: str) -> str:
    """The URL as given or, if that is empty, OPENAI_BASE_URL, or else OpenAI's."""
    return base_url.strip() or os.environ.get("OPENAI_BASE_URL", "").strip() or _OPENAI


def base_path(path: str) -> str:
    """The path without a route such as /chat/completions, which people often include."""
    return _ROUTE.sub("", path.rstrip("/"))


def is_anthropic(base_url: str) -> bool:
    with suppress(ValueError):
        return urlsplit(full_url(base_url)).hostname == _ANTHROPIC_HOST
    return False


def addresses_of(base_urls: Sequence[str]) -> frozenset[str]:
    """The URLs, normalised and without login or query. The path stays: a gateway may give each provider its own."""
    found = set()
    for parts in filter(None, (_URL.match(full_url(url)) for url in base_urls or [""])):
        scheme = parts["scheme"].lower()
        host = parts["host"].lower().removesuffix(_USUAL_PORT.get(scheme, ""))
        found.add(scheme + host + base_path(parts["path"]))
    return frozenset(found)


def secrets_in(value: Any, *, is_secret: bool = False) -> Iterator[str]:
    """Each text that stands under a name such as `api_key`, or that looks like a key."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from secrets_in(inner, is_secret=is_secret or bool(_SECRET_NAME.search(str(name).lower())))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from secrets_in(inner, is_secret=is_secret)
    elif isinstance(value, str) and value and (is_secret or _SECRET_VALUE.match(value)):
        yield value


def hide_keys(text: str, also: Iterable[str] = ()) -> str:
    """Mask the keys in our environment, and the long values in `also`, in the output of a tool or program."""
    for key in _keys(tuple(os.environ.items()), tuple(also)):
        text = text.replace(key, "[hidden]")
    return text


@lru_cache(4)
def _keys(environment: tuple[tuple[str, str], ...], also: tuple[str, ...]) -> list[str]:
    """The values to mask, longest first, since one may contain another."""
    # Only a name's last word counts, or AUTH_URL would be a secret. A short value with no digit may be a plain word.
    by_name = [{name.rstrip("_0123456789").rpartition("_")[2]: value} for name, value in environment]
    named = [value for value in secrets_in(by_name) if len(value) >= _LONG or any(map(str.isdigit, value))]
    values = {value.strip() for value in (*named, *(value for value in also if len(value) >= _LONG))}
    keys = [value for value in values if len(value) >= _SHORTEST_KEY and not os.path.exists(value)]  # noqa: PTH110
    return sorted(keys, key=len, reverse=True)


def without_secrets(body: dict[str, Any]) -> Any:
    secrets = list(secrets_in(body)) if body else []
    return _pruned(body, secrets) if secrets else body


def _pruned(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {name: _pruned(inner, secrets) for name, inner in value.items() if inner not in secrets}
    if isinstance(value, list | tuple):
        return [_pruned(inner, secrets) for inner in value if inner not in secrets]
    return value
