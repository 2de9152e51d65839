import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from camel_rp.core.replies.debris import split_reasoning
from camel_rp.text.strings import HIDDEN, mask_code, mask_literals


@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("<think>Hmm.</think>\n\nSoup.", "Hmm.", "Soup."),
        ("\n<THINKING>\nHmm.\n</THINKING>Soup.", "Hmm.", "Soup."),
        ("<think></think>Soup.", "", "Soup."),
        ("<think>One.</think>\n<think>Two.</think>\nSoup.", "One.\n\nTwo.", "Soup."),
        ("Hmm.\n</think>\n\nSoup.", "Hmm.", "Soup."),
        ("keep it simple</think>Solution: Soup.", "keep it simple", "Solution: Soup."),
        ("<think>Maybe a stew, or", "Maybe a stew, or", ""),
        ("<think>Try\n```py\nx = 1\n</think>Soup.", "Try\n```py\nx = 1", "Soup."),
        ("<think>I end with `</think>`.</think>Soup.", "I end with `</think>`.", "Soup."),
        ("Soup.\n<think>More?</think>\nAnd bread.", "", "Soup.\n<think>More?</think>\nAnd bread."),
        ("Solution: <think>Hmm.</think> Soup.", "Hmm.", "Solution:  Soup."),
        ("<think>Hmm.</think>Strip the </think> tag.", "Hmm.", "Strip the </think> tag."),
    ],
)
def test_reasoning_is_parted_from_the_answer(text, reasoning, answer):
    assert split_reasoning(text) == (reasoning, answer)


@pytest.mark.parametrize(
    "text",
    [
        "  No tags.\n",
        "Use:\n```\n<think>x</think>\n```",
        "Use:\n~~~\n</think>\n~~~",
        "Use:\n```\n<think>x\n</think>",
        "Split on `</think>` first.",
        'Split on "</think>" first.',
        "Models reason between <think> and </think> tags.",
        "The reasoning ends at </think> and the answer follows.",
        "It starts with a <think> tag.",
    ],
)
def test_tags_that_are_shown_or_mentioned_stay(text):
    assert split_reasoning(text) == ("", text)


@pytest.mark.parametrize(
    ("text", "visible"),
    [
        ("a\n```py\nx\n```\nb", "a\n\nb"),
        ("a\r\n~~~\r\nx\r\n```\r\n~~~\r\nb", "a\r\n\r\nb"),
        ("a\n````\n```\nx\n```\n````\nb", "a\n\nb"),
        ("Code: ```py\nx\n```\nb", "Code: \nb"),
        ("a\n```\nnever closed", "a\n"),
        ("a `x` b ``y ` z`` c", "a  b  c"),
        ("a ` b\nc ` d", "a ` b\nc ` d"),
        ("say \"x\" and “y” and 'z'", "say  and  and "),
        ("it's 5\" wide, isn't it, or 6\"", "it's 5\" wide, isn't it, or 6\""),
        ("a > b\n> quoted\nc", "a > b\n\nc"),
    ],
)
def test_a_mask_hides_code_and_quotations(text, visible):
    assert mask_literals(text).replace(HIDDEN, "") == visible


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text("`~\"'“”>: \n\rab"))
def test_a_mask_keeps_every_position(text):
    for masked in (mask_code(text), mask_literals(text)):
        assert all(shown in (real, HIDDEN) for shown, real in zip(masked, text, strict=True))
