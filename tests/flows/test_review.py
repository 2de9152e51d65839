import json

import pytest

import camel_rp as rp
from tests.support.dialogue import DIALOGUE, INSTRUCTIONS, SOLUTIONS, lines_of, said, script, text_of

WRONG = "Solution: Lettuce, cress and basil all keep for months.\nNext request."
REASON = "Lettuce wilts within days."
FINE, OBJECTION = json.dumps({"reason": "Fine.", "ok": True}), json.dumps({"reason": REASON, "ok": False})
OUTAGE = {"status": 402, "body": {"error": {"message": "No credit left", "code": "insufficient_quota"}}}


def play(endpoint, **options):
    return rp.run("roleplay", "Plan cheap meals", specify=False, review=True, **(endpoint.options | options))


def test_an_objection_is_a_repair_note_and_makes_a_pair(scripted, cli):
    endpoint = scripted(script(assistant=[WRONG, *SOLUTIONS], other=[OBJECTION, FINE]))
    record = play(endpoint, out="run")
    assert (said(record), record.repairs) == (DIALOGUE, {"review": 1})
    assert all(part in text_of(endpoint.sent_to("other")[0]) for part in (INSTRUCTIONS[0], WRONG))
    assert [REASON in text_of(request) for request in endpoint.sent_to("assistant")] == [False, True, False]
    cli("export", "run", "--format", "preference", "--out", "pairs.jsonl")
    [pair] = lines_of("pairs.jsonl")
    assert "Carrots" in pair["chosen"][0]["content"]
    assert "Lettuce" in pair["rejected"][0]["content"]


def test_three_objections_end_the_conversation(scripted):
    record = play(scripted(script(assistant=[WRONG], other=[OBJECTION])))
    assert (record.stop_reason, record.completed, said(record)) == ("review", False, [])


def test_a_reviewer_that_cannot_answer_costs_no_turn(scripted):
    assert said(play(scripted(script(other=["I am not sure."])))) == DIALOGUE


def test_the_reviewer_can_have_a_model_of_its_own(scripted):
    endpoint = scripted(script(strict=[FINE]))
    play(endpoint, roles={"reviewer": {"model": "strict"}})
    assert (len(endpoint.sent_to("strict")), endpoint.sent_to("other")) == (3, [])


@pytest.mark.parametrize("answered", range(1, 10))
def test_a_pause_at_any_call_changes_nothing_and_buys_nothing_twice(scripted, answered):
    def answer(request):
        if len(endpoint.requests) > answered and is_down:
            return OUTAGE
        served.append(request)
        text = text_of(request)
        if request["model"] == "other":
            return OBJECTION if "Lettuce" in text else FINE
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        return (
            WRONG
            if (request["model"], turn) == ("assistant", 0) and REASON not in text
            else script()[request["model"]][turn]
        )

    endpoint, served, is_down = scripted(answer), [], True
    with pytest.raises(rp.Paused):
        play(endpoint, out="run")
    is_down = False
    record = play(endpoint, out="run")
    assert (said(record), record.repairs, len(served)) == (DIALOGUE, {"review": 1}, 10)
