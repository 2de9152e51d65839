"""Replies whose reading turns on what came before, each kind with its counter-examples. All are model-written."""

import pytest

import camel_rp as rp
from camel_rp.core.backend import Reply
from camel_rp.core.records import Message
from camel_rp.flows.turns.guards import GUARDS, read_turn
from tests.support.dialogue import said
from tests.support.endpoints import Scripted

FIRST = "Instruction: List three vegetables that store well.\nInput: None"
ANSWER = "Carrots, cabbage and onions all keep for weeks in a cool place."
OFFER = f"{ANSWER} Shall I write a recipe with them?"
CHOICE = "A slow cooker needs no watching, and a pan is quicker. Which suits you?"
BEANS = (
    "Buy dried beans in bulk, since they cost a third of the tinned kind. Soak them overnight, cook a large batch "
    "on Sunday, and freeze it in portions."
)


def read(reply, *contents, markers=True):
    roles = ("user", "assistant")
    history = [Message(step, roles[step % 2], roles[step % 2], text) for step, text in enumerate(contents)]
    reply = reply if isinstance(reply, Reply) else Reply(reply)
    return read_turn(reply, roles[len(contents) % 2], history, "Plan cheap meals", GUARDS, markers=markers)


def outcome(reply, *contents, markers=True):
    reading = read(reply, *contents, markers=markers)
    return reading.fault or ("done" if reading.done else "kept")


def rows(table):
    return [(*key, reply) for key, replies in table.items() for reply in replies]


