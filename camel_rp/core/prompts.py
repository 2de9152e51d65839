"""Prompt templates, compiled once."""

from collections.abc import Mapping
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment

from camel_rp.core.errors import UsageError


class Prompts:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = dict(texts)
        # Sandboxed, because a run folder from someone else carries its own templates.
        self._jinja = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        self._jinja.globals.clear()
        self._variables: dict[str, set[str]] = {}
        self._templates = {name: self._compile(name) for name in texts}

    def __reduce__(self) -> tuple[Any, ...]:
        return Prompts, (self.texts,)

    def render(self, name: str, /, **variables: Any) -> str:
        return self.render_with({}, name, **variables)

    def render_with(self, common: Mapping[str, Any], name: str, /, **variables: Any) -> str:
        try:
            return self._templates[name].render(common, **variables).strip()
        except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise UsageError(f"The prompt {name}.txt cannot be filled in: {error}. Correct it.") from None

    def variables(self, name: str) -> set[str]:
        if name not in self._variables:
            self._variables[name] = meta.find_undeclared_variables(self._jinja.parse(self.texts[name]))
        return self._variables[name]

    def _compile(self, name: str) -> Template:
        try:
            template = self._jinja.from_string(self.texts[name])
        except TemplateSyntaxError as error:
            raise UsageError(
                f"The prompt {name}.txt is not a valid Jinja template: line {error.lineno}: {error.message}"
            ) from None
        template.globals = {}  # Jinja's empty ChainMap costs more than rendering a short prompt.
        return template
