import pytest

import camel_rp as rp
from tests.support.dialogue import by_position, write


def generate(endpoint, rows, out="run"):
    return list(rp.generate("roleplay", rows, out=out, prompts="mine", **endpoint.options).records())


@pytest.mark.parametrize("path", ["mine/assistant.txt", "mine/roleplay/assistant.txt"])
def test_one_file_replaces_one_prompt(scripted, path):
    write(path, "\ufeffBe a terse {{ assistant_role }}.\r\nFirst: {{ original_task }}\r\n")
    [record] = generate(scripted(by_position), ["Fill {{ user_role }} in"])
    assert record.system_prompts["assistant"] == "Be a terse Expert.\nFirst: Fill {{ user_role }} in"
    shipped = rp.run("roleplay", "Fill {{ user_role }} in", **scripted(by_position).options)
    assert record.system_prompts["user"] == shipped.system_prompts["user"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("assistant", "Do {{ taks }}", "taks.*Choose from.*task"),
        ("repair", "{% if fault == 'flake' %}{{ falt }}{% endif %}", "falt"),
        ("assistant", "Do {task}", r"Write \{\{ task \}\}"),
        ("user", "You are <USER_ROLE>", r"Write \{\{ user_role \}\}"),
        ("assistant", "Do {{ task", "line 1"),
        ("assistant", " \n", "empty"),
        ("asistant", "Do {{ task }}", "assistant.txt"),
    ],
)
def test_a_faulty_prompt_is_reported_before_any_call(scripted, name, text, message):
    write(f"mine/{name}.txt", text)
    endpoint = scripted(by_position)
    with pytest.raises(rp.UsageError, match=message):
        generate(endpoint, ["Plan meals"])
    assert endpoint.requests == []


def test_only_the_columns_that_a_prompt_uses_are_part_of_the_id(scripted):
    write("mine/assistant.txt", "Be {{ tone }}.")
    endpoint = scripted(by_position)
    [first] = generate(endpoint, [{"task": "Plan meals", "tone": "warm", "source": "a"}], "a")
    [same] = generate(endpoint, [{"task": "Plan meals", "tone": "warm", "source": "b"}], "b")
    [other] = generate(endpoint, [{"task": "Plan meals", "tone": "curt", "source": "a"}], "c")
    assert first.id == same.id != other.id
    assert (other.system_prompts["assistant"], other.metadata) == ("Be curt.", {"tone": "curt", "source": "a"})
