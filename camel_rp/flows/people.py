"""A person in a seat of the conversation."""

from camel_rp.core.chat import Chat


async def hear(chat: Chat, seat: str, hint: str = "") -> str:
    """What the person says next. Unless they have been watching, they are shown what they missed."""
    missed = [] if chat.engine.watcher and chat.messages else [f"Task: {chat.variables['task']}"]
    if not chat.engine.watcher:
        said = [message for message in chat.messages if message.role != "tool" and message.content]
        since = max((index for index, message in enumerate(said) if message.speaker == seat), default=0)
        missed += [f"{message.speaker}: {message.content}" for message in said[since:]]
    question = "\n\n".join(filter(None, [*missed, hint]))
    while not (answer := (await chat.consult(seat, question)).strip()):
        question = hint
    return answer