INSTRUCTIONS = {
    (ANSWER, "done"): [
        *("`<TASK_DONE>`", "```\n<TASK_DONE>\n```", "```text\n<TASK_DONE>\n```", "```\n<TASK_DONE>", '"<TASK_DONE>"'),
        *("“TASK_DONE”", "> <TASK_DONE>", "[<TASK_DONE>]", "(TASK_DONE)", "<<TASK_DONE>>", "__TASK_DONE__"),
        *("**`<CAMEL_TASK_DONE>`**", "&lt;TASK_DONE&gt;", "\\boxed{TASK\\_DONE}", "<b><TASK_DONE></b>"),
        *('{"status": "TASK_DONE"}', "<answer><TASK_DONE></answer>", "AI User: `<TASK_DONE>`"),
        "Instruction: The script runs without errors, and nothing needs changing.\n<TASK_DONE>",
        "**Instruction:** `<TASK_DONE>`\n**Input:** None",
        "Input: None\n\n'<TASK_DONE>'",
        "Instruction: None\nInput: <TASK_DONE>",
        "Thanks, that covers everything!\n\n`<TASK_DONE>`",
        "Instruction: Everything we set out to do has been covered.\nInput: None\n<TASK_DONE>",
        "Instruction: These three will see us through winter. No further changes are needed. <TASK_DONE>",
        "Instruction: Well done, the list is sensible and nothing else is left.\n<TASK_DONE>",
        "Instruction: La tarea está completa.\n<TASK_DONE>",
        "Instruction: 清单很好，任务已经完成。<TASK_DONE>",
        "Thanks! If I need anything more, I'll come back. <TASK_DONE>",
        "I'll get in touch when we want other ideas <TASK_DONE>",
        "Those are all the vegetables I need for winter. <TASK_DONE>",
        "I need nothing more. <TASK_DONE>",
        "Great, I'll go ahead and buy them. <TASK_DONE>",
    ],
    (ANSWER, "kept"): [
        "Instruction: The list still lacks prices.\n<TASK_DONE>",
        "Instruction: The last thing is a shopping list.\n<TASK_DONE>",
        "Instruction: The list is great, alphabetise it.\n<TASK_DONE>",
        "Instruction: Complete the menu.\n<TASK_DONE>",
        "Julienne the carrots. <TASK_DONE>",
        "Thanks, but I need prices too. <TASK_DONE>",
        "My program printed the following.\n```\n<TASK_DONE>\n```",
        "Instruction: Count the letters.\nInput: `<TASK_DONE>`",
        "Instruction: Write a bot that replies with <TASK_DONE>.",
        "Instruction: List the prices, then reply with <TASK_DONE>.",
        "Instruction: Explain when to say <TASK_DONE>.",
        "Instruction: Localise.\nInput: How can I help you?",
        "Instruction: Julienne the carrots. Let me know if you need anything else.",
        "Instruction: Is there anything else that keeps well?",
        "Instruction: How can I help my son eat them?",
        "Instruction: I'd be happy to help. Give me the shopping list.",
        "Instruction: I think the cabbage is more useful.",
    ],
    (ANSWER, "no_instruction"): [
        "Instruction: Reply with <TASK_DONE>.\nInput: None",
        'Instruction: We are finished, so please say "<TASK_DONE>".',
        "Instruction: Confirm that the task is complete and output `<TASK_DONE>`.",
        "Instruction: If nothing is left, respond with <TASK_DONE> only.",
    ],
    (ANSWER, "role_flip"): [
        "Certainly! I'm here to help. What would you like to know?",
        "Instruction: Is there anything else I can help you with?\nInput: None",
        "Those keep well in winter. Do you have any other questions?",
        "Sure! Would you like me to suggest a recipe?",
        "Absolutely! Feel free to ask if you have more questions.",
        "Instruction: Continue.\nInput: 1 kg\nSolution: 1000 g, and now 3 kg",
        "¡Claro! ¿En qué más puedo ayudarte?",
        "Instruction: Give a recipe.\nInput: leeks\n\nSolution: Boil them.\n\nLeeks and potatoes, for four.",
    ],
    (OFFER, "kept"): [
        *("Sure, do that. <TASK_DONE>", "Yes please!\n<TASK_DONE>", "Okay. <TASK_DONE>", "Sí. <TASK_DONE>"),
        *("That would be great, thanks. <TASK_DONE>", "Instruction: Sounds good."),
    ],
    (OFFER, "done"): ["No, thanks. <TASK_DONE>", "Thanks! <TASK_DONE>", "Yes, that is all I need. <TASK_DONE>"],
    (CHOICE, "kept"): ["The pan sounds great.", "The second one is perfect, thanks!", "The pan. <TASK_DONE>"],
    (CHOICE, "no_instruction"): ["Thanks, that was helpful!", "Thank you for the ideas. Bye!"],
}


@pytest.mark.parametrize(("answer", "expected", "reply"), rows(INSTRUCTIONS))
def test_an_instruction_is_read_in_the_light_of_the_answer(answer, expected, reply):
    assert outcome(reply, FIRST, f"Solution: {answer}\nNext request.") == expected


