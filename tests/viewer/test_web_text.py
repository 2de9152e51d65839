"""A message keeps every letter, digit and operator on its way into HTML."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from camel_rp.viewer.web.markup import to_html
from tests.viewer.messages import LETTERS, MUST_STAND, OPERATORS, PIECES, SETTINGS, never_markup

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=400)


@st.composite
def formulas(draw):
    formula = draw(st.sampled_from(LETTERS))
    for _ in range(draw(st.integers(1, 4))):
        space = draw(st.sampled_from(["", " "]))
        formula += f"{space}{draw(st.sampled_from(OPERATORS))}{space}{draw(st.sampled_from(LETTERS))}"
    return formula


def shown(text):
    parts, parser = [], HTMLParser()
    parser.handle_data = parts.append
    parser.handle_starttag = lambda tag, _: parts.append("\n" * (tag in ("p", "br", "li", "pre")))
    parser.feed(to_html(text))
    parser.close()
    return "".join(parts)


@seeded
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join))
def test_any_message_keeps_its_letters_and_digits_in_order_and_gains_nothing(text):
    assert never_markup(shown(text)) == never_markup(text)
    rest = iter(text)
    assert all(character in rest for character in "".join(shown(text).split()))


@seeded
@given(st.sampled_from(SETTINGS), formulas(), formulas())
def test_a_formula_stands_as_it_was_written_wherever_it_is(setting, first, second):
    found = shown(setting.format(first, second))
    assert first in found
    assert second in found


@pytest.mark.parametrize("text", MUST_STAND)
@pytest.mark.parametrize("before", ["", "Solution: Like this.\n\n"])
def test_what_markdown_would_change_stands_as_it_was_said(before, text):
    assert text in shown(before + text)


@seeded
@given(st.lists(st.sampled_from([piece for piece in PIECES if "|" not in piece]), max_size=40).map("".join))
def test_without_a_fence_or_a_table_no_sign_is_left_out(text):
    assume("```" not in text and "~~~" not in text)
    assert "".join(shown(text).split()) == "".join(text.split())


def test_markup_is_formatted_round_its_signs():
    text = "# Plan\n\nUse **rolling means** of `close`.\n\n- soon\n\n| a | |\n|:-:|--:|\n| 1 | 2 |\nNext request."
    assert re.sub(r'<span class="markup">(.*?)</span>', r"\1", to_html(text)) == (
        "<h1># Plan</h1><p>Use <strong>**rolling means**</strong> of <code>`close`</code>.</p>"
        '<ul><li><span class="sign">- </span>soon</li></ul><table><thead><tr><th class="align-center">a</th>'
        '<th class="align-right"></th></tr></thead><tbody><tr><td class="align-center">1</td>'
        '<td class="align-right">2</td></tr></tbody></table><p>Next request.</p>'
    )


@pytest.mark.parametrize(
    ("text", "linked"),
    [
        ("请看https://a.invalid/docs，然后运行。", ["https://a.invalid/docs"]),
        ("见https://a.invalid/x?y=1了解更多（或https://b.invalid）", ["https://a.invalid/x?y=1", "https://b.invalid"]),
        ("詳しくはhttps://a.invalid/aをご覧ください", ["https://a.invalid/a"]),
        ("ดูที่https://a.invalid/aครับ", ["https://a.invalid/a"]),
        ("انظر https://a.invalid/a، ثم", ["https://a.invalid/a"]),
        ("(«https://a.invalid/Zürich_(Stadt)»).", ["https://a.invalid/Zürich_(Stadt)"]),
        ("https://a.invalid/wiki/北京是首都", []),
    ],
)
def test_a_link_ends_where_its_address_does(text, linked):
    assert (re.findall('href="(.*?)"', to_html(text)), shown(text).strip()) == (linked, text)
