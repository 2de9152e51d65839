import re
from itertools import count

import pytest

import camel_rp as rp
from tests.support.dialogue import DONE, INSTRUCTIONS, lines_of, said, text_of

DRAFTS = [f"Solution: Keep {food} in a cool place.\nNext request." for food in ("carrots", "onions", "beets")]
HUMAN = ["--no-specify", "--critic", "human", "--out", "run"]


def script(*verdicts, drafts=DRAFTS):
    return {"user": [INSTRUCTIONS[0], DONE], "assistant": drafts, "other": list(verdicts)}


def play(endpoint, **options):
    return rp.run(rp.RolePlay(specify=False, critic="model"), "Store food", out="run", **endpoint.options, **options)


def order_in(text):
    return sorted(DRAFTS, key=text.index)


def pairs():
    rp.Run("run").export("pairs.jsonl", format="preference", keep_markers=True)
    return [(pair["chosen"][-1]["content"], pair["rejected"][-1]["content"]) for pair in lines_of("pairs.jsonl")]


@pytest.mark.parametrize(
    "verdict",
    [
        "Reason: It is the most exact.\nChoice: 2",
        "**Choice:** Candidate 2\n**Reason:** the right answer is 3 weeks.",
        '{"choice": 2, "reason": "The answer: 1 is vague."}',
        "<think>Choice: 1</think>I pick option 2.",
        "2",
    ],
)
def test_the_pick_goes_on_and_the_losers_become_pairs(scripted, verdict):
    endpoint = scripted(script(verdict))
    record = play(endpoint)
    [question] = endpoint.sent_to("other")
    first, picked, last = order_in(text_of(question))
    assert said(record) == [INSTRUCTIONS[0], picked]
    assert [draft for draft in DRAFTS if re.search("Keep.*", draft)[0] in text_of(endpoint.requests[-1])] == [picked]
    assert sorted(pairs()) == sorted([(picked, first), (picked, last)])
    assert not any("n" in request for request in endpoint.requests)


def test_a_critic_that_always_takes_the_first_does_not_always_get_the_first_draw(scripted):
    draws = count()

    def answer(request):
        if request["model"] == "assistant":
            return DRAFTS[next(draws) % 3]
        return INSTRUCTIONS[0] if request["model"] == "user" else "Choice: 1"

    flow = rp.RolePlay(specify=False, critic="model", max_turns=1)
    tasks = [f"Store food for {days} days" for days in range(2, 14)]
    run = rp.generate(flow, tasks, out="run", concurrency=1, **scripted(answer).options)
    assert {said(record)[1] for record in run.records()} == set(DRAFTS)


def test_an_unreadable_verdict_costs_no_turn_and_makes_no_pair(scripted):
    endpoint = scripted(script("They are all fine.", "Choice: 9"))
    record = play(endpoint)
    assert (record.stop_reason, record.turns, len(endpoint.sent_to("other"))) == ("task_done", 1, 3)
    with pytest.raises(rp.UsageError):
        pairs()


def test_broken_and_equal_drafts_are_not_put_to_the_critic(scripted):
    endpoint = scripted(script("Choice: 1", drafts=[DRAFTS[0], "", DRAFTS[0]]))
    assert said(play(endpoint))[1] == DRAFTS[0]
    assert endpoint.sent_to("other") == []


def test_the_critic_can_pick_the_instruction(scripted):
    endpoint = scripted(script("Choice: 1") | {"user": INSTRUCTIONS})
    record = play(endpoint, critic_for="user", candidates=2, max_turns=1)
    assert said(record)[0] == min(INSTRUCTIONS, key=text_of(endpoint.sent_to("other")[0]).index)
    assert len(endpoint.sent_to("assistant")) == 1


def test_a_person_picks_by_number_and_is_asked_again_after_nonsense(scripted, cli):
    result = cli("run", "Store food", *HUMAN, *scripted(script()).flags, typed="what?\n7\n3 the best, 1 is vague\n")
    picked = order_in(result.stderr)[2]
    assert result.exit_code == 0
    assert result.stderr.count("Type a number from 1 to 3.") == 2
    assert f"AI assistant (picked)\n{picked}" in result.stdout
    assert {chosen for chosen, _ in pairs()} == {picked}


def test_a_person_can_leave_and_come_back_to_the_same_candidates(scripted, cli):
    endpoint = scripted(script())
    left = cli("run", "Store food", *HUMAN, *endpoint.flags, typed="")
    back = cli("run", "Store food", *HUMAN, *endpoint.flags, typed="1\n")
    assert (left.exit_code, back.exit_code) == (3, 0)
    assert order_in(left.stderr) == order_in(back.stderr)
    assert re.findall(r"Solution: .*\nNext request.", back.stdout) == order_in(back.stderr)[:1]
    assert len(endpoint.sent_to("assistant")) == 3