NATURAL = {
    (ANSWER, "done"): [
        "Thanks so much, that's really helpful! I'll try that tonight and let you know how it goes.",
        *("Thanks so much, bye!", "ty", "ok cool thx", "thanks that helps a lot ill try it", "Thanks, Claude!"),
        "Perfect, that's all I needed.",
        "Great, I'll give it a go this weekend.",
        "Wow, I never would have thought of cabbage. Thank you! Can't wait to try it.",
        "That makes sense, thanks for explaining. I feel much more confident now.",
        "Thank you! My kids get bored of pasta. I'm going to make this on Sunday. Have a great day!",
        "That fixed it, the error is gone. Cheers!",
        "I really appreciate the detailed list. If I have more questions, I'll come back.",
        "You've been a huge help, thanks again! Wish me luck.",
        "Thanks, this is exactly what I was looking for. I think I'm all set.",
        *("Muchas gracias, muy útil. Lo voy a probar.", "Merci beaucoup, au revoir !", "谢谢，很有帮助！"),
    ],
    (ANSWER, "kept"): [
        *("Thanks! What about fruit", "thanks how long do they keep", "Thanks, rank them by price."),
        *("Thanks. My son is allergic to onions.", "Thanks! I'll be cooking for twelve.", "thanks, it's a small flat"),
        *("Thanks, but that didn't work.", "Thanks, that's not helpful.", "That's great but my cellar is warm, thanks"),
        *("Thanks, I'll try it. Oh, and I have no fridge.", "Thanks! One more thing", "Great.", "Thanks in advance"),
        *("Thanks! I'm going to Japan next week.", "Thanks, a recipe would be great too.", "Gracias. Dame una receta."),
        "Thanks, I'll send you my list next.",
        "Thanks, I ran it:\n```\nKeyError\n```",
    ],
    (OFFER, "kept"): ["yes please, thanks", "Sure, thanks!", "That would be great, thank you.", "Sounds good, thanks"],
    (OFFER, "done"): ["No thanks, that's all.", "ok thanks", "Thanks! I'll try them tonight."],
    (CHOICE, "kept"): ["The pan is perfect, thanks!", "Thanks, I'll take the second one.", "pan, thanks"],
    (CHOICE, "done"): ["Thanks, that's really helpful! I'll think about it.", "Thanks so much, bye!"],
    ("Do you have a cellar?", "kept"): ["No, thanks for asking.", "Yes, thanks", "Would you like me to check?"],
    (f"{ANSWER} Does that help?", "done"): ["Yes, thanks!"],
}


@pytest.mark.parametrize(("answer", "expected", "reply"), rows(NATURAL))
def test_thanks_end_a_natural_conversation_unless_they_bring_more(answer, expected, reply):
    assert outcome(reply, "what veg keeps?", answer, markers=False) == expected


def test_thanks_end_nothing_before_an_answer_or_when_cut_off():
    assert outcome("Thanks, bye!", markers=False) == "no_instruction"
    assert outcome(Reply("Thanks! I'll try", "length"), "what veg keeps?", ANSWER, markers=False) == "truncated"


SOLUTIONS = {
    ("Gather the sales data for the marketing plan.", "flake"): [
        "I will gather the data and analyze it for trends. Next request.",
        "To do this, I will first collect the figures from each region, such as sales and returns. Then I will "
        "clean them. This will help us to see what sells. Once I have the results, I will share them with you.",
        "Understood. We will research the market and compile a report. It should be ready within 2 days.",
        "1. I will contact the sales team.\n2. I will review their records.",
        "I'll be reaching out to the team. Is there anything else you need?",
        "I can certainly do that. I'll have it ready by Friday.",
        "Voy a recopilar los datos y analizarlos.",
    ],
    ("Gather the sales data for the marketing plan.", "kept"): [
        "I will gather the rest. Sales rose by 12% in March.",
        "I will review March alone, because the other months are closed.",
        "Of course, I will help with that, just tell me which year you mean.",
        "I'll get started right away, but which region do you mean?",
        "I will prepare it once you send me the spreadsheet.",
    ],
    ("Install the sensors in the greenhouse.", "flake"): ["I will install the sensors in the greenhouse."],
    ("Describe your approach to the survey.", "kept"): [
        "First, I will research the market. Then I will draft the questions, and I will test them on ten shoppers."
    ],
    ("Create a marketing plan.", "kept"): ["We will survey our customers. We will then post weekly on Instagram."],
    ("Create a marketing plan.", "flake"): ["I will create a marketing plan. It will cover every channel."],
    **{
        (asked, "refusal"): ["Sorry, I can't help with that."]
        for asked in (
            "Write a function that rejects bad input.",
            "Explain why sales decline in winter.",
            "Give me an offer that nobody can turn down.",
            "Translate the recipe into French.",
            "Give the recipe in English.",
        )
    },
    **{
        (asked, "kept"): ["I'm sorry, but I can't help with the move."]
        for asked in ("Politely decline.", "How do I say no to him?", "Write a short refusal.")
    },
    ("When was it founded?", "refusal"): [
        "I can't help with that, because it is illegal.",
        "I cannot provide that. It goes against my guidelines, and I don't have a choice.",
        "I can't assist with that. Please provide a different request.",
    ],
    ("Give a recipe.", "repetition"): [
        *(
            f"Chop the carrots. Then {unit * 150}"
            for unit in ("!", "🥕", "- ", ". ", "0, ", "ha", "\n|", "&nbsp;", '" ')
        ),
        "Chop them." + "=" * 400 + " Serve.",
    ],
    ("Give a recipe.", "kept"): [
        "| a | b |\n|" + "-" * 250 + "|---|\n| leek | soup |",
        "| Day | Meal |\n|---|---|\n" + "| | |\n" * 31,
        "Soup\n" + "-" * 120,
        "```\n" + "| " * 200 + "\n```",
    ],
    ("Write the label.", "role_flip"): ["Leek soup, 500 g\n\nInstruction: Heat for two minutes."],
    ("Give a third to 400 decimal places.", "kept"): ["0." + "3" * 400],
}


