"""Where an endpoint is, and the key and proxy that reach it."""

import ipaddress
import json
import os
import re
import urllib.request
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import SplitResult, quote, unquote, urlsplit

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.settings.credentials import ANTHROPIC_KEY, base_path, full_url, is_anthropic, secrets_in

_GENERAL_KEY = "OPENAI_API_KEY"
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".api.microsoft.com")
_QUOTE_LIMIT = 400
# A shorter key is a placeholder such as "x", and hiding it would garble the message.
_SHORTEST_SECRET = 6
# A model may well write a placeholder key such as "ollama" in good faith.
_SHORTEST_SECRET_IN_A_REPLY = 20
_VARIABLE_NAME = re.compile(r"[A-Z]{1,16}\d{0,2}(?:_(?:[A-Z]{1,16}\d{0,2}|\d{1,4}))*")


class Address:
    """Prints without credentials or query."""

    def __init__(self, base_url: str, api_key_env: str, *, is_general: bool = True) -> None:
        """An address that is not the general one gets no key but its own, or that which `api_key_env` names."""
        parts = _split(full_url(base_url))
        if parts is None:
            raise UsageError(
                "The base URL is not a valid http:// or https:// address. "
                "Give --base-url or OPENAI_BASE_URL one such as http://localhost:8000/v1."
            )
        at_anthropic = is_anthropic(base_url)
        path = base_path(parts.path) or "/v1" * at_anthropic  # Its SDK takes the address without a path.
        self._base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        self._query = f"?{parts.query}" if parts.query else ""
        host = parts.hostname or ""
        self.is_openai = host.endswith((".openai.com", *_AZURE_HOSTS))
        self.is_azure, self.is_groq = host.endswith((".azure.com", *_AZURE_HOSTS)), host.endswith(".groq.com")
        self.is_openrouter = f".{host}".endswith(".openrouter.ai")
        self.usual_api = "messages" if at_anthropic else "responses" if self.is_openai and not self.is_azure else "chat"
        is_general = is_general and not at_anthropic
        variable = api_key_env or (ANTHROPIC_KEY if at_anthropic else _GENERAL_KEY if is_general else "")
        self.key_advice = (
            f"Set {variable} to a valid one."
            if variable
            else "A role with its own base-url is not sent the general key: name its key with api-key-env in its table."
        )
        needs_a_key = at_anthropic or host == "api.openai.com"
        if needs_a_key and not variable:
            raise UsageError(f"{self._base} needs a key. {self.key_advice}")
        key = variable and _key(variable, required=bool(api_key_env) or needs_a_key)
        custom = _custom_headers()
        gets_headers = is_general or variable == _GENERAL_KEY
        self.withheld_headers = [] if gets_headers else ["OpenAI-Organization", "OpenAI-Project", *custom]
        """Those that the openai client takes from the environment. They go where the general key goes."""
        self.authorization = _basic_login(parts) or (key and f"Bearer {key}")
        self.proxy = _proxy(parts)
        secrets = [key, self.authorization.partition(" ")[2], *_secrets(parts)]
        secrets += [*_secrets(urlsplit(self.proxy or "")), *custom.values()]
        self.is_sent_secrets = bool(self.authorization or (custom and gets_headers))
        self._secret_forms = _forms_of(filter(None, secrets))

    def __str__(self) -> str:
        return self._base

    def url(self, route: str) -> str:
        return f"{self._base}/{route}{self._query}"

    def hide_secrets(self, text: str, extra_body: Json | None, shortest: int = _SHORTEST_SECRET_IN_A_REPLY) -> str:
        """The text without our keys, since a server may echo anything that it was sent."""
        for form in self._secret_forms + _forms_of(secrets_in(extra_body)) if extra_body else self._secret_forms:
            if len(form) >= shortest:
                text = text.replace(form, "[hidden]")
        return text

    def quote(self, text: str, extra_body: Json | None = None) -> str:
        """Make an endpoint's words fit for a message: one short line, without secrets."""
        text = self.hide_secrets(text, extra_body, _SHORTEST_SECRET)
        line = " ".join(text[: _QUOTE_LIMIT * 10].split())
        shown = "".join(letter if letter.isprintable() else "\ufffd" for letter in line[:_QUOTE_LIMIT])
        return shown + "…" * (len(line) > _QUOTE_LIMIT)


def _split(url: str) -> SplitResult | None:
    import httpx2

    with suppress(ValueError, httpx2.InvalidURL):
        parts = urlsplit(url)
        host = httpx2.URL(url).raw_host.decode().encode("idna")
        if parts.scheme in ("http", "https") and host and parts.port != 0 and not re.search(r"[\s\\]", url):
            return parts
    return None


def _key(variable: str, *, required: bool) -> str:
    # A key given by mistake must not be echoed as the name of an unset variable.
    if not _VARIABLE_NAME.fullmatch(variable) and variable not in os.environ:
        raise UsageError(
            "The variable that api_key_env names is not set. It takes the name of an environment variable,"
            " not the key itself."
        )
    key = os.environ.get(variable, "").strip()
    if required and not key:
        raise UsageError(f"{variable} is not set. Set it to the endpoint's API key.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a line break or another character that no key has. Set it again.")
    return key


def _custom_headers() -> dict[str, str]:
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


def _basic_login(parts: SplitResult) -> str:
    if not (parts.username or parts.password):
        return ""
    from aiohttp import encode_basic_auth

    return encode_basic_auth(unquote(parts.username or ""), unquote(parts.password or ""))


def _forms_of(secrets: Iterable[str]) -> list[str]:
    forms: list[str] = []
    for secret in secrets:
        bare = secret.rpartition(" ")[2]  # Without a scheme such as Bearer.
        forms += secret, bare, json.dumps(bare)[1:-1], quote(bare, "", errors="replace")
    return list(dict.fromkeys(forms))


def _secrets(parts: SplitResult) -> list[str]:
    values = [parts.password or "", *re.findall(r"(?i)(?:key|token|sig|code|secret)=([^&]+)", parts.query)]
    return [parts.query, *values, *map(unquote, values)]


def _proxy(parts: SplitResult) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or _goes_direct(parts, proxies.get("no", "")):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if (proxy_parts := _split(proxy)) is None:
        raise UsageError(
            f"The proxy must be an http:// or https:// address. Set {parts.scheme.upper()}_PROXY to one, "
            f"or add {parts.hostname} to NO_PROXY."
        )
    # A proxy elsewhere cannot reach a server on this machine, and must not see its key and prompts.
    return None if _is_this_machine(parts) and not _is_this_machine(proxy_parts) else proxy


def _is_this_machine(parts: SplitResult) -> bool:
    try:
        address = ipaddress.ip_address(parts.hostname or "")
    except ValueError:
        return parts.hostname == "localhost"
    return address.is_loopback or address.is_unspecified


def _goes_direct(parts: SplitResult, no_proxy: str) -> bool:
    # urllib knows neither address ranges nor IPv6 addresses.
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(parts.hostname or "") in ipaddress.ip_network(entry.strip(), False):
                return True
    return bool(urllib.request.proxy_bypass(parts.netloc.rpartition("@")[2]))
