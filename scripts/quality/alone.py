"""The model with no role play around it: the task in one message, with no system prompt and no guard."""

import camel_rp as rp


async def answer(chat: rp.Chat, task: rp.Task) -> str:
    await chat.say(rp.Agent("user"), task.text, "user")
    assistant = rp.Agent("assistant")
    await chat.say(assistant, await chat.ask(assistant, task.text), "assistant")
    return "answered"
