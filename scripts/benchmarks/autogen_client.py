"""The same dialogues as an AutoGen round robin, nothing stored. Run by throughput.py, in AutoGen's environment."""

import asyncio
import sys
from collections.abc import Iterator

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import TextMentionTermination
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient

_ABILITIES = ("vision", "function_calling", "json_output", "structured_output")


async def converse(clients: dict[str, OpenAIChatCompletionClient], numbers: Iterator[int]) -> None:
    for number in numbers:
        task = f"Build tool number {number}"
        agents = [AssistantAgent(f"ai_{side}", client, system_message=task) for side, client in clients.items()]
        await RoundRobinGroupChat(agents, termination_condition=TextMentionTermination("<TASK_DONE>")).run(task=task)


async def main(base_url: str, conversations: int, in_flight: int) -> None:
    info = dict.fromkeys(_ABILITIES, False) | {"family": "unknown"}
    clients = {
        side: OpenAIChatCompletionClient(model=f"sim-{side}", base_url=base_url, api_key="unused", model_info=info)
        for side in ("user", "assistant")
    }
    numbers = iter(range(conversations))
    await asyncio.gather(*(converse(clients, numbers) for _ in range(in_flight)))
    for client in clients.values():
        await client.close()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
