"""The shapes that the embedded model is held to. Other models never see them.

They end at a sentence, a paragraph, a list item or a code fence: an upper bound on length would cut words short.
"""

from camel_rp.flows.shapes import SENTENCE, turn_pattern

_OPENING = r"[^\s`#*\-0-9]"
# The least length keeps the model from only restating the instruction. Its first line break ends the reply.
_PARAGRAPH = rf"{_OPENING}[^\n]{{130,}}[^\s:：]\n{{0,2}}"
_LEAD_IN = rf"{_OPENING}[^\n]{{15,}}[:：]\n\n?"
_ITEM = r" [^\n]*[^\s:：]"
_LIST = rf"(1\.{_ITEM}(\n\n?[2-7]\.{_ITEM}){{1,6}}|[-*]{_ITEM}(\n[-*]{_ITEM}){{1,6}})\n{{0,2}}"

TASK = SENTENCE
PLAN = rf"1\. {SENTENCE}\n2\. {SENTENCE}\n3\. {SENTENCE}"
INSTRUCTION = rf"Instruction: {SENTENCE}|<TASK_DONE>"
SOLUTION = turn_pattern(_PARAGRAPH, _LEAD_IN, _LIST)


def choice(candidates: int) -> str:
    return rf"Reason: {SENTENCE}\nChoice: ({'|'.join(str(n) for n in range(1, candidates + 1))})"
