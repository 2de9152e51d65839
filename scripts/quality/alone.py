"""The model with no role play around it: the task in one message, with no system prompt and no guard."""

import camel_rp as rp


async def answer(chat: rp.Chat, task: rp.Task) -> str:
    assistant = rp.Agent("assistant")
    # Asked first, so that a call that fails leaves no half turn.
    reply = await chat.ask(assistant, task.text)
    await chat.say(rp.Agent("user"), task.text, "user")
    await chat.say(assistant, reply, "assistant")
    return "answered"
