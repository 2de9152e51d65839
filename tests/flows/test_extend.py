import json

import pytest

import camel_rp as rp
from tests.support import runs
from tests.support.api import TOOLS
from tests.support.dialogue import lines_of, said, text_of
from tests.support.teams import calling, check_strictly

QUESTIONS = ["How long does it keep in a fridge?", "Can it be frozen as well?", "Which wine goes with it?"]
ANSWERS = ["Three days, in a closed box.", "Yes, for up to two months.", "A dry white one suits it."]


def row(*texts, system="", **columns):
    messages = [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(texts)]
    return {"messages": [{"role": "system", "content": system}] * bool(system) + messages, **columns}


SOUP = row("Give me a soup recipe.", "Simmer leeks and potatoes.", system="You are a cook.", level="easy")


def follow_up(request):
    if request["model"] == "user":
        question = next((each for each in QUESTIONS if each not in text_of(request)), "And for dessert?")
        return json.dumps({"to_do": ["more"], "message": question})
    return next(
        (a for q, a in zip(QUESTIONS, ANSWERS, strict=True) if q in request["messages"][-1]["content"]), "Salt."
    )


def extend(endpoint, rows, turns, **options):
    source = rp.import_run(rows, out="imported")
    return list(rp.generate("", source, extend=turns, out="longer", **endpoint.options | options).records())


def test_a_single_turn_gains_turns_under_its_own_system_prompt(scripted, cli):
    endpoint = scripted(follow_up)
    rp.import_run([SOUP], out="imported")
    assert cli("generate", "imported", "--extend", 2, "--out", "longer", *endpoint.flags).exit_code == 0
    [record] = rp.Run("longer").records()
    assert said(record)[2:] == [QUESTIONS[0], ANSWERS[0], QUESTIONS[1], ANSWERS[1]]
    assert (record.usage.calls, record.metadata) == (5, {"level": "easy"})
    assert endpoint.sent_to("assistant")[0]["messages"] == [
        *SOUP["messages"],
        {"role": "user", "content": QUESTIONS[0]},
    ]
    assert "You are a cook" not in text_of(endpoint.sent_to("user")[0])
    rp.Run("longer").export("out.jsonl")
    assert lines_of("out.jsonl") == [row(*said(record), system="You are a cook.")]


def test_a_higher_number_goes_on_and_buys_nothing_again(scripted):
    endpoint = scripted(follow_up)
    assert [record.turns for record in extend(endpoint, [SOUP], 1)] == [2]
    assert [record.turns for record in extend(endpoint, [SOUP], 3)] == [4]
    assert len(endpoint.requests) == 3 * 2 + 1  # The verdict on the last answer.
    with pytest.raises(rp.UsageError, match="extend: 3 there, 2 now; a limit can only be raised"):
        extend(endpoint, [SOUP], 2)


def test_rows_that_open_alike_are_each_extended(scripted):
    rows = [row("Name a soup.", "Leek soup."), row("Name a soup.", "Pea soup.")]
    endpoint = scripted(follow_up)
    extend(endpoint, rows[1:], 1)
    assert sorted(said(record)[1] for record in extend(endpoint, rows, 1)) == ["Leek soup.", "Pea soup."]


def test_an_unanswered_message_is_answered_as_the_first_turn(scripted):
    [record] = extend(scripted(follow_up), [row("Name a soup.", "Leek soup.", "What does it lack?")], 2)
    assert said(record)[3:] == ["Salt.", QUESTIONS[0], ANSWERS[0]]


def test_named_speakers_take_the_two_seats(scripted):
    endpoint = scripted(follow_up)
    named = [message | {"name": name} for message, name in zip(SOUP["messages"][1:], ("ann", "chef"), strict=True)]
    extend(endpoint, [{"messages": named}], 1)
    assert [m["role"] for m in endpoint.sent_to("assistant")[0]["messages"]] == ["user", "assistant", "user"]
    own = endpoint.sent_to("user")[0]["messages"][2]
    assert (own["role"], json.loads(own["content"])["message"]) == ("assistant", "Give me a soup recipe.")


def test_a_role_play_goes_on_with_its_markers_and_exports_as_one(scripted):
    pilot = runs.generate(scripted(runs.dialogue(1)), ["Build a tool"])
    endpoint = scripted(runs.dialogue(5))
    longer = rp.generate(rp.RolePlay(), pilot, extend=1, out="longer", **endpoint.options)
    whole = runs.generate(endpoint, ["Build a tool"], out="whole", max_turns=2)
    assert said(next(longer.records())) == said(next(whole.records()))
    assert longer.to_dataset()["messages"][0] == whole.to_dataset()["messages"][0]


def test_its_tools_are_played_by_a_model(scripted):
    endpoint = scripted(
        {
            "user": ["Please cancel order 7."],
            "assistant": [calling(("cancel_order", {"order_id": 7})), "It is cancelled."],
            "other": ['{"status": "cancelled"}'],
        }
    )
    [record] = extend(endpoint, [row("Hello.", "How can I help?", tools=TOOLS)], 1)
    assert said(record)[-2:] == ['{"status":"cancelled"}', "It is cancelled."]
    check_strictly(endpoint.sent_to("assistant")[-1]["messages"], endpoint.sent_to("assistant")[-1]["tools"])


def test_only_kept_conversations_are_extended_and_they_can_be_judged(scripted):
    verdict = json.dumps({"reason": "Fine.", "score": 9, "first_bad_turn": None})
    endpoint = scripted(lambda request: verdict if request["model"] == "judge" else follow_up(request))
    rp.import_run([SOUP, row("Hi.", "Hello.")], out="imported").curate(min_chars=20)
    longer = rp.generate("", "imported", extend=1, out="longer", judge_model="judge", min_score=8, **endpoint.options)
    assert [(record.task, record.score, record.kept) for record in longer.records()] == [
        (SOUP["messages"][1]["content"], 9, True)
    ]


def test_an_imported_conversation_can_be_forked(scripted):
    run, endpoint = rp.import_run([SOUP], out="imported"), scripted(follow_up)
    fork = run.fork(next(run.records()).id, at=1, edit=QUESTIONS[1], max_turns=1, **endpoint.options)
    assert said(fork) == [QUESTIONS[1], ANSWERS[1]]
    assert endpoint.requests[0]["messages"][0]["content"] == "You are a cook."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["imported", "--out", "longer"], "give --extend N"),
        (["imported", "--extend", 1, "--out", "imported"], "another --out"),
        (["tasks.txt", "--extend", 1, "--out", "longer"], "camel-rp import"),
        (["imported", "--extend", 1, "--specify", "--out", "longer"], "--specify is for a new conversation"),
    ],
)
def test_what_cannot_be_extended_is_refused_before_any_call(scripted, cli, arguments, message):
    endpoint = scripted(follow_up)
    rp.import_run([SOUP], out="imported")
    runs.task_file(1)
    result = cli("generate", *arguments, *endpoint.flags)
    assert (result.exit_code, endpoint.requests) == (2, [])
    assert message in result.stderr
