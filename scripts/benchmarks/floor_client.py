"""The least that a client can do: aiohttp and orjson, nothing checked or stored. Run by throughput.py."""

import asyncio
import sys
from collections.abc import Iterator

import aiohttp
import orjson

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_BRIEF = {"case": _TEXT, "needs": _TEXTS, "opening": _TEXT}
_STOCK = {"last_answer": _TEXT, "to_do": _TEXTS, "message": _TEXT}


async def converse(session: aiohttp.ClientSession, url: str, numbers: Iterator[int]) -> None:
    """The exchange of a role play: a brief and a user in JSON, and an assistant in plain words."""

    async def ask(model: str, messages: list[dict], said: str, fields: dict | None = None) -> str:
        messages.append({"role": "user", "content": said})
        body = {"model": model, "messages": messages}
        if fields:
            schema = {"name": "reply", "schema": {"type": "object", "properties": fields}}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        async with session.post(url, data=orjson.dumps(body)) as answer:
            messages.append(orjson.loads(await answer.read())["choices"][0]["message"])
        return messages[-1]["content"]

    for number in numbers:
        brief = orjson.loads(await ask("sim", [], f"Build tool number {number}", _BRIEF))
        said = brief["opening"]
        assistant = [{"role": "system", "content": "You are an assistant."}]
        user = [{"role": "system", "content": brief["case"]}, {"role": "assistant", "content": said}]
        while said:
            answer = await ask("sim-assistant", assistant, said)
            said = orjson.loads(await ask("sim-user", user, answer, _STOCK))["message"]


async def main(base_url: str, conversations: int, in_flight: int) -> None:
    numbers = iter(range(conversations))
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(converse(session, f"{base_url}/chat/completions", numbers) for _ in range(in_flight)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
