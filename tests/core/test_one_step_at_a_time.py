import asyncio

import pytest

import camel_rp as rp
from tests.support.teams import calling

COOK = rp.Agent("cook")


async def gathers(chat, task):
    await asyncio.gather(chat.ask(COOK, "One?"), chat.ask(COOK, "Two?"))


async def gathers_and_ignores_errors(chat, task):
    await asyncio.gather(chat.ask(COOK, "One?"), chat.ask(COOK, "Two?"), return_exceptions=True)


async def nests(chat, task):
    async def inner():
        return await chat.ask(COOK, "Two?")

    await chat.ask(COOK, "One?")
    await chat.step("outer", inner)


async def asks_in_a_tool(chat, task):
    async def taste():
        return await chat.ask(COOK, "Two?")

    await chat.turn(rp.Agent("cook", tools=[taste]))


@pytest.mark.parametrize("flow", [gathers, gathers_and_ignores_errors, nests, asks_in_a_tool])
def test_overlapping_steps_are_refused_and_the_reply_under_way_is_kept(scripted, flow):
    endpoint = scripted(lambda request: calling("taste") if request.get("tools") else "Soup.")
    with pytest.raises(rp.UsageError, match=r"one step at a time.*Await each call"):
        rp.run(flow, "Cook", out="run", **endpoint.options)
    status = rp.Run("run").status()
    assert (len(endpoint.requests), status.usage.calls, status.done, status.failed) == (1, 1, 0, 0)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_can_pause_the_run(scripted, is_async):
    shop = {"is_open": False}

    def buy():
        if not shop["is_open"]:
            raise rp.Paused("The shop is shut.")
        return "leeks"

    async def buy_async():
        return buy()

    tool = buy_async if is_async else buy

    async def cooks(chat, task):
        await chat.turn(rp.Agent("cook", tools=[tool]))

    endpoint = scripted({"other": [calling(tool.__name__), "Leek soup."]})
    with pytest.raises(rp.Paused, match="The shop is shut"):
        rp.run(cooks, "Cook", out="run", **endpoint.options)
    shop["is_open"] = True
    record = rp.run(cooks, "Cook", out="run", **endpoint.options)
    assert ([message.content for message in record.messages[1:]], len(endpoint.requests)) == (
        ["leeks", "Leek soup."],
        2,
    )
