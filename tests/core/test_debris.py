"""What a chat template leaves in a reply never reaches a transcript, and text about it does."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import camel_rp as rp
from camel_rp.core.replies.debris import split_reasoning
from tests.support.dialogue import DIALOGUE, DONE, INSTRUCTIONS, SOLUTIONS, lines_of, said, script

FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"
DEBRIS = [
    (f"<|channel|>analysis<|message|>Hmm.{FINAL}Soup.<|return|>", "Hmm.", "Soup."),
    (f"<|start|>assistant<|channel|>analysis<|message|>Hmm.{FINAL}Soup.", "Hmm.", "Soup."),
    (f"analysis<|message|>Hmm.{FINAL}Soup.", "Hmm.", "Soup."),
    (f"Hmm.{FINAL}soup", "Hmm.", "soup"),
    (f"<|channel|>analysis<|message|>Try\n```\nx{FINAL}Soup.", "Try\n```\nx", "Soup."),
    ("<|channel|>final <|constrain|>json<|message|>{}", "", "{}"),
    ("<|channel|>analysis<|message|>Maybe a", "Maybe a", ""),
    ("analysisThey want food.assistantfinalSoup.", "They want food.", "Soup."),
    ("analysis they want food assistantfinal Soup.", "they want food", "Soup."),
    ("analysisHmm.assistantcommentaryWell.assistantfinalSoup.", "Hmm.\n\nWell.", "Soup."),
    ("They want food.assistantfinalSoup.", "They want food.", "Soup."),
    ("analysisWe need to", "We need to", ""),
    ("finalSolution: Soup.", "", "Solution: Soup."),
    ("[THINK]Hmm.[/THINK]Soup.", "Hmm.", "Soup."),
    ("Hmm.[/THINK]Soup.", "Hmm.", "Soup."),
    ("<|channel>thought\nHmm.<channel|>Soup.<turn|>", "Hmm.", "Soup."),
    ("<|channel>thought\n<channel|>Soup.", "", "Soup."),
    ("<|START_THINKING|>Hmm.<|END_THINKING|><|START_RESPONSE|>Soup.<|END_RESPONSE|>", "Hmm.", "Soup."),
    ("Try\n```\nx\n</think>\nUse:\n```py\ny\n```", "Try\n```\nx", "Use:\n```py\ny\n```"),
    ('They said "soup\n</think>\nA "broth".', 'They said "soup', 'A "broth".'),
    ("keep it short </think> Solution: Soup.", "keep it short", "Solution: Soup."),
    ("keep it short</think>Soup.", "keep it short", "Soup."),
    ("Soup.<|im_end|>\n<|im_start|>user\nMore?", "", "Soup."),
    ("Soup\n<|im_start|>user\nMore?", "", "Soup"),
    ("<|im_start|>assistant\nSoup.<|im_end|>", "", "Soup."),
    ("Soup. </s>", "", "Soup."),
    ("42<end_of_turn>\n<start_of_turn>user\nMore?", "", "42"),
    ("汤。<｜end▁of▁sentence｜>", "", "汤。"),
    ("Soup.<|endoftext|>Human: More?", "", "Soup."),
    ("```py\nx\n```<|eot_id|>More", "", "```py\nx\n```"),
    ("> Soup<|im_end|>", "", "> Soup"),
    ("Stop at `<|im_end|>`.<|im_end|>", "", "Stop at `<|im_end|>`."),
    ("Stop at <|im_end|> or sooner.<|im_end|>", "", "Stop at <|im_end|> or sooner."),
    ("It was <s>5</s> 4.</s>", "", "It was <s>5</s> 4."),
]


@pytest.mark.parametrize(("text", "reasoning", "answer"), DEBRIS)
def test_debris_is_parted_from_the_answer(text, reasoning, answer):
    assert split_reasoning(text) == (reasoning, answer)


@pytest.mark.parametrize(
    "text",
    [
        "ChatML ends a turn with <|im_end|> and opens one with <|im_start|>.",
        "The stop token is <|eot_id|>",
        "<|im_end|> closes a turn.",
        "Tokens:\n- <|im_end|>: ends a turn\n- </s>: ends the text",
        "It looks like this:\n<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\nHello<|im_end|>\nThat is all.",
        'Set stop=["<|im_end|>", "</s>"] there.',
        "```\nHi<|im_end|>\n```\nDone.",
        f"Harmony:\n```\n<|channel|>analysis<|message|>Hmm.{FINAL}Soup.\n```",
        "The answer follows `<|channel|>final<|message|>` in Harmony.",
        "The answer follows <|channel|>final<|message|> in Harmony.",
        "Split on the word assistantfinal to find it.",
        'Split on "assistantfinal".',
        "analysis of the data shows a rise.",
        "finalScore = a + b",
        "Mistral wraps reasoning in [THINK] and [/THINK] tags.",
        "The price was <s>$5</s> $4.",
        "模板以<|im_end|>结束。",
    ],
)
def test_text_about_tokens_stays(text):
    assert split_reasoning(text) == ("", text)


PIECES = [
    "<think>",
    "</think>",
    "[THINK]",
    FINAL,
    "assistantfinal",
    "<|im_end|>",
    "<s>",
    "</s>",
    "```",
    "\n",
    '"',
    "a.",
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES, " "]), max_size=10).map("".join))
def test_nothing_is_made_up(text):
    remaining = iter(text)
    assert all(letter in remaining for letter in split_reasoning(text)[1])


def test_every_flow_is_clean_and_the_reasoning_can_be_exported(scripted):
    endpoint = scripted(lambda request: f"<|channel|>analysis<|message|>Hmm.{FINAL}Soup. DONE<|return|>More")
    team = rp.GroupChat([rp.Agent("cook", "You cook.")], stop=rp.stop.text("DONE"))
    assert said(rp.run(team, "Cook", out="run", base_url=endpoint.url, model="m")) == ["Soup. DONE"]
    rp.Run("run").export("out.jsonl", keep_reasoning=True)
    answer = lines_of(Path("out.jsonl"))[0]["messages"][-1]
    assert (answer["reasoning_content"], answer["content"]) == ("Hmm.", "Soup. DONE")


def test_a_reply_that_ran_past_its_end_token_to_the_cap_is_whole(scripted):
    replies = [{"message": {"content": "Solution: Soup.<|im_end|>and so"}, "finish_reason": "length"}]
    endpoint = scripted(script(assistant=replies))
    record = rp.run(rp.RolePlay(specify=False, max_turns=1), "Cook", out="run", **endpoint.options)
    assert (said(record)[-1], record.repairs) == ("Solution: Soup.", {})


class Grade(BaseModel):
    score: int


@pytest.mark.parametrize(
    "reply",
    [
        'As in {"score": 1}, I give {"score": 7}',
        'The set {} is empty. {"score": 7} See {}.',
        "\\frac{1}{2} " * 300 + '{"score": 7}',
        '{"score": 7} The data was {"name": "soup"}.',
        '{"broken": } {"score": 7}<|im_end|>{"score": 1}',
    ],
)
def test_a_typed_reply_is_the_last_object_that_validates(scripted, reply):
    async def grade(chat, task):
        return f"scored {(await chat.ask(rp.Agent('grader'), task.text, output=Grade)).score}"

    record = rp.run(grade, "Grade it", out="run", **scripted({"other": [reply]}).options)
    assert (record.stop_reason, record.usage.calls) == ("scored 7", 1)


def test_a_sentence_before_a_structured_turn_is_left_out(scripted):
    turn = json.dumps({"instruction": "List three vegetables that store well.", "input": "", "done": False})
    endpoint = scripted(script(user=[f"Here is my turn: {turn}", INSTRUCTIONS[1], DONE], assistant=SOLUTIONS))
    assert said(rp.run(rp.RolePlay(structured=True), "Cook", out="run", **endpoint.options)) == DIALOGUE
