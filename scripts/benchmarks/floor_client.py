"""The least that a client can do: aiohttp and orjson, nothing checked or stored. Run by throughput.py."""

import asyncio
import sys
from collections.abc import Iterator

import aiohttp
import orjson


async def converse(session: aiohttp.ClientSession, url: str, numbers: Iterator[int]) -> None:
    for number in numbers:
        said = f"Build tool number {number}"
        views = {model: [{"role": "system", "content": said}] for model in ("sim-user", "sim-assistant")}
        while said != "<TASK_DONE>":
            for model, messages in views.items():
                messages.append({"role": "user", "content": said})
                async with session.post(url, data=orjson.dumps({"model": model, "messages": messages})) as answer:
                    messages.append(orjson.loads(await answer.read())["choices"][0]["message"])
                if (said := messages[-1]["content"]) == "<TASK_DONE>":
                    break


async def main(base_url: str, conversations: int, in_flight: int) -> None:
    numbers = iter(range(conversations))
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(converse(session, f"{base_url}/chat/completions", numbers) for _ in range(in_flight)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
