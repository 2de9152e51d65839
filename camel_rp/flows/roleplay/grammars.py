"""The shapes that the embedded model is held to. Other models never see them.

They end at a sentence, a paragraph, a list item or a code fence: an upper bound on length would cut words short.
"""

from camel_rp.flows.shapes import turn_pattern

# A Latin capital, or a character of any other script.
_CAPITAL = r"[^\x00-@\[-\x7f\u2000-\u303f]"
_WORDS = r"[^\n.。।?？!:*#<>]"
_SENTENCE = rf"{_CAPITAL}{_WORDS}{{8,}}((\.[0-9a-z]|e\.g\.|i\.e\.){_WORDS}*)*[.。।?？]"

_OPENING = r"[^\s`#*\-0-9]"
# The least length keeps the model from only restating the instruction. Its first line break ends the reply.
_PARAGRAPH = rf"{_OPENING}[^\n]{{130,}}[^\s:：]\n{{0,2}}"
_LEAD_IN = rf"{_OPENING}[^\n]{{15,}}[:：]\n\n?"
_ITEM = r" [^\n]*[^\s:：]"
_LIST = rf"(1\.{_ITEM}(\n\n?[2-7]\.{_ITEM}){{1,6}}|[-*]{_ITEM}(\n[-*]{_ITEM}){{1,6}})\n{{0,2}}"

TASK = _SENTENCE
PLAN = rf"1\. {_SENTENCE}\n2\. {_SENTENCE}\n3\. {_SENTENCE}"
INSTRUCTION = rf"Instruction: {_SENTENCE}|<TASK_DONE>"
SOLUTION = turn_pattern(_PARAGRAPH, _LEAD_IN, _LIST)


def choice(candidates: int) -> str:
    return rf"Reason: {_SENTENCE}\nChoice: ({'|'.join(str(n) for n in range(1, candidates + 1))})"
