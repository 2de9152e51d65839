"""Tool schemas as people publish them."""

import json

import pytest

import camel_rp as rp
from tests.support.api import script
from tests.support.dialogue import write
from tests.support.teams import calling

TEXT = {"type": "string"}


def an_object(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def play(endpoint, parameters, name="find", **options):
    write("api.json", json.dumps([{"name": name, "parameters": parameters}]))
    return rp.run("natural", "Find it", tools=["api.json"], specify=False, out="run", **endpoint.options | options)


def offered(endpoint):
    return endpoint.sent_to("assistant")[0]["tools"][0]["function"]


@pytest.mark.parametrize(
    ("published", "sent", "told"),
    [
        ({"type": "float"}, {"type": "number"}, "float"),
        ({"type": "any", "description": "A value"}, {"description": "A value"}, "types"),
        ({"type": "tuple", "items": {"type": "String"}}, {"type": "array", "items": TEXT}, "types"),
        ({"type": "array"}, {"type": "array", "items": {}}, "items"),
        ({"type": "dict"}, {"type": "object", "properties": {}, "additionalProperties": True}, "properties"),
        (TEXT | {"enum": ["a"], "nullable": True}, {"type": ["string", "null"], "enum": ["a", None]}, "nullable"),
    ],
)
def test_a_schema_is_brought_to_one_form_and_the_change_is_told(scripted, capsys, published, sent, told):
    endpoint = scripted(script("Done."))
    play(endpoint, an_object(type=published))
    assert offered(endpoint)["parameters"] == an_object(type=sent)
    assert told in capsys.readouterr().err


def test_a_sound_schema_is_sent_as_it_is(scripted, capsys):
    parameters = an_object(nullable=TEXT | {"default": {"type": "dict"}}, items={"type": "array", "items": TEXT})
    endpoint = scripted(script("Done."))
    play(endpoint, parameters)
    assert offered(endpoint)["parameters"] == parameters
    assert "schemas" not in capsys.readouterr().err


def test_a_dotted_name_is_offered_with_underscores_and_still_meets_its_expected_call(scripted):
    tools = [{"name": "math.gcd", "parameters": an_object(a={"type": "integer"}) | {"type": "dict"}}]
    rows = [{"task": "Find it", "tools": tools, "expected": [{"name": "math.gcd", "arguments": {"a": 4}}]}]
    endpoint = scripted(script(calling(("math_gcd", {"a": 4})), "It is 4."))
    run = rp.generate("natural", rows, out="run", specify=False, calls_column="expected", **endpoint.options)
    assert (offered(endpoint)["name"], [record.kept for record in run.records()]) == ("math_gcd", [True])


@pytest.mark.parametrize(
    ("arguments", "bad_calls"),
    [({"id": "7", "note": None}, 0), ({"id": "7", "to": {"city": None}}, 0), ({"id": None}, 1)],
)
def test_null_may_stand_for_an_optional_argument_alone(scripted, arguments, bad_calls):
    endpoint = scripted(script(calling(("find", arguments)), "Done."))
    record = play(endpoint, an_object(["id"], id=TEXT, note=TEXT, to=an_object(city=TEXT)))
    assert record.repairs.get("bad_call", 0) == bad_calls


@pytest.mark.parametrize(("arguments", "bad_calls"), [({"shop": "a", "email": "b"}, 0), ({"shop": "a"}, 1)])
def test_a_choice_at_the_top_is_sent_as_one_object_and_still_checked(scripted, arguments, bad_calls):
    by_id = an_object(["shop", "id"], shop=TEXT, id=TEXT)
    choice = {"anyOf": [{"$ref": "#/$defs/id"}, an_object(["shop", "email"], shop=TEXT, email=TEXT)]}
    endpoint = scripted(script(calling(("find", arguments)), "Done."))
    record = play(endpoint, choice | {"$defs": {"id": by_id}})
    assert offered(endpoint)["parameters"] == an_object(["shop"], shop=TEXT, id=TEXT, email=TEXT) | {
        "$defs": {"id": by_id}
    }
    assert record.repairs.get("bad_call", 0) == bad_calls
    assert rp.Run("run").replay(record.id) == record
