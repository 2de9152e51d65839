"""The shapes that the embedded model is held to. Other models never see them."""

_SENTENCE = r"[A-Z][^\n.:*#<>]{15,200}\."

TASK = _SENTENCE
PLAN = rf"1\. {_SENTENCE}\n2\. {_SENTENCE}\n3\. {_SENTENCE}"
INSTRUCTION = rf"Instruction: {_SENTENCE}|<TASK_DONE>"
SOLUTION = ""


def choice(candidates: int) -> str:
    return rf"Reason: {_SENTENCE}\nChoice: ({'|'.join(str(n) for n in range(1, candidates + 1))})"
