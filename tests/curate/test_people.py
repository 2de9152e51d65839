"""The section on how the users write, in `curate` and `compare`."""

import json

import camel_rp as rp
from tests.curate.curate_runs import prose
from tests.support.dialogue import write


def imported(name, conversations):
    def messages(number, asked):
        pairs = ((("user", text), ("assistant", prose(f"{number}{text}"))) for text in asked)
        return [{"role": role, "content": text} for pair in pairs for role, text in pair]

    rows = (json.dumps({"messages": messages(*each)}) for each in enumerate(conversations))
    return rp.import_run(write(f"{name}.jsonl", "\n".join(rows)), out=name)


def test_a_habit_stands_out_beside_real_people_and_beside_another_run(cli):
    imported("real", [[f"what is the {prose(n, 7)}?", f"and {prose(-n, 5)}"] for n in range(1, 21)])
    later = [f"Thanks, that helps. {prose(n, 37)}" if n < 6 else f"And {prose(n, 39)}" for n in range(20)]
    made = imported("made", [[f"what is the {prose(n, 7)}?", text] for n, text in enumerate(later)])
    report = made.curate()
    people = report.profile.people
    assert (people.turns, people.first.words, people.later.words) == ((2, 2, 2), (10, 10, 10), (40, 40, 40))
    assert (people.first.lower_case, people.first.questions, people.later.thanks) == (1, 1, 0.3)
    assert (people.later.opening, people.later.distinct_openings) == ({"thanks that helps": 0.3}, 0.75)
    assert '30% of follow-ups begin with the same words, "thanks that helps"' in str(report)
    compared = cli("compare", "real", "made").stdout
    assert "In B, follow-ups have a median of 40 words, against 6 for A" in compared
    assert "of first messages" not in compared


def test_a_script_without_spaces_is_measured_and_what_a_language_lacks_is_left_out():
    chinese = imported("zh", [[f"请问我的订单在哪里{chr(0x4E00 + n)}？"] for n in range(10)]).curate()
    first = chinese.profile.people.first
    assert (first.words[1], first.lower_case, first.thanks, first.opening) == (5, None, 1, {"请问我的订单": 1})
    assert "lower case" not in str(chinese)
    thai = imported("th", [[f"วันนี้อากาศเป็นอย่างไร {n}"] for n in range(10)]).curate().profile.people.first
    assert (thai.lower_case, thai.thanks, thai.questions) == (None, None, None) and thai.words[1] > 4
