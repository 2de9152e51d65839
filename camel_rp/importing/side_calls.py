"""Telling the model calls of a trace that are no turn of its conversation, such as one that writes a title."""

from collections import defaultdict

from camel_rp.importing.gists import forms_of, gists_of
from camel_rp.importing.spans import ModelCall


def side_calls(calls: list[ModelCall]) -> set[int]:
    """The indexes of the side calls: those whose reply no later call is sent, given one more sign.

    Either their agent later went on from an earlier reply, or the call has no history and its agent uses several system
    prompts.
    """
    spoken_at: dict[bytes, list[int]] = defaultdict(list)
    heard, goes_on, prompts = set[int](), set[int](), defaultdict[str, set[str]](set)
    passed_over: set[int] = set()
    for place, call in enumerate(calls):
        replies = [at for message in call.heard for form in forms_of(message) for at in spoken_at.get(form, ())]
        if replies:
            heard.update(replies)
            goes_on.add(place)
            passed_over.update(at for at in range(min(replies), place) if calls[at].agent == call.agent)
        for message in call.said:
            for gist in gists_of(message):
                spoken_at[gist].append(place)
            prompts[call.agent].add(call.system)
    apart = {place for place, call in enumerate(calls) if place not in goes_on and len(prompts[call.agent]) > 1}
    return {place for place in (passed_over | apart) - heard if calls[place].said}
