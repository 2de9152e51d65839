from hypothesis import given, settings
from hypothesis import strategies as st

from camel_rp.core.agent import Model
from camel_rp.core.backend import Request
from camel_rp.core.requests import RunningKey, request_key

messages = st.fixed_dictionaries({"role": st.sampled_from(["user", "assistant"]), "content": st.text(max_size=5)})
changes = st.tuples(st.integers(0, 2), st.lists(messages, max_size=2), st.sampled_from([None, None, {"enum": []}]))


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(changes, min_size=2, max_size=8))
def test_a_running_key_is_the_key_of_the_whole_request(changes):
    running, said = RunningKey(), []
    for taken_back, added, schema in changes:
        said = said[: len(said) - taken_back] + added
        request = Request(Model(model="m"), said, schema=schema)
        assert running.of(request) == request_key(request)
