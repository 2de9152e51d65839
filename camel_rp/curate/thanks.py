"""How often messages say thanks or please. It is a figure in a report, and judges no conversation."""

import re
from collections.abc import Sequence

from camel_rp.checks.words import words

_POLITE_WORDS = {
    "the, what, how, you, and, with, this": "thanks, thank you, thx, please, pls, plz",
    "und, ich, nicht, ist, das, wie": "danke, dank, bitte",
    "el, los, qué, cómo, una, pero": "gracias, por favor",
    "les, est, je, pour, une, et": "merci, vous plaît, te plaît, svp, stp",
    "não, um, uma, você, com": "obrigado, obrigada, por favor",
    "il, che, di, della, sono": "grazie, per favore, per piacere",
    "как, что, это, мне, и": "спасибо, пожалуйста",
    "的, 我, 吗, 嗎, 么, 麼": "谢谢, 謝謝, 感谢, 感謝, 请, 請",
    "の, は, を, です": "ありがとう, ください, お願い",
}
"""By common words that show which language it is."""
_TELLING_SHARE = 0.3


def share_with_thanks(messages: Sequence[str]) -> float | None:
    """None if they are in a language whose words for it are not known here."""
    if _share(messages, ", ".join(_POLITE_WORDS)) < _TELLING_SHARE:
        return None
    return _share(messages, ", ".join(_POLITE_WORDS.values()))


def _share(messages: Sequence[str], phrases: str) -> float:
    wanted = re.compile("|".join(f" {' '.join(words(phrase))} " for phrase in phrases.split(",")))
    return sum(bool(wanted.search(f" {' '.join(words(message))} ")) for message in messages) / len(messages)
