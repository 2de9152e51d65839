"""The APIs through which a model is reached. Each words the chat API's request in its own way, and reads back to it."""

from camel_rp.backends.apis import chat, messages, responses

APIS = {api.name: api for api in (chat.API, responses.API, messages.API)}