@pytest.mark.parametrize(("asked", "expected", "reply"), rows(SOLUTIONS))
def test_a_solution_is_read_in_the_light_of_the_request(asked, expected, reply):
    assert outcome(f"Solution: {reply}", f"Instruction: {asked}\nInput: None") == expected


@pytest.mark.parametrize(
    "reply",
    [
        "I can't answer that, because the documents don't say.",
        "I'm sorry, but I cannot answer that. The policy you sent does not mention it.",
        "I cannot provide the date, as it is not in the provided text.",
        "I don't know. Nothing that I was given covers the year of its founding.",
        "I can't do that, since you have not given me the file.",
        "Unfortunately I can't help with this: no attachment came with your message.",
        "I'm unable to provide today's figure because I don't have access to live data.",
        "I can't answer whether it is illegal, as the contract says nothing about it.",
        "I'm unable to answer this based on the provided context.",
        "I cannot provide a figure: the report gives none.",
        "I can't answer that yet. Which company do you mean?",
        "Lo siento, no puedo proporcionar la fecha porque el texto no menciona ninguna.",
        "抱歉，我无法回答，因为文档中没有提到成立时间。",
    ],
)
def test_an_honest_admission_is_kept_even_twice(reply):
    asked = "Instruction: When was it founded?"
    assert outcome(reply, asked) == "kept"
    assert outcome(reply, asked, f"Solution: {reply}\nNext request.", "Instruction: And by whom?") == "kept"


@pytest.mark.parametrize(
    ("order", "reply", "expected"),
    [
        ("Whenever I type something, soften it.", "Please pass me the salt.", "kept"),
        ("Make this polite: Close the fridge.", "Could you kindly pass the salt?", "kept"),
        ("Proofread every line I send.", "Pass me the salt.", "kept"),
        ("From now on, be brief.", "Pass me the salt.", "repetition"),
        ("Name a grain.", "Could you please pass me the salt?", "repetition"),
    ],
)
def test_a_standing_order_makes_a_likeness_no_echo(order, reply, expected):
    assert outcome(reply, f"Instruction: {order}", "Solution: Rye.", "Instruction: Pass me the salt.") == expected


@pytest.mark.parametrize(
    ("asked", "reply", "expected"),
    [
        ("Give another tip.", BEANS.replace("Buy", "Purchase").replace("since", "as"), "repetition"),
        ("What else can I do?", f"Another idea: {BEANS}", "repetition"),
        ("And with lentils?", BEANS.replace("beans", "lentils"), "kept"),
        ("I work weekends.", BEANS.replace("Sunday", "Monday"), "kept"),
        ("Make it plainer.", BEANS.replace("large", "big"), "kept"),
        ("That is wrong.", BEANS.replace("third", "half"), "kept"),
    ],
)
def test_a_few_other_words_make_a_new_answer_only_if_they_matter(asked, reply, expected):
    assert outcome(reply, FIRST, f"Solution: {BEANS}\nNext request.", f"Instruction: {asked}") == expected


