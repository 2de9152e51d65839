"""Lists as models write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camel_rp.taskmaker.lists import read_list

A, B = "Plan a budget for 2.5 years.", "Draft a lease: short and plain."


@pytest.mark.parametrize(
    "reply",
    [
        f"1. {A}\n2. {B}",
        f"Sure! Here are two tasks:\r\n\r\n1) {A}\r\n\r\n2) {B}\r\n\r\nLet me know if you want more.",
        f"1. {A}\n2. {B}\nBoth suit a beginner.",
        f"- {A}\n- {B}",
        f"## Money\n* {A}\n---\n## Law\n* {B}",
        f"• {A}\n•{B}",
        f"1. **{A}**\n2. **{B}**",
        f"**1.** {A}\n**2.** {B}",
        f"**1. {A}**\n**2. {B}**",
        f"**Task 1:** {A}\n**Task 2**: {B}",
        f"### Task 1:\n{A}\n\n### Task 2:\n{B}",
        f'(1) "{A}"\n(2) “{B}”',
        f" 9. {A}\n10. {B}",
        f"1. Plan a budget\n   for 2.5 years.\n2. {B}",
        f"Tasks: 1. {A} 2. {B}",
        f"[1] {A} [2] {B}",
        f"１．{A}\n二、{B}",
        f"١. {A}\n٢. {B}",
        f"a) {A}\nb) {B}",
        f"{A}\n{B}",
        f"Voici deux idées.\n\n{A}\n{B}\n\nBon courage.",
        f"Here you go!\n\n{A}\n\n{B}\n\nI hope this helps.",
        f"```\n1. {A}\n2. {B}\n```",
        f'["{A}", "{B}"]',
        f'Here:\n```json\n[\n  "1. {A}",\n  "2. {B}",\n]\n```',
        f'{{"tasks": [{{"id": 1, "title": "Budget", "task": "{A}"}}, {{"id": 2, "task": "{B}"}}]}}',
    ],
)
def test_every_shape_gives_the_same_items(reply):
    assert read_list(reply) == [A, B]


@pytest.mark.parametrize(
    "reply",
    [f"1. {A}\n2. {B}\n3. Write a", f"1. {A}\n2. {B}\n", f"1. {A}\n2. {B}\n3.", f'["{A}", "{B}", "Write a'],
)
def test_only_the_item_that_was_cut_off_is_dropped(reply):
    assert read_list(reply, cut_off=True) == [A, B]


@pytest.mark.parametrize(
    "item",
    ['Parse this: ["a", "b"] into a set.', "Compute 2**8 and 3**4.", "Explain __init__ and *args.", "3D-print a gear."],
)
def test_an_item_keeps_its_own_symbols(item):
    assert read_list(f"1. {item}\n2. {A}") == [item, A]


def test_a_title_keeps_its_details():
    reply = "1. **Budget**\n   - Plan two years.\n2. **Lease**: Draft one.\n3. **Tax**\nFile a return."
    assert read_list(reply) == ["Budget: Plan two years.", "Lease: Draft one.", "Tax: File a return."]


def test_names_lose_their_descriptions():
    reply = "1. **Vet** (animals)\n2. C++ Programmer - writes code\n   - fast\n3. 会计师：管账\n4. Co-Pilot."
    assert read_list(reply, names=True) == ["Vet", "C++ Programmer", "会计师", "Co-Pilot"]


@pytest.mark.parametrize("reply", ["", "Here are the tasks:", "1.\n2.\n3. ...", "[]", '{"tasks": []}', '[{"a":' * 9999])
def test_a_reply_without_items_gives_none(reply):
    assert read_list(reply) == []


@given(st.text('ab1.-*#"[]{}:, \n\t\u2028'), st.booleans(), st.booleans())
def test_any_text_gives_single_lines(reply, names, cut_off):
    assert all(item.splitlines() == [item.strip()] for item in read_list(reply, names=names, cut_off=cut_off))
