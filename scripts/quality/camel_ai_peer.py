"""camel-ai's role play on a file of tasks: camel_ai_peer.py TASKS TURNS MODEL URL > peer.jsonl

Run it in an environment of its own, with camel-ai==0.2.90 and mcp<2. Its specifier's tokens are not counted.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from camel.models import ModelFactory
from camel.societies import RolePlaying
from camel.types import ModelPlatformType


def act_out(row, turns, name, url):
    key = os.getenv("OPENAI_API_KEY", "none")
    model = ModelFactory.create(ModelPlatformType.OPENAI_COMPATIBLE_MODEL, name, url=url, api_key=key)
    agents = {f"{seat}_agent_kwargs": {"model": model} for seat in ("assistant", "user", "task_specify")}
    society = RolePlaying(row["assistant_role"], row["user_role"], task_prompt=row["task"], **agents)
    said, tokens, heard = [], 0, society.init_chat()
    while len(said) < 2 * turns and not (said and "CAMEL_TASK_DONE" in said[-2]):
        assistant, user = society.step(heard)
        heard = assistant.msg
        said += [user.msg.content, heard.content]
        tokens += user.info["usage"]["total_tokens"] + assistant.info["usage"]["total_tokens"]
    stop_reason = "task_done" if "CAMEL_TASK_DONE" in said[-2] else "max_turns"
    return {"task": row["task"], "messages": said, "tokens": tokens, "stop_reason": stop_reason}


if __name__ == "__main__":
    tasks, turns, name, url = sys.argv[1:]
    rows = map(json.loads, Path(tasks).read_bytes().splitlines())
    with ThreadPoolExecutor(12) as pool:
        for conversation in pool.map(lambda row: act_out(row, int(turns), name, url), rows):
            print(json.dumps(conversation))