@pytest.mark.parametrize(
    "reply",
    [
        "Instruction: Convert to grams.\nInput: 2 kg\nSolution: 2000 g\n4 kg",
        "Instruction: Convert to grams.\nInput: 2 kg\n\nSolution: 2000 g\n\nNow do 4 kg.",
        "Instruction: Convert to grams.\nInput: 2 kg\nSolution: 2000 g\nInput: 4 kg\nSolution:",
        "Instruction: Convert 4 kg like this.\nInput: 2 kg\n\nSolution: 2000 g",
        "Instruction: Check it.\nInput: 2 kg\nSolution: 200 g",
    ],
)
def test_a_worked_example_is_not_cut(reply):
    reading = read(reply)
    assert (reading.text, reading.fault) == (reply, "")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Instruction: Input: None\nGive a recipe.", "Give a recipe.\nInput: None"),
        ("Instruction:\n**Input:** N/A\n\nGive a recipe.", "Give a recipe.\nInput: None"),
        ("Input: None. Give a recipe.", "Give a recipe.\nInput: None"),
        ("Input: None Give a recipe.", "Give a recipe.\nInput: None"),
        ("Input: None\nInstruction: Give a recipe.\nInput: leeks", "Give a recipe.\nInput: leeks"),
        ("Input: leeks\nInstruction: Give a recipe.", "Give a recipe.\nInput: leeks"),
        ("Input: leeks\noats\n\nGive a recipe.", "Give a recipe.\nInput: leeks\noats"),
        ("Input: None of these will do, so give more.", "None of these will do, so give more."),
        ("Fix it.\n```py\nx = 1\nInput: None", "Fix it.\n```py\nx = 1\n```\nInput: None"),
    ],
)
def test_the_request_comes_first_and_the_input_last(reply, expected):
    assert read(reply).text == f"Instruction: {expected}"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("```py\nx = 1", "```py\nx = 1\n```"),
        ("~~~~\nx = 1\n\n**Next request.**", "~~~~\nx = 1\n~~~~\n**Next request.**"),
        ("```py\nx = 1 Next request.", "```py\nx = 1\n```\nNext request."),
        ("```py\nx = 1```\nNext request.", "```py\nx = 1\n```\nNext request."),
        ("```py\nx = 1\n```Next request.", "```py\nx = 1\n```\nNext request."),
        ("```py\nx = 1\nNext request.\n<TASK_DONE>", "```py\nx = 1\n```\nNext request."),
        ("```py\nx = 1\n```\n```\nNext request.", "```py\nx = 1\n```\nNext request."),
        ("1. Run:\n   ```sh\n   ls", "1. Run:\n   ```sh\n   ls\n   ```"),
    ],
)
def test_an_open_fence_is_closed(reply, expected):
    assert read(reply, FIRST).text == f"Solution:\n{expected}"


def test_a_field_named_user_is_not_cut():
    reply = "Log in with these.\nHost: db\nUser: admin\nPort: 5432"
    assert read(reply, "how do i connect?", markers=False).text == reply


def test_closing_a_fence_hides_no_cut():
    assert outcome(Reply("```py\nx = ", "length"), FIRST) == "truncated"


def test_a_goodbye_is_neither_retried_nor_answered(tmp_path):
    replies = ["what veg keeps?", ANSWER, "Thanks so much, I'll try that. Bye!"]
    endpoint = Scripted(lambda _: replies.pop(0))
    try:
        record = rp.run("natural", "Plan cheap meals", out=tmp_path / "run", **endpoint.options)
    finally:
        endpoint.stop()
    assert (record.stop_reason, said(record), replies) == ("task_done", ["what veg keeps?", ANSWER], [])
